"""From a description to results: the one way to run an analysis."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .core import progress
from .core.errors import InputError
from .core.parallel import CORES, serial_blas
from .data.dataset import Dataset
from .data.design import make_design
from .data.load import load
from .data.plan import make_plan
from .data.source import REST, Source
from .evaluation.cross_validation import HeldOut
from .evaluation.study import Study
from .results.description import Analysis
from .results.folder import result_files, save_folder
from .results.methods import spelt_out
from .results.project import SavedView, read_project
from .results.results import Results
from .simulation.phantom import simulate_study
from .steps.describing import population_step, selection_steps
from .steps.evaluating import evaluation_step
from .steps.work import Memory, Step, Work

NO_CONDITIONS = "The images need conditions: give a label table (--labels) or events files (--events)."


def open_data(source: Source) -> Dataset:
    return simulate_study(source) if source.simulation else load(make_plan(source))


def _blaming(dataset: Dataset, problem: str) -> InputError:
    """A problem of the design, under the name of the file that the conditions came from."""
    return InputError(f"{origin}: {problem}" if (origin := dataset.source.origin) else problem)


def make_study(analysis: Analysis, dataset: Dataset) -> Study:
    """The study that a description makes of a data set. Designs that cannot be answered are refused here."""
    if not dataset.conditions:
        raise InputError(NO_CONDITIONS)
    if dataset.held is not None:
        raise InputError("These are saved results without their images. Find the inputs again to run on them.")
    try:
        design = make_design(dataset.samples, analysis.classes, analysis.rest, dataset.kind == "series")
        if analysis.rest not in ("", REST, design.rest):
            raise InputError(f"There is no rest condition '{analysis.rest}' among: {', '.join(dataset.conditions)}.")
        study = Study(dataset, design, analysis.protocol)
        study.refuse_unanswerable()
    except InputError as error:
        raise _blaming(dataset, str(error)) from None
    return study


def _check(work: Work) -> list[str]:
    """Refuse what cannot run, before anything does. Return what the analyst should be told."""
    dataset, notices = work.study.dataset, []
    for selector in work.selectors:
        if selector.k > dataset.n_voxels and not selector.has_own_cut:
            raise InputError(f"{selector.k:,} voxels cannot be chosen from the {dataset.n_voxels:,} in the mask.")
        try:
            notices += selector.check(work.study.training)
        except InputError as error:
            raise _blaming(dataset, f"{selector.name} cannot run. {error}") from None
    return list(dict.fromkeys(notices))


def _steps(work: Work) -> list[Step]:
    """Maps come first, because the analyst can look at them while the folds run; and quick work before slow."""
    quick = [selector for selector in work.selectors if not selector.slow and not selector.baseline]
    slow = [selector for selector in work.selectors if selector.slow]
    baselines = [selector for selector in work.selectors if selector.baseline]
    groups = [quick, *([selector] for selector in baselines + slow)]
    return [
        *selection_steps(work, quick + baselines),
        population_step(work),
        *selection_steps(work, slow),
        *(evaluation_step(work, group) for group in groups if group),
    ]


def estimate(analysis: Analysis, dataset: Dataset) -> float:
    """Roughly how many seconds `run` will take."""
    return sum(step.seconds for step in _steps(Work(analysis, make_study(analysis, dataset)))) / CORES


def run(
    analysis: Analysis,
    dataset: Dataset | None = None,
    on_update: Callable[[Results], None] = lambda results: None,
    memory: Memory | None = None,
) -> Results:
    """Run an analysis, on `dataset` if its data is already open.

    `on_update` hears of results as they finish. A `memory` carries slow fits over to later runs on the same data.
    """
    analysis = spelt_out(analysis)
    dataset = dataset or open_data(analysis.data)
    work = Work(analysis.but(data=dataset.source), make_study(analysis, dataset), memory or Memory(), on_update)
    work.memory.age()
    with serial_blas():
        notices = (*dataset.notices, *_check(work))
        results = Results(work.analysis, dataset, work.study.design, HeldOut.of(work.study), notices)
        steps = _steps(work)
        total = sum(step.seconds for step in steps)
        progress.expect(total / CORES)
        for step in steps:
            with progress.part(step.seconds / total, step.title):
                results = step.do(results)
            on_update(results)
    return replace(results, complete=True)


def save(results: Results, folder: Path | str, overwrite: bool = False, view: SavedView | None = None) -> None:
    """Write the results folder. Earlier results there are replaced only if `overwrite` is set."""
    save_folder(results, result_files(results), view or SavedView(), Path(folder), overwrite)


def open_results(folder: Path | str) -> Results:
    """Saved results, with the data of the selected voxels. Nothing is recomputed, and no input is needed."""
    return read_project(Path(folder))[0]
