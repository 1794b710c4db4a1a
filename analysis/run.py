"""From a description to results: the one way to run an analysis."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from .core import progress
from .core.errors import InputError
from .core.parallel import CORES, serial_blas
from .data.dataset import Dataset
from .data.design import make_design
from .data.load import load
from .data.plan import make_plan
from .data.source import Source
from .evaluation.cross_validation import HeldOut, cross_validate, top_voxels
from .evaluation.metrics import balanced_accuracy
from .evaluation.study import Study
from .results.description import BASELINE, Analysis
from .results.folder import result_files, save_folder
from .results.methods import classifiers_of, selectors_of, spelt_out
from .results.results import Evaluation, Results, Selection
from .selectors.base import Selector
from .simulation.phantom import simulate_study

# A step's title, its rough cost in seconds of one core, and the step, which yields the results so far.
Step = tuple[str, float, Callable[[Results], Results]]


def open_data(source: Source) -> Dataset:
    return simulate_study(source) if source.simulation else load(make_plan(source))


def make_study(analysis: Analysis, dataset: Dataset) -> Study:
    """The study that a description makes of a data set. Designs that cannot be answered are refused here."""
    try:
        design = make_design(dataset.samples, analysis.classes, analysis.rest, dataset.kind == "series")
        if analysis.rest not in ("", Analysis().rest, design.rest):
            raise InputError(f"There is no rest condition '{analysis.rest}' among: {', '.join(dataset.conditions)}.")
        study = Study(dataset, design, analysis.protocol)
        study.refuse_unanswerable()
    except InputError as error:
        origin = dataset.source.labels or next(iter(dataset.source.events), None)
        raise InputError(f"{origin}: {error}" if origin else str(error)) from None
    return study


def _select(study: Study, selector: Selector, results: Results) -> Results:
    ranking = selector.rank(study.training, study.training.n_voxels)
    selection = Selection(selector.name, ranking, selector.own_count(ranking) if selector.has_own_cut else None)
    return replace(results, selections=results.selections | {selector.name: selection})


def _evaluate(study: Study, selectors: list[Selector], results: Results) -> Results:
    analysis, found = results.analysis, []
    outcomes = cross_validate(study, top_voxels(selectors, analysis.k), classifiers_of(analysis))
    for ((name, k), classifier), outcome in outcomes.items():
        accuracy = balanced_accuracy(results.held_out.truth, outcome.predicted)
        count = results.selections[name].count(k)
        found.append(Evaluation(name, count, classifier, accuracy, outcome.predicted, outcome.scores))
    return replace(results, evaluations=(*results.evaluations, *found))


def _steps(study: Study, analysis: Analysis) -> Iterator[Step]:
    """Maps come first, because they are quick and the analyst can look at them while the folds run."""
    selectors, n_folds = selectors_of(analysis), len(study.folds)
    size = (len(study.design.class_rows), study.dataset.n_voxels, study.design.n_classes)
    for selector in selectors:
        yield selector.title, selector.seconds(*size) + 0.02, partial(_select, study, selector)
    *chosen, baseline = selectors
    if chosen:
        cost = n_folds * sum(selector.seconds(*size) + 0.005 * len(analysis.k) for selector in chosen)
        yield "Cross-validation", cost, partial(_evaluate, study, chosen)
    gram = 2e-11 * size[0] ** 2 * size[1] * (1 if study.design.series else n_folds)
    yield baseline.title, gram + 0.01 * n_folds, partial(_evaluate, study, [baseline])


def run(
    analysis: Analysis, dataset: Dataset | None = None, on_update: Callable[[Results], None] = lambda results: None
) -> Results:
    """Run an analysis, on `dataset` if its data is already open. `on_update` hears of results as they finish."""
    analysis = spelt_out(analysis)
    dataset = dataset or open_data(analysis.data)
    study = make_study(analysis, dataset)
    selectors = selectors_of(analysis)
    if max(analysis.k) > dataset.n_voxels and any(s.name != BASELINE and not s.has_own_cut for s in selectors):
        raise InputError(f"{max(analysis.k):,} voxels cannot be chosen from the {dataset.n_voxels:,} in the mask.")
    notices = list(dataset.notices)
    for selector in selectors:
        try:
            notices += selector.check(study.training)
        except InputError as error:
            origin = f"{dataset.source.labels}: " if dataset.source.labels else ""
            raise InputError(f"{origin}{selector.name} cannot run. {error}") from None
    results = Results(analysis.but(data=dataset.source), dataset, study.design, HeldOut.of(study), tuple(notices))
    steps = list(_steps(study, analysis))
    total = sum(cost for _, cost, _ in steps)
    progress.expect(total / CORES)
    with serial_blas():
        for title, cost, step in steps:
            with progress.part(cost / total, title):
                results = step(results)
            on_update(results)
    return replace(results, complete=True)


def save(results: Results, folder: Path | str, overwrite: bool = False) -> None:
    """Write the results folder. Earlier results there are replaced only if `overwrite` is set."""
    save_folder(results, result_files(results), Path(folder), overwrite)
