"""Steps on all the data. They give maps, and never an accuracy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..core import progress
from ..core.arrays import Array
from ..core.tasks import Tasks
from ..evaluation.cross_validation import fits_for
from ..evaluation.second_level import NotEstimable
from ..evaluation.t_map import computed_t_map, loaded_t_map
from ..files.checksums import checksums
from ..files.images import ImageFile
from ..results.results import Population, Results, Selection
from ..selectors.base import Selector
from ..selectors.ranking import Ranking
from .work import Step, Work


def _select(work: Work, selector: Selector, name: str, results: Results) -> Results:
    def show_search(bounds: Array) -> None:
        work.publish(replace(results, search=(name, bounds)))

    def fit(_: int) -> Ranking:
        training = work.study.training
        ranking = work.rank(selector, training, training.n_voxels)
        return replace(ranking, details=ranking.details | selector.describe(training, ranking))

    with progress.listening(show_search):
        (ranking,) = Tasks(fit, work.study.dataset.values).map(range(1), None) if selector.slow else [fit(0)]
    count = selector.own_count(ranking) if selector.has_own_cut else selector.k if selector.searches_k else None
    return replace(results, selections=results.selections | {name: Selection(selector.name, ranking, count)})


def selection_steps(work: Work, selectors: list[Selector]) -> Iterator[Step]:
    for chosen in selectors:
        fits = fits_for(chosen, work.analysis.k)
        for selector, _ in fits:
            name = f"{selector.name}_k{selector.k}" if len(fits) > 1 else selector.name
            yield Step(selector.title, work.fit_seconds(selector) + 0.01, partial(_select, work, selector, name))


def _describe(work: Work, results: Results) -> Results:
    study, reporting = work.study, work.analysis.reporting
    training = study.training if study.block_means == "no" else study.samples
    found = training.unscaled
    population = Population(found.mean.astype(np.float32), np.sqrt(found.variance).astype(np.float32))
    t_map, notices = None, results.notices
    if reporting.t_map:
        t_map = loaded_t_map(reporting.t_map, results.dataset.grid, reporting.t_threshold)
    else:
        try:
            t_map = computed_t_map(study.dataset, study.design, list(study.protocol.covariates), reporting.t_threshold)
        except NotEstimable as reason:
            notices = (*notices, f"There is no t-map, because {reason}.")
    inputs = checksums(ImageFile(reporting.t_map).files if reporting.t_map else [])
    return replace(
        results, population=population, t_map=t_map, notices=notices, more_inputs=results.more_inputs | inputs
    )


def population_step(work: Work) -> Step:
    return Step("Describing the voxels", 3e-9 * work.study.dataset.values.size, partial(_describe, work))
