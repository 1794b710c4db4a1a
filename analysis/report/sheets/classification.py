"""The classification summary. Every figure here comes from held-out predictions."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...results import tables
from ...results.completeness import permutation_count, unfinished_text
from ...results.description import BASELINE, CONFOUNDS, NESTED
from ...results.methods import title_of
from ...results.results import Evaluation, Results
from ..charts import Cells, Chart, Level, Listing, Series, Sheet, ticks
from ..colours import selector_colour
from ..view import Empty, View
from . import checks
from .scores import Items, axis_of, baseline_of, name_of, reference_levels, score_text


def chosen_evaluation(view: View, results: Results) -> Evaluation:
    options = {name_of(results, evaluation): evaluation for evaluation in results.evaluations}
    # The default is the nested choice, or else the first that was asked for. It is never the highest.
    default = next((name for name, e in options.items() if e.selector == NESTED or e.k == view.k), "")
    return view.choose("Result", options, default)


def accuracy_chart(results: Results, chosen: Evaluation) -> Chart:
    series, names, (axis, factor) = [], [], axis_of(results)
    for index, evaluation in enumerate(results.evaluations):
        name = name_of(results, evaluation)
        bar = Series("bars", "", [index], [factor * evaluation.score], selector_colour(evaluation.selector), size=0.7)
        bar.targets, bar.opacity = [{"Result": name}], 1.0 if evaluation is chosen else 0.6
        folds = np.empty(0) if results.continuous else 100 * tables.fold_scores(results, evaluation)
        offsets = np.linspace(-0.2, 0.2, len(folds))
        series += [bar, Series("points", "", index + offsets, folds, "text", size=4, opacity=0.7)]
        names.append(f"{name}:  {score_text(results, evaluation.score)}")
    title = "Pooled over the folds" + ", with a dot for each" * (not results.continuous)
    chart = Chart(title, "", axis, series, levels=reference_levels(results, chosen.classifier), x_ticks=ticks(names))
    chart.y_range, chart.sideways, chart.width = None if results.continuous else (0, 105), True, 5
    return chart


def confusion_chart(results: Results, evaluation: Evaluation) -> Chart:
    counts, classes = tables.confusion_of(results, evaluation), results.design.classes
    cells = Cells(counts, 0, counts.sum(axis=1).max(), [[str(count) for count in row] for row in counts])
    numbered = len(classes) > 3 or sum(map(len, classes)) > 20
    rows = ticks([f"{name}  {index + 1}" for index, name in enumerate(classes)] if numbered else classes)
    columns = ticks(range(1, len(classes) + 1) if numbered else classes)
    return Chart("Confusion matrix", "Predicted", "True", cells=cells, x_ticks=columns, y_ticks=rows, width=3)


def _summary(view: View, results: Results, chosen: Evaluation) -> Items:
    if results.continuous:
        truth, ends = results.held_out.truth, [results.held_out.truth.min(), results.held_out.truth.max()]
        dots = Series("points", "", truth, chosen.predicted, selector_colour(chosen.selector), size=7)
        scatter = Chart(
            "Held-out predictions", "True", "Predicted", [Series("dashes", "", ends, ends, size=1), dots], width=4
        )
        return [accuracy_chart(results, chosen), scatter]
    names = ["Class", "n", "Sensitivity", "Specificity", "PPV"]
    measures = tables.class_table(results, chosen).set_axis(names, axis=1)
    listing = Listing("For each class", measures, width=4, formats=dict.fromkeys(names[2:], ".1%"))
    return [accuracy_chart(results, chosen), confusion_chart(results, chosen), listing]


def _folds(view: View, results: Results, chosen: Evaluation) -> Items:
    held = results.held_out
    numbers = np.arange(1, len(held.fold_names) + 1)
    table = pd.DataFrame({"Fold": numbers, "Held out": held.fold_names, "Samples": np.bincount(held.fold)})
    if chosen.selector == NESTED and results.picks is not None:
        table = table.assign(
            Selector=results.picks["selector"], Voxels=results.picks["k"], Classifier=results.picks["classifier"]
        )
    if results.continuous:
        return [Listing("Folds", table)]
    scores = tables.fold_scores(results, chosen)
    bars = Series("bars", "", numbers, 100 * scores, selector_colour(chosen.selector), size=0.7)
    chart = Chart(
        "Each fold's score", "Fold", axis_of(results)[0], [bars], levels=[Level("chance", 100 * results.chance)]
    )
    chart.x_ticks, chart.y_range = {n: str(n) for n in numbers.tolist()} if len(numbers) <= 30 else None, (0, 105)
    return [chart, Listing("Folds", table.assign(Score=scores), formats={"Score": ".1%"})]


def _table(view: View, results: Results, chosen: Evaluation) -> Items:
    """Selectors by classifiers, as in Pujara's Tables 7 to 9."""
    rows: dict[tuple[str, int], dict[str, float]] = {}
    for found in results.evaluations:
        rows.setdefault((title_of(found.selector), found.k), {})[title_of(found.classifier)] = found.score
    table = pd.DataFrame([{"Selector": name, "Voxels": k} | scores for (name, k), scores in rows.items()])
    return [
        Listing(
            axis_of(results)[0], table, formats=dict.fromkeys(table.columns[2:], ".3f" if results.continuous else ".1%")
        )
    ]


