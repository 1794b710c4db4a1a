"""What the searching selectors have to show: Jin's Figures 1 and 2, the genetic search, and Rondina's grid."""

from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...results.methods import title_of
from ...results.results import Results, Selection
from ...selectors.ensemble import SHARED_SETS, Ensemble
from ...selectors.scors import GRID_THRESHOLDS
from ..charts import Cells, Chart, Level, Listing, Series, Sheet, ticks
from ..colours import NEUTRAL, nth_colour, selector_colour
from ..view import Empty, View
from .scores import baseline_of

_MEASURES = {"balanced_accuracy": "Accuracy", "sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV"}
_GRID_AXES = {"subspace": "Subspace", "iterations": "Iterations", "threshold": "Threshold"}
GRID_CELL = "Grid cell"


def _of_classifier(view: View, curves: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    name = view.choose("Classifier", {title_of(name): name for name in curves["classifier"].unique()})
    return name, curves[curves["classifier"] == name]


def _search(name: str, bounds: Array) -> Sheet:
    line = Series("line", "", np.arange(1, len(bounds) + 1), bounds, selector_colour(name))
    note = "The search's own target, on the data that it searched. It is not an accuracy."
    return Sheet(
        f"{title_of(name)}: bound {bounds[-1]:.4g}",
        [Chart("The best bound so far", "Generation", "Bound", [line])],
        note,
    )


def _vote(view: View, results: Results, selection: Selection) -> Sheet:
    def lines(table: pd.DataFrame, column: str, factor: int, named: bool) -> list[Series]:
        return [
            Series(kind, title_of(member) * named, rows["votes"], factor * rows[column], selector_colour(member))
            for member, rows in table.groupby("member", sort=False)
            for kind in ("line", "points")
        ]

    shared = pd.DataFrame(
        [settings | {"voxels": len(voxels)} for settings, voxels in Ensemble().variants(selection.ranking)]
    )
    marks = {float(votes): str(votes) for votes in SHARED_SETS}
    items: list[Chart | Listing] = [
        Chart("Voxels", "Sets that share them", "", lines(shared, "voxels", 1, True), x_ticks=marks, width=4)
    ]
    if selection.selector in results.curves:
        _, curves = _of_classifier(view, results.curves[selection.selector])
        for column, title in _MEASURES.items():
            chance = [Level("chance", 100 * results.chance)] * (column == "balanced_accuracy")
            chart = Chart(f"{title} (%)", "Sets", "", lines(curves, column, 100, False), levels=chance, x_ticks=marks)
            chart.y_range = (0, 105)
            items.append(chart)
    positive = (
        f"'{results.design.classes[0]}' counts as positive."
        if results.design.n_classes == 2
        else "Means over the classes."
    )
    return Sheet(
        "The vote", items, f"Counts are from all the data; for the measures, the vote ran inside each fold. {positive}"
    )


def _survival(view: View, selection: Selection) -> Sheet:
    table, facts = selection.method.tables(selection.ranking)["survival"], selection.facts(view.k)
    series = [
        Series("line", "real labels", table["threshold"], table["voxels"], selector_colour("scors")),
        Series("dashes", "shuffled labels", table["threshold"], table["by_chance"], NEUTRAL),
    ]
    level = Level("selected", facts["least_rate"], "text", on_x=True)
    chart = Chart("Voxels that pass", "Threshold", "Voxels", series, levels=[level], log_y=True)
    charts: list[Chart | Listing] = [chart]
    note = (
        "{reaching:,} voxels survive at least {least_rate:.0%} of draws, and {by_chance:,} with shuffled labels. "
        "That is no test, as every draw keeps the same number."
    ).format(**facts)
    if facts.get("agreement_p_value") is not None:
        charts.insert(0, _agreement_chart(selection.ranking.details))
        note = f"The p-value is for the survivors together, and not for any one voxel. {note}"
    hint = "Tick the false-positive test or the grid in SCoRS's settings for more."
    if facts.get("false_positive_rate") is not None:
        note += " The false-positive rate is that of a null voxel. It is not the false share of the selection."
        hint = ""
    return Sheet(selection.method.verdict(facts), charts, note, hint)


def _agreement_chart(details: dict[str, Array]) -> Chart:
    real, shuffled = details["agreement"][0], details["agreement"][1:]
    places, colour = np.arange(len(real)), selector_colour("scors")
    series = [
        Series("line", "real labels", places, real, colour),
        Series("points", "shuffled labels", np.tile(places, len(shuffled)), shuffled.ravel(), size=4, opacity=0.5),
        Series("points", "", places, real, colour),
    ]
    marks = ticks([f"{count:,}" for count in details["agreement_counts"]])
    return Chart("Agreement between halves", "Best voxels of one half", "Mean r in the other", series, x_ticks=marks)


def grid_cell(view: View) -> tuple[str, Array] | None:
    """The name and the voxels of the cell of SCoRS's grid that was last clicked."""
    selection = view.results.selections.get("scors") if view.results else None
    if not selection or "passed" not in (grid := selection.ranking.details) or GRID_CELL not in view.chosen:
        return None
    s, i, t = map(int, view.chosen[GRID_CELL].split())
    name = f"SCoRS, S = {grid['subspaces'][s]:,}, I = {grid['iterations'][i]:,}, T = {GRID_THRESHOLDS[t]:g}"
    return name, np.flatnonzero(grid["passed"][s, i] > t)


def _grid(view: View, results: Results, selection: Selection) -> Sheet:
    grid = selection.ranking.details
    classifier, curves = _of_classifier(view, results.curves["scors"])
    accuracy = np.full((9, 9, 9), np.nan)
    accuracy[grid["usable"]] = 100 * curves["balanced_accuracy"].to_numpy().reshape(-1, 9, 9)
    values = [
        [f"{value:,}" for value in axis.tolist()] for axis in (grid["subspaces"], grid["iterations"], GRID_THRESHOLDS)
    ]
    titles = list(_GRID_AXES.values())
    fixed = titles.index(view.choose("Fix", titles, "Iterations"))
    at = view.choose(
        "at", {value: index for index, value in enumerate(values[fixed])}, values[fixed][-1 if fixed == 1 else 4]
    )
    down, across = (axis for axis in range(3) if axis != fixed)
    cut: Any = (*[slice(None)] * fixed, at)
    plane, places = accuracy[cut], np.indices((9, 9, 9)).transpose(1, 2, 3, 0)[cut]
    baseline = baseline_of(results, classifier)
    whole_brain = 100 * baseline.score if baseline else np.inf
    cells = Cells(
        plane,
        100 * results.chance,
        100,
        [[f"{value:.0f}" for value in row] for row in plane],
        marked=plane > whole_brain,
    )
    cells.targets = [[{GRID_CELL: " ".join(map(str, place))} for place in row] for row in places]
    heat = Chart(
        f"Accuracy (%); marked if above the whole brain's {whole_brain:.0f}",
        titles[across],
        titles[down],
        cells=cells,
        width=3,
    )
    heat.x_ticks, heat.y_ticks = ticks(values[across]), ticks(values[down])
    kept = _kept_chart(grid, values, fixed, at)
    cell = grid_cell(view)
    headline = f"{cell[0]}: {len(cell[1]):,} voxels, outlined on the slices" if cell else "The accuracy of each setting"
    note = "The best cell's accuracy is optimistic: never report it. Hatched cells have S < n, S > p, or no voxels."
    return Sheet(headline, [heat, kept], note, hint="Click a cell to see its voxels.")


def _kept_chart(grid: dict[str, Array], values: list[list[str]], fixed: int, at: int) -> Chart:
    """Voxels kept against the threshold: a line for each number of iterations of one subspace, or for each subspace."""
    pairs = [(at, i) for i in range(9)] if fixed == 0 else [(s, at if fixed == 1 else 8) for s in range(9)]
    series = []
    for number, (s, i) in enumerate(pairs):
        if grid["usable"][s]:
            counts = np.bincount(grid["passed"][s, i], minlength=10)[::-1].cumsum()[::-1][1:]
            series.append(
                Series(
                    "line", values[1][i] if fixed == 0 else values[0][s], GRID_THRESHOLDS, counts, nth_colour(number)
                )
            )
    return Chart(
        f"Voxels kept, by {'iterations' if fixed == 0 else 'subspace'}", "Threshold", "Voxels", series, log_y=True
    )


def method_pages(results: Results) -> dict[str, tuple[str, bool]]:
    """By title: the selection, and whether the page is its grid."""
    pages = {
        results.title_of(name): (name, False) for name, selection in results.shown.items() if selection.ranking.details
    }
    return pages | ({"SCoRS's grid": ("scors", True)} if "scors" in results.curves else {})


def methods_title(results: Results | None) -> str:
    """What to call the sheet: after the selectors that it shows, except searches, which have a page for each k."""
    if results is None:
        return "Methods"
    names = dict.fromkeys(name for name, _ in method_pages(results).values())
    titles = [results.title_of(name) for name in names if not results.selections[name].method.searches_k]
    return " · ".join(titles) or "Methods"


def methods_sheet(view: View) -> Sheet:
    results = view.results
    if results and results.search:
        return _search(*results.search)
    if not results or not (pages := method_pages(results)):
        raise Empty("Run SCoRS, a genetic search or the ensemble vote to see how it went.")
    name, as_grid = view.choose("Method", pages)
    selection = results.selections[name]
    if "bounds" in (details := selection.ranking.details):
        return _search(selection.selector, details["bounds"])
    if "sets" in details:
        return _vote(view, results, selection)
    return _grid(view, results, selection) if as_grid else _survival(view, selection)
