"""The permutation test of the selectors. Each permutation repeats the folds, the selection and the classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..data.shuffles import Shuffler
from ..evaluation import metrics
from ..evaluation.cross_validation import cross_validate, held_out_truth, top_voxels, train_masks
from ..evaluation.nested import Candidates
from ..evaluation.split_half import split_half_indices
from ..evaluation.study import Study
from ..results.description import NESTED
from ..results.results import Results, Significance
from ..selectors.base import Selector
from .evaluating import candidates_of, count_of, fold_seconds, nested_steps
from .permutations import in_batches, shuffled_study
from .work import Step, Work

# Figures "by chance" are means, for which the first shuffles are enough.
_STABILITIES_KEPT, _SELECTIONS_KEPT = 10, 200
_VOXELS_KEPT = 5_000_000

Key = tuple[str, int, str]  # as `Evaluation.key`


class _Permutation(NamedTuple):
    scores: dict[Key, float]
    maxima: list[float]  # the highest score in each voxel-wise map
    voxels: dict[str, Array]  # by selector, on all the data
    stabilities: dict[tuple[str, int], float]  # by selector and count


@dataclass
class _Test:
    work: Work
    results: Results
    shuffler: Shuffler
    with_rest: Shuffler
    selectors: list[Selector]
    mapped: list[Selector]  # those that get a voxel-wise p map
    candidates: Candidates | None

    def _accuracies(self, study: Study) -> dict[Key, float]:
        work, truth, scores = self.work, held_out_truth(study), {}
        outcomes = cross_validate(study, top_voxels(self.selectors, work.analysis.k), work.classifiers, None)
        for (cut, index), outcome in outcomes.items():
            key = (cut.selector, count_of(cut, self.results), work.classifiers[index].name)
            scores[key] = metrics.score(truth, outcome.predicted)
        if self.candidates:
            outcome = self.candidates.evaluate(study, None)[0]
            scores[self.results.evaluation(NESTED).key] = metrics.score(truth, outcome.predicted)
        return scores

    def _selected_counts(self) -> dict[str, int]:
        """For the selectors that are quick enough to be described under shuffles, their largest real selection."""
        quick = (selector.name for selector in self.selectors if not selector.slow and not selector.baseline)
        return {name: self.results.selections[name].count(max(self.work.analysis.k)) for name in quick}

    def _on_all_data(self, study: Study, rng: np.random.Generator, number: int) -> tuple[list[float], dict[str, Array]]:
        """The highest score in each voxel-wise map and, in the first permutations, the quick selectors' voxels."""
        counts = self._selected_counts()
        if number >= _SELECTIONS_KEPT or number * sum(counts.values()) > _VOXELS_KEPT:
            counts = {}
        seen, training = train_masks(study.folds), study.training
        if training is study.samples:
            training = training.within(seen[-1], (seen, len(seen) - 1))  # shares the folds' pass over the data
        rankings = {
            selector.name: selector.best(training, max(selector.k, counts.get(selector.name, 0)))
            for selector in self.selectors
            if selector.name in counts or (selector in self.mapped and selector.p_map == "discriminative")
        }
        voxels = {name: rankings[name].order[:count].astype(np.int32) for name, count in counts.items()}
        if active := [selector for selector in self.mapped if selector.p_map == "active"]:
            exchanged = self.work.study.relabelled(self.with_rest.shuffled(rng)).training
            rankings |= {selector.name: selector.best(exchanged, selector.k) for selector in active}
        return [np.fmax.reduce(rankings[selector.name].scores) for selector in self.mapped], voxels

    def _stabilities(self, study: Study) -> dict[tuple[str, int], float]:
        quick = [selector for selector in self.selectors if selector.name in self._selected_counts()]
        indices = split_half_indices(study, quick, self.work.analysis.k, n_halvings=1)
        return {(cut.selector, count_of(cut, self.results)): index for cut, (index,) in indices.items()}

    def once(self, number: int) -> _Permutation:
        study, rng = shuffled_study(self.work.study, self.shuffler, number)
        scores = self._accuracies(study)
        maxima, voxels = self._on_all_data(study, rng, number)
        return _Permutation(scores, maxima, voxels, self._stabilities(study) if number < _STABILITIES_KEPT else {})

    def _significance(self, done: list[_Permutation]) -> Significance:
        voxel_p = {}
        if len(done) == self.work.analysis.protocol.permutations:  # A map cannot say that it is unfinished.
            for selector, highest in zip(self.mapped, np.array([each.maxima for each in done]).T, strict=True):
                scores = self.results.selections[selector.name].ranking.finite_scores
                voxel_p[selector.name] = metrics.p_value(scores, highest).astype(np.float32)
        null_voxels = {name: np.array([each.voxels[name] for each in done if each.voxels]) for name in done[0].voxels}
        shuffler = self.shuffler
        return Significance(shuffler.description, shuffler.min_p, voxel_p, shuffler.meaning, null_voxels)

    def so_far(self, done: list[_Permutation]) -> Results:
        null = {key: np.array([each.scores[key] for each in done]) for key in done[0].scores}
        best = np.max([scores for (selector, _, _), scores in null.items() if selector != NESTED], axis=0)
        evaluations = []
        for found in self.results.evaluations:
            if found.key in null:
                corrected = metrics.p_value(found.score, null[found.key] if found.selector == NESTED else best)
                found = replace(found, null=null[found.key], p_corrected=float(corrected))
            cut = (found.selector, found.k)
            if indices := [each.stabilities[cut] for each in done[:_STABILITIES_KEPT] if cut in each.stabilities]:
                found = replace(found, null_stability=float(np.mean(indices)))
            evaluations.append(found)
        return replace(self.results, evaluations=tuple(evaluations), significance=self._significance(done))


def _permute(work: Work, results: Results) -> Results:
    nested = candidates_of(work)
    selectors = [selector.without_extras() for selector in work.compared]
    mapped = [selector for selector in selectors if selector.p_map and not getattr(selector, "against_zero", False)]
    test = _Test(
        work,
        results,
        work.study.shuffler(),
        work.study.shuffler(True),
        selectors,
        mapped,
        nested[0] if nested else None,
    )
    for done in in_batches(work.study, test.once):
        results = test.so_far(done)
        work.publish(results)
    return results


def permutation_steps(work: Work) -> Iterator[Step]:
    if count := work.analysis.protocol.permutations:
        each = len(work.study.folds) * fold_seconds(work, [selector.without_extras() for selector in work.compared])
        seconds = count * (each + sum(step.seconds for step in nested_steps(work)))
        yield Step("permute", "Permutations", seconds, partial(_permute, work))
