"""What a reviewer asks to see: the null distribution, ROC curves, the splits, every prediction, and stability."""

import numpy as np
import pandas as pd

from ...data.splits import split_unit
from ...evaluation import metrics
from ...evaluation.stability import HALVED
from ...results import tables
from ...results.completeness import permutation_count, permutations_text
from ...results.methods import title_of
from ...results.results import Evaluation, Results
from ..charts import Chart, Level, Listing, Series, Sheet, bin_edges
from ..colours import ACCENT, NEUTRAL, condition_colours, selector_colour
from ..view import Empty, View
from .samples import stretches
from .scores import Items, axis_of, name_of

_MOST_FOLDS = 30


def null_distribution(view: View, results: Results, chosen: Evaluation) -> Items:
    if not results.n_permutations:
        raise Empty("For p-values, set Evaluation ▸ Permutations, say to 1000, and press Run.")
    tested, (axis, factor) = [found for found in results.evaluations if found.null is not None], axis_of(results)
    rows = [(name_of(results, found), found.p_value, found.p_corrected) for found in tested]
    table = pd.DataFrame(rows, columns=["Result", "p", "Corrected"])
    title = f"With {permutation_count(results)} shuffles, the least possible p is {tables.min_p(results):.3g}"
    items: Items = [
        Listing(
            title,
            table,
            targets=[{"Result": name} for name in table["Result"]],
            formats=dict.fromkeys(["p", "Corrected"], ".3g"),
        )
    ]
    if chosen.null is not None:
        counts, edges = np.histogram(factor * chosen.null, bin_edges([factor * chosen.null], 30))
        bars = Series("bars", "", (edges[1:] + edges[:-1]) / 2, counts, NEUTRAL, size=0.9 * (edges[1] - edges[0]))
        observed = Level("observed", factor * chosen.score, selector_colour(chosen.selector), on_x=True)
        title = f"Scores in {permutations_text(results)}"
        items.insert(0, Chart(title, axis, "Permutations", [bars], levels=[observed], width=3))
    return items


def roc_curves(view: View, results: Results, chosen: Evaluation) -> Items:
    colours, classes = condition_colours(results.dataset), results.design.classes
    series, areas = [Series("dashes", "", [0, 1], [0, 1], size=1)], []
    for code, name in enumerate(classes[: 1 if len(classes) == 2 else None]):
        false, true, area = metrics.roc(results.held_out.truth == code, chosen.scores[:, code])
        series.append(Series("line", name, false, true, colours[name]))
        areas.append((name, area))
    chart = Chart(
        "Each class against the others", "False positive rate", "True positive rate", series, y_range=(0, 1.02)
    )
    return [
        chart,
        Listing("Area under the curve", pd.DataFrame(areas, columns=["Class", "AUC"]), formats={"AUC": ".3f"}),
    ]


def splits_picture(view: View, results: Results, chosen: Evaluation) -> Items:
    held, design = results.held_out, results.design
    shown = range(min(len(held.fold_names), _MOST_FOLDS))
    tested = [np.isin(design.block, design.block[held.row[held.fold == n]]) & ~held.seen[n] for n in shown]
    series = []
    for name, colour, flags in (
        ("learnt from", ACCENT, held.seen & (design.codes >= 0)),
        ("tested", "#E69F00", tested),
    ):
        ends = [(start, stop, n + 1) for n in shown for start, stop in zip(*stretches(flags[n]), strict=True)]
        x = np.array([(start + 0.5, stop + 0.5, np.nan) for start, stop, _ in ends]).ravel()
        series.append(
            Series("line", name, x, np.repeat([n for _, _, n in ends], 3), colour, size=min(8, 110 / len(shown)))
        )
    title = "The samples of each fold" + f" (the first {_MOST_FOLDS})" * (len(held.fold_names) > _MOST_FOLDS)
    marks = {float(n + 1): str(n + 1) for n in shown[:: len(shown) // 8 + 1]}
    return [Chart(title, "Sample", "Fold", series, y_ticks=marks, y_range=(0.3, len(shown) + 0.7))]


def predictions(view: View, results: Results, chosen: Evaluation) -> Items:
    table = tables.prediction_table(results)
    own = table[["fold", "subject", "run", "image", "volume", "label"]].assign(predicted=table[chosen.name])
    if not results.continuous:
        own["right"] = np.where(own["label"] == own["predicted"], "✓", "✗")
    return [Listing("Every held-out prediction", own.rename(columns=str.capitalize))]


def _stability_note(results: Results, between: str) -> str:
    if between == "folds":
        return (
            "These results are from Voxelsieve 0.2.0 or earlier, which compared overlapping folds. That gives 0.5 to "
            "0.8 on pure noise, so it is no evidence. Run the analysis again for the index between disjoint halves."
        )
    halves = HALVED[split_unit(results.design)]
    return (
        f"Voxels were selected in disjoint halves of {halves}: 1 means the same voxels, and 0 unrelated ones. "
        "Shuffled is the index under the permutation test's shuffles. "
        "A voxel's share of folds is no evidence, as folds overlap."
    )


def stability_sheet(view: View) -> Sheet:
    results = view.need_evaluations()
    classifier = view.choose("Classifier", {title_of(name): name for name in results.analysis.classifiers})
    axis, factor = axis_of(results)
    dots, rows, between = [], [], "halves"
    for found in results.evaluations:
        stability = found.stability
        if found.classifier != classifier or not stability or stability.index is None:
            continue
        colour, between = selector_colour(found.selector), stability.between
        dots.append(
            Series("points", title_of(found.selector), [stability.index], [factor * found.score], colour, size=10)
        )
        shuffled = np.nan if found.null_stability is None else found.null_stability
        rows.append((name_of(results, found), stability.index, shuffled, stability.n_halvings))
    if not rows:
        raise Empty(
            "Stability compares selections from two halves of the data. "
            "It needs a selector, and enough samples of every class for it to run on each half."
        )
    table = pd.DataFrame(rows, columns=["Result", "Index", "Shuffled", "Halvings"])
    headline, label = "How alike the selections from disjoint halves are", "Stability index"
    if between == "folds":
        headline, label = "How alike the overlapping folds' selections are", "Index between overlapping folds"
        table = table.drop(columns="Halvings")
    chance = Level("chance", factor * results.chance)
    x_range = (min(0, table["Index"].min()) - 0.05, 1.08)
    chart = Chart("Accuracy against stability", label, axis, dots, levels=[chance], x_range=x_range, width=3)
    if not results.continuous:
        chart.y_range = (0, 105)
    items: Items = [
        chart,
        Listing(label, table, formats={"Index": ".2f", "Shuffled": ".2f"}),
    ]
    return Sheet(headline, items, _stability_note(results, between))