def _by_count(view: View, results: Results, chosen: Evaluation) -> Items:
    counts, (axis, factor), series = results.analysis.k, axis_of(results), []
    if len(counts) < 2:
        raise Empty("To compare voxel counts, add some under Evaluation ▸ More counts, such as 10, 100, and press Run.")
    classifier = results.analysis.classifiers[0] if chosen.classifier == NESTED else chosen.classifier
    for name in results.at(view.k):
        own = [e for e in results.evaluations if (e.selector, e.classifier) == (name, classifier) and e.k]
        x, y = np.log10([e.k for e in own]), [factor * e.score for e in own]
        series += [Series("line", title_of(name), x, y, selector_colour(name))]
        series += [
            Series("points", "", x, y, selector_colour(name), targets=[{"Result": name_of(results, e)} for e in own])
        ]
    marks, levels = {float(np.log10(k)): f"{k:,}" for k in counts}, reference_levels(results, classifier)
    return [Chart("Against the voxel count", "Voxels", axis, series, levels=levels, x_ticks=marks)]


PAGES: dict[str, Callable[[View, Results, Evaluation], Items]] = {
    "Summary": _summary,
    "Permutations": checks.null_distribution,
    "Folds": _folds,
    "Table": _table,
    "By voxel count": _by_count,
    "ROC": checks.roc_curves,
    "Splits": checks.splits_picture,
    "Predictions": checks.predictions,
}


def _p_text(results: Results, chosen: Evaluation) -> str:
    text = f"p = {chosen.p_value:.3g}"
    if not results.permutations_finished:
        text += f" after {permutation_count(results)} shuffles"
    if chosen.p_corrected not in (None, chosen.p_value):
        text += f", corrected {chosen.p_corrected:.3g}"
    return text


def headline_of(results: Results, chosen: Evaluation) -> str:
    """The score and its p-value, what they are to be compared with, and what the shuffles exchanged."""
    facts = [] if results.continuous else [f"chance {results.chance:.1%}"]
    for name in (BASELINE, CONFOUNDS):
        if (other := baseline_of(results, chosen.classifier, name)) and other is not chosen:
            facts.append(f"{title_of(name).lower()} {score_text(results, other.score)}")
    measure = "R² " if results.continuous else ""
    headline = f"{name_of(results, chosen)}: {measure}{score_text(results, chosen.score)}"
    if chosen.null is not None:
        headline += f", {_p_text(results, chosen)}"
    if facts:
        headline += f" ({', '.join(facts)})"
    if chosen.null is not None and results.significance:
        headline += f"; shuffled: {results.significance.shuffled}"
    return headline


def _note(results: Results, chosen: Evaluation) -> str:
    n_folds, sentences = len(results.held_out.fold_names), [unfinished_text(results)]
    if chosen.null is not None and results.significance:
        # The window may cut a long headline short, so the note repeats what was shuffled.
        sentences += [f"Shuffled: {results.significance.shuffled}.", results.significance.meaning]
    if chosen.selector == NESTED:
        sentences.append(
            f"Each of the {n_folds} folds chose among the candidates on its "
            "own training data: this is the figure to report."
        )
    else:
        sentences.append(f"{title_of(chosen.classifier)}; voxels were selected inside each of {n_folds} folds.")
        if sum(found.selector in results.analysis.selectors for found in results.evaluations) > 1:
            sentences.append(
                "The highest of several is optimistic; the nested choice gives an honest figure for the best."
            )
    return " ".join(filter(None, sentences))


def classification_sheet(view: View) -> Sheet:
    results = view.need_evaluations()
    page = view.choose("Show", {name: page for name, page in PAGES.items() if name != "ROC" or not results.continuous})
    chosen = chosen_evaluation(view, results)
    headline = headline_of(results, chosen)
    if view.group:
        headline = f"{view.subject or 'One subject'} alone: {headline}"
    return Sheet(headline, page(view, results, chosen), _note(results, chosen))
