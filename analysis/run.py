"""From a description to results: the one way to run an analysis."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from .core import journal, progress
from .core.errors import InputError
from .core.parallel import CORES, serial_blas
from .data.dataset import Dataset
from .data.design import make_design
from .data.source import REST, Source
from .evaluation.cross_validation import HeldOut
from .evaluation.study import Study
from .importing.load import load
from .importing.one_by_one import first_good, subject_sources
from .importing.plan import make_plan
from .report.html import report
from .results.cohort import Cohort, folder_name
from .results.description import Analysis
from .results.methods import METHODS, with_defaults
from .results.results import Results
from .results.tables import summary
from .results.versions import installed_versions
from .running.describing import population_step, selection_steps
from .running.evaluating import confound_steps, evaluation_step, nested_steps
from .running.permuting import permutation_steps
from .running.resolving import resolved_parameters
from .running.resuming import resumable
from .running.subjects import each_subject
from .running.work import Memory, Step, Work
from .simulation.phantom import simulate_study
from .store.description_file import paths_in, with_paths
from .store.folder import Files, cohort_files, result_files, save_files, summary_text
from .store.project import SUMMARY, SavedView, project_files, read_project

NO_CONDITIONS = "The images need conditions: give a label table (--labels) or events files (--events)."
_log = logging.getLogger(__name__)


def open_data(source: Source) -> Dataset:
    """If the subjects are to be analysed one by one, this opens the first."""
    if source.simulation:
        return simulate_study(source)
    return replace(first_good(source, lambda own: load(make_plan(own))), source=source)


def _blaming(dataset: Dataset, problem: str) -> InputError:
    """A problem of the design, under the name of the file that the conditions came from."""
    return InputError(f"{origin}: {problem}" if (origin := dataset.source.origin) else problem)


def make_study(analysis: Analysis, dataset: Dataset) -> Study:
    """The study that a description makes of a data set. Designs that cannot be answered are refused here."""
    if not dataset.conditions:
        raise InputError(NO_CONDITIONS)
    if dataset.saved_voxels is not None:
        raise InputError("These are saved results without their images. Find the inputs again to run on them.")
    try:
        target = dataset.samples["target"].to_numpy(float) if dataset.source.continuous else None
        design = make_design(dataset.samples, analysis.classes, analysis.rest, dataset.kind == "series", target)
        if analysis.rest not in ("", REST, design.rest):
            raise InputError(f"There is no rest condition '{analysis.rest}' among: {', '.join(dataset.conditions)}.")
        study = Study(dataset, design, analysis.protocol)
        study.refuse_unanswerable()
    except InputError as error:
        raise _blaming(dataset, str(error)) from None
    return study.with_equal_noise()


def _check(work: Work) -> list[str]:
    """Refuse what cannot run, before anything does. Return what the analyst should be told."""
    dataset, notices = work.study.dataset, work.unused_notices()
    continuous = dataset.source.continuous
    unsuited = [c.name for c in work.classifiers if c.continuous != continuous]
    if unsuited := unsuited + [s.name for s in work.selectors if continuous and not s.continuous]:
        suited = ", ".join(name for name, method in METHODS.items() if method.continuous)
        raise InputError(
            f"{unsuited[0]} is not for labels that are "
            f"{'numbers' if continuous else 'classes'}. Numbers suit: {suited}."
        )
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
        *confound_steps(work),
        *nested_steps(work),
        *permutation_steps(work),
    ]


def estimate(analysis: Analysis, dataset: Dataset) -> float:
    """Roughly how many seconds `run` will take."""
    repeats = len(subject_sources(dataset.source)) if dataset.source.each_subject else 1
    work = Work(with_defaults(analysis), make_study(analysis, dataset))
    return repeats * sum(step.seconds for step in _steps(work)) / CORES


def _do(work: Work, n_subjects: int = 1) -> Results:
    study = work.study
    with serial_blas():
        notices = (*study.dataset.notices, *study.precautions, *_check(work))
        results = Results(work.analysis, study.dataset, study.design, HeldOut.of(study), notices)
        results = replace(results, versions=installed_versions(), resolved=resolved_parameters(work))
        results = replace(results, precautions=tuple(study.precautions))
        steps = _steps(work)
        total = sum(step.seconds for step in steps)
        progress.expect(n_subjects * total / CORES)
        with resumable(work, n_subjects * total):
            for step in steps:
                with progress.part(step.seconds / total, step.title), journal.section(step.name):
                    results = step.do(results)
                work.publish(results)
    return replace(results, complete=True)


def _about(analysis: Analysis, dataset: Dataset) -> Analysis:
    """The description with the data set's source. One that describes other data is refused."""
    wanted, opened = (with_paths(source, Path.resolve) for source in (analysis.data, dataset.source))
    if wanted not in (Source(), opened):
        differing = [name for name, value in wanted if value != getattr(opened, name)]
        raise InputError(
            f"The data set was not opened from analysis.data: they differ in {', '.join(differing)}. "
            "Leave out the data set to read analysis.data, or leave out data= to use the data set as it is."
        )
    return analysis.replace(data=dataset.source)


