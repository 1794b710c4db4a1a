"""The classification summary. Every figure here comes from held-out predictions."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...results import tables
from ...results.description import BASELINE
from ...results.methods import title_of
from ...results.results import Evaluation, Results
from ..charts import Cells, Chart, Level, Listing, Series, Sheet, ticks
from ..colours import selector_colour
from ..view import Empty, View

ACCURACY = "Balanced accuracy (%)"
Items = list[Chart | Listing]


def name_of(results: Results, evaluation: Evaluation) -> str:
    parts = [title_of(evaluation.selector)]
    if evaluation.selector != BASELINE:
        parts.append(f"{evaluation.k:,}")
    if len(results.analysis.classifiers) > 1:
        parts.append(title_of(evaluation.classifier))
    return ", ".join(parts)


def chosen_evaluation(view: View, results: Results) -> Evaluation:
    options = {name_of(results, evaluation): evaluation for evaluation in results.evaluations}
    # The default is the first that was asked for, never the highest.
    default = next((name for name, evaluation in options.items() if evaluation.k == view.k), "")
    return view.choose("Result", options, default)


def baseline_of(results: Results, classifier: str) -> Evaluation | None:
    return next((e for e in results.evaluations if (e.selector, e.classifier) == (BASELINE, classifier)), None)


def reference_levels(results: Results, classifier: str) -> list[Level]:
    levels = [Level("chance", 100 * results.chance)]
    if baseline := baseline_of(results, classifier):
        levels.append(Level("all voxels", 100 * baseline.balanced_accuracy, "text"))
    return levels


def accuracy_chart(results: Results, chosen: Evaluation) -> Chart:
    series, names = [], []
    for index, evaluation in enumerate(results.evaluations):
        name, folds = name_of(results, evaluation), 100 * tables.fold_scores(results, evaluation)
        bar = Series("bars", "", [index], [100 * evaluation.balanced_accuracy], selector_colour(evaluation.selector))
        bar.size, bar.targets, bar.opacity = 0.7, [{"Result": name}], 1.0 if evaluation is chosen else 0.6
        offsets = np.linspace(-0.2, 0.2, len(folds))
        series += [bar, Series("points", "", index + offsets, folds, "text", size=4, opacity=0.7)]
        names.append(f"{name}:  {evaluation.balanced_accuracy:.1%}")
    levels = reference_levels(results, chosen.classifier)
    title = "Pooled accuracy, with a dot for each fold"
    return Chart(
        title, "", ACCURACY, series, levels=levels, x_ticks=ticks(names), y_range=(0, 105), sideways=True, width=5
    )


def confusion_chart(results: Results, evaluation: Evaluation) -> Chart:
    counts, classes = tables.confusion_of(results, evaluation), results.design.classes
    cells = Cells(counts, 0, counts.sum(axis=1).max(), [[str(count) for count in row] for row in counts])
    numbered = len(classes) > 3
    rows = ticks([f"{name}  {index + 1}" for index, name in enumerate(classes)] if numbered else classes)
    columns = ticks(range(1, len(classes) + 1) if numbered else classes)
    return Chart("Confusion matrix", "Predicted", "True", cells=cells, x_ticks=columns, y_ticks=rows, width=3)


def _summary(view: View, results: Results, chosen: Evaluation) -> Items:
    names = ["Class", "n", "Sensitivity", "Specificity", "PPV"]
    measures = tables.class_table(results, chosen).set_axis(names, axis=1)
    listing = Listing("For each class", measures, width=4, formats=dict.fromkeys(names[2:], ".1%"))
    return [accuracy_chart(results, chosen), confusion_chart(results, chosen), listing]


def _folds(view: View, results: Results, chosen: Evaluation) -> Items:
    scores, names = tables.fold_scores(results, chosen), results.held_out.fold_names
    numbers = np.arange(1, len(scores) + 1)
    bars = Series("bars", "", numbers, 100 * scores, selector_colour(chosen.selector), size=0.7)
    levels = [Level("chance", 100 * results.chance)]
    chart = Chart("Each fold's score", "Fold", ACCURACY, [bars], levels=levels, y_range=(0, 105), width=3)
    chart.x_ticks = {number: str(number) for number in numbers.tolist()} if len(numbers) <= 30 else None
    table = {"Fold": numbers, "Held out": names, "Samples": np.bincount(results.held_out.fold), "Score": scores}
    return [chart, Listing("Folds", pd.DataFrame(table), formats={"Score": ".1%"})]


def _table(view: View, results: Results, chosen: Evaluation) -> Items:
    """Selectors by classifiers, as in Pujara's Tables 7 to 9."""
    rows: dict[tuple[str, int], dict[str, float]] = {}
    for found in results.evaluations:
        rows.setdefault((title_of(found.selector), found.k), {})[title_of(found.classifier)] = found.balanced_accuracy
    table = pd.DataFrame([{"Selector": name, "Voxels": k} | scores for (name, k), scores in rows.items()])
    return [Listing("Balanced accuracy", table, formats=dict.fromkeys(table.columns[2:], ".1%"))]


def _by_count(view: View, results: Results, chosen: Evaluation) -> Items:
    counts = results.analysis.k
    if len(counts) < 2:
        raise Empty("To compare voxel counts, add some under Folds ▸ More counts, such as 10, 100, 500, and press Run.")
    series = []
    for name in results.at(view.k):
        own = [e for e in results.evaluations if (e.selector, e.classifier) == (name, chosen.classifier) and e.k]
        x, y = np.log10([e.k for e in own]), [100 * e.balanced_accuracy for e in own]
        targets = [{"Result": name_of(results, e)} for e in own]
        series += [Series("line", title_of(name), x, y, selector_colour(name))]
        series += [Series("points", "", x, y, selector_colour(name), targets=targets)]
    marks, levels = {float(np.log10(k)): f"{k:,}" for k in counts}, reference_levels(results, chosen.classifier)
    return [Chart("Accuracy against the voxel count", "Voxels", ACCURACY, series, levels=levels, x_ticks=marks)]


PAGES: dict[str, Callable[[View, Results, Evaluation], Items]] = {
    "Summary": _summary,
    "Folds": _folds,
    "Table": _table,
    "By voxel count": _by_count,
}


def classification_sheet(view: View) -> Sheet:
    results = view.need_evaluations()
    page, chosen = view.choose("Show", PAGES), chosen_evaluation(view, results)
    facts = [f"chance {results.chance:.1%}"]
    if (baseline := baseline_of(results, chosen.classifier)) and baseline is not chosen:
        facts.append(f"all voxels {baseline.balanced_accuracy:.1%}")
    headline = f"{name_of(results, chosen)}: {chosen.balanced_accuracy:.1%} ({', '.join(facts)})"
    note = (
        f"{title_of(chosen.classifier)}; voxels were selected inside each of {len(results.held_out.fold_names)} folds."
    )
    if sum(evaluation.selector != BASELINE for evaluation in results.evaluations) > 1:
        note += " The highest of several accuracies is optimistic."
    return Sheet(headline, page(view, results, chosen), note)
