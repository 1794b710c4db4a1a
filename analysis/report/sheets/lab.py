"""The lab's pages, and how well selections recover a simulated study's truth."""

import numpy as np
import pandas as pd

from ...core.parameters import parameters_of
from ...results.methods import title_of
from ...results.tables import truth_table
from ...simulation import Goal, Sweep, Trials, VoxelModel, crossing, samples_needed, simulate
from ...simulation.planning import MAX_SAMPLES, resized
from ...simulation.theory import curves
from ..charts import Chart, Level, Listing, Series, Sheet
from ..colours import selector_colour
from ..view import Empty, View

_POINTS = 50
_WRONG = "Share of wrong voxels"


def _lines(x: list[float], errors: dict[str, np.ndarray]) -> list[Series]:
    return [
        Series("line", f"{title_of(test)}, theory", x, y, selector_colour(test), size=2) for test, y in errors.items()
    ]


def theory_sheet(model: VoxelModel, sweep: Sweep) -> Sheet:
    values, title = sweep.values(model, _POINTS), parameters_of(VoxelModel)[sweep.vary].title
    errors = curves([model.replace(**{sweep.vary: value}) for value in values], sweep.k, sweep.one_sided_null)
    here = ", ".join(f"{test} {error[0]:.4f}" for test, error in curves([model], sweep.k, sweep.one_sided_null).items())
    chart = Chart("Selection error", title, _WRONG, _lines(values, errors), y_range=(-0.02, 1.02))
    note = "Neither test overtakes the other in this range."
    if (place := crossing(values, errors)) is not None:
        chart.levels.append(Level("crossing", place, on_x=True))
        note = f"One test overtakes the other where {title} is {place:.4g}."
    return Sheet(f"Error at these settings: {here}", [chart], note)


def simulation_sheet(model: VoxelModel, sweep: Sweep, trials: Trials) -> Sheet:
    table, (chart,) = simulate(model, sweep, trials), theory_sheet(model, sweep).items
    assert isinstance(chart, Chart)
    for name, own in table.groupby("selector", sort=False):
        chart.series.append(
            Series(
                "points",
                title_of(name),
                own[sweep.vary],
                own["wrong_share"],
                selector_colour(name),
                own["standard_error"],
                7,
            )
        )
    return Sheet(f"{trials.repeats} simulated data sets at each value", [chart], "Bars are standard errors.")


def planning_sheet(model: VoxelModel, goal: Goal, k: int | None = None) -> Sheet:
    table = samples_needed(model, goal, k)
    most = 2 * int(max([model.n_task1, *table["each_task"].dropna()]))
    sizes = np.unique(np.linspace(2, min(most, 10**6), _POINTS).astype(int)).tolist()
    lines = _lines(sizes, curves([resized(model, n) for n in sizes], k))
    chart = Chart(
        "Selection error",
        "Samples of each task",
        _WRONG,
        lines,
        levels=[Level("accepted", goal.error)],
        y_range=(-0.02, 1.02),
    )
    answers = [
        f"{test}: {n_task:,} of each task and {n_rest:,} of rest" if n_task else f"{test}: not with {MAX_SAMPLES:,}"
        for test, n_task, n_rest in table.itertuples(index=False)
    ]
    note = "The model's voxels are independent and equally informative, so take these numbers as a lower limit."
    return Sheet(f"Samples for an error of {goal.error:g}. With " + "; with ".join(answers), [chart], note)


def truth_sheet(view: View) -> Sheet:
    results = view.need_selections()
    if results.dataset.truth is None:
        raise Empty("Only simulated data has a known truth.")
    counts = np.unique(
        np.geomspace(1, min(4 * max(results.dataset.truth.sum(), 1), results.dataset.n_voxels), 30).astype(int)
    )
    every: pd.DataFrame = truth_table(results, counts.tolist())
    lines = [
        Series("line", title_of(name), own["recall"], own["precision"], selector_colour(name), size=2)
        for name, own in every.groupby("selector", sort=False)
    ]
    here = truth_table(results, [view.k]).set_axis(["Selector", "Voxels", "Precision", "Recall"], axis=1)
    here["Selector"] = here["Selector"].map(title_of)
    table = Listing("At this count", here, formats={"Precision": ".1%", "Recall": ".1%"})
    return Sheet(
        f"{results.dataset.truth.sum():,} voxels truly discriminate",
        [Chart("As the count grows", "Recall", "Precision", lines, y_range=(0, 1.02)), table],
    )