def run(
    analysis: Analysis,
    dataset: Dataset | None = None,
    on_update: Callable[[Results], None] = lambda results: None,
    memory: Memory | None = None,
) -> Results:
    """Run an analysis, on `dataset` if its data is already open. `analysis.data` must then be its source, or unset.

    `on_update` hears of results as they finish. A `memory` carries slow fits over to later runs on the same data.
    """
    if dataset is not None:
        analysis = _about(analysis, dataset)
    if analysis.data.each_subject:
        raise InputError("This description goes subject by subject: use run_each_subject.")
    analysis = with_defaults(analysis)
    dataset = dataset or open_data(analysis.data)
    work = Work(analysis.replace(data=dataset.source), make_study(analysis, dataset), memory or Memory(), on_update)
    work.memory.age()
    return _do(work)


def run_each_subject(analysis: Analysis, on_update: Callable[[Cohort], None] = lambda cohort: None) -> Cohort:
    """Run an analysis on each subject alone. One who fails is reported, and stops nobody else."""
    analysis = with_defaults(analysis)

    def analyse(source: Source, n_subjects: int) -> Results:
        with progress.part(0.3):
            dataset = open_data(source)
        with progress.part(0.7):
            return _do(Work(analysis.replace(data=source), make_study(analysis, dataset)), n_subjects)

    return each_subject(analysis, analyse, on_update)


def save(
    found: Results | Cohort,
    folder: Path | str,
    overwrite: bool = False,
    view: SavedView | None = None,
    on_problem: Callable[[str], object] = _log.warning,
) -> None:
    """Write the results folder, whole or not at all. Earlier results there are replaced only if `overwrite` is set.

    A part of the report that cannot be made is left out, and `on_problem` is told why.
    """
    view = view or SavedView()
    files: Files = project_files(found, view, Path(folder))
    files["report.html"] = partial(report, found, on_problem)
    if isinstance(found, Results):
        files, facts = files | result_files(found), summary(found)
    else:
        files, facts = files | cohort_files(found), found.summary()
        for number, (subject, results) in enumerate(found.members.items(), 1):
            own = result_files(results)
            own["report.html"] = partial(report, results, on_problem)
            own[SUMMARY] = summary_text(summary(results))
            files |= {f"{folder_name(number, subject)}/{name}": content for name, content in own.items()}
    inputs: list[str | Path] = [*found.inputs, *paths_in(found.analysis), *view.layer_files]
    save_files(files, facts, Path(folder), overwrite, inputs)


def open_results(folder: Path | str) -> Results:
    """Saved results, with the data of the selected voxels. Nothing is recomputed, and no input is needed."""
    found = read_project(Path(folder))[0]
    if isinstance(found, Cohort):
        raise InputError(f"{folder}: it holds many subjects' results. Choose one of the folders under subjects.")
    return found
