"""The permutation test. Each permutation repeats everything: the folds, the selection and the classification."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core import progress
from ..core.arrays import Array
from ..core.errors import InputError
from ..core.tasks import Tasks, at_once
from ..data.shuffles import Shuffler
from ..evaluation import metrics
from ..evaluation.cross_validation import cross_validate, held_out_truth, seen_by, top_voxels
from ..evaluation.nested import Candidates
from ..evaluation.stability import Stability
from ..evaluation.study import Study
from ..results.description import NESTED
from ..results.results import Results, Significance
from ..selectors.base import Selector
from .evaluating import candidates_of, count_of, fold_seconds, nested_steps
from .work import Step, Work

_SECONDS_BETWEEN_UPDATES = 0.4
_ATTEMPTS = 100


@dataclass
class _Test:
    work: Work
    results: Results
    shuffler: Shuffler
    with_rest: Shuffler
    selectors: list[Selector]
    mapped: list[Selector]  # those that get a voxel-wise p map
    candidates: Candidates | None

    def _shuffled(self, rng: np.random.Generator) -> Study:
        for _ in range(_ATTEMPTS):
            try:
                study = self.work.study.relabelled(self.shuffler.shuffled(rng))
                if study.folds:
                    return study
            except InputError:
                continue  # The real labels would have been refused in this arrangement too.
        raise InputError("The design is too small to permute: hardly any shuffle of it can be cross-validated.")

    def once(self, number: int) -> tuple[list[object], list[tuple[float, float]], list[float]]:
        """One permutation: the results' keys, their scores and stabilities, and the highest score in each map."""
        work, rng = self.work, np.random.default_rng([self.work.analysis.protocol.seed, number])
        study = self._shuffled(rng)
        outcomes = cross_validate(study, top_voxels(self.selectors, work.analysis.k), work.classifiers, None)
        keyed = {
            (cut.selector, count_of(cut, self.results), work.classifiers[i].name): o for (cut, i), o in outcomes.items()
        }
        if self.candidates:
            keyed[self.results.evaluation(NESTED).key] = self.candidates.evaluate(study, None)[0]
        truth, found = held_out_truth(study), dict[object, tuple[float, float]]()
        for key, outcome in keyed.items():
            found[key] = (
                metrics.score(truth, outcome.predicted),
                Stability.of(outcome.voxels, study.dataset.n_voxels).index or 0,
            )
        exchanged = (
            work.study.relabelled(self.with_rest.shuffled(rng))
            if any(s.p_map == "active" for s in self.mapped)
            else study
        )
        seen = seen_by(study.folds)
        trainings = {
            "active": exchanged.training,
            "discriminative": study.training.within(seen[-1], (seen, len(seen) - 1))
            if study.training is study.samples
            else study.training,
        }
        scores = (s.best(trainings[str(s.p_map)], s.k).scores for s in self.mapped)
        return list(found), list(found.values()), [np.fmax.reduce(each) for each in scores]

    def so_far(self, keys: list[object], null: Array, maxima: Array) -> Results:
        """`null` is permutations x results x (score, stability)."""
        compared = [index for index, key in enumerate(keys) if key[0] != NESTED]  # type: ignore[index]
        best, evaluations = null[:, compared, 0].max(axis=1), []
        for found in self.results.evaluations:
            if found.key in keys:
                own = null[:, keys.index(found.key)]
                corrected = metrics.p_value(found.score, own[:, 0] if found.selector == NESTED else best)
                found = replace(
                    found, null=own[:, 0].copy(), null_stability=float(own[:, 1].mean()), p_corrected=float(corrected)
                )
            evaluations.append(found)
        voxel_p = {
            selector.name: metrics.p_value(
                self.results.selections[selector.name].ranking.finite_scores, highest
            ).astype(np.float32)
            for selector, highest in zip(self.mapped if len(maxima) else [], maxima.T, strict=False)
        }
        significance = Significance(self.shuffler.description, self.shuffler.least_p(), voxel_p)
        return replace(self.results, evaluations=tuple(evaluations), significance=significance)


def _permute(work: Work, results: Results) -> Results:
    design, total, nested = work.study.design, work.analysis.protocol.permutations, candidates_of(work)
    selectors = [selector.without_extras() for selector in work.compared]
    mapped = [selector for selector in selectors if selector.p_map and not getattr(selector, "against_zero", False)]
    test = _Test(
        work, results, Shuffler.of(design), Shuffler.of(design, True), selectors, mapped, nested[0] if nested else None
    )
    null: list[Array] = []
    maxima: list[list[float]] = []
    tasks, batch = Tasks(test.once, work.study.dataset.values), 0
    while len(null) < total:
        batch = max(batch, at_once())  # A cluster may grow.
        numbers, started = range(len(null), min(len(null) + batch, total)), time.monotonic()
        with progress.part(len(numbers) / total, f"{len(null):,} of {total:,}"):
            found = tasks.map(numbers, "")
        null += [np.array(scores) for _, scores, _ in found]
        maxima += [highest for _, _, highest in found]
        keys = found[0][0]
        work.publish(test.so_far(keys, np.array(null), np.empty((0, 0))))
        elapsed = time.monotonic() - started
        batch = (
            2 * batch
            if elapsed < _SECONDS_BETWEEN_UPDATES
            else batch // (1 + (elapsed > 10 * _SECONDS_BETWEEN_UPDATES))
        )
    return test.so_far(keys, np.array(null), np.array(maxima))


def permutation_steps(work: Work) -> Iterator[Step]:
    if count := work.analysis.protocol.permutations:
        each = len(work.study.folds) * fold_seconds(work, [selector.without_extras() for selector in work.compared])
        seconds = count * (each + sum(step.seconds for step in nested_steps(work)))
        yield Step("Permutations", seconds, partial(_permute, work))
