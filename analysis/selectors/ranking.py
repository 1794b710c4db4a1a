"""Putting voxels in order."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np
from propcache import cached_property

from ..core.arrays import Array
from ..core.parallel import kernel, parallel_map


@dataclass(frozen=True, eq=False)
class Ranking:
    scores: Array  # for each voxel; NaN where it cannot be scored
    order: Array  # voxels from the best on: all of them, or at least as many as were asked for
    details: dict[str, Array] = field(default_factory=dict)  # what a method has to show besides its scores

    @cached_property
    def ranks(self) -> Array:
        """Each voxel's place, from 1."""
        order = self._whole_order()
        ranks = np.empty(len(self.scores), np.int32)
        ranks[order] = np.arange(1, len(ranks) + 1)
        return ranks

    def _whole_order(self) -> Array:
        return self.order

    @cached_property
    def finite_scores(self) -> Array:
        """The scores, with the lowest for voxels that have none."""
        if (finite := np.isfinite(self.scores)).all():
            return self.scores
        lowest = self.scores[finite].min(initial=0)
        return np.nan_to_num(self.scores, nan=lowest, neginf=lowest, posinf=float(np.finfo(np.float32).max))


@dataclass(frozen=True, eq=False, kw_only=True)
class Shortlist(Ranking):
    """The start of an order, with the means to go on."""

    longer: Callable[[int], Ranking]

    def _whole_order(self) -> Array:
        return self.longer(len(self.scores)).order


def ranking_of(scores: Array, order: Array, longer: Callable[[int], Ranking]) -> Ranking:
    return Ranking(scores, order) if len(order) == len(scores) else Shortlist(scores, order, longer=longer)


@lru_cache(maxsize=4)
def tie_breakers(n_voxels: int) -> Array:
    """A fixed shuffle that settles ties. Going by index would favour one corner of the brain."""
    return np.random.RandomState(0).permutation(n_voxels)


@kernel
def _reaching(scores: Array, least: float) -> Array:
    voxels, found = np.empty(len(scores), np.intp), 0
    for v in range(len(scores)):
        if scores[v] >= least:
            voxels[found], found = v, found + 1
    return voxels[:found]


def _contenders(scores: Array, count: int) -> Array:
    """Few voxels, among which are the best `count`."""
    if 2 * count < len(scores):
        # At least `count` voxels reach the count-th highest of the groups' maxima, and few more do.
        groups = min(8 * count, len(scores))
        maxima = np.fmax.reduce(scores[: len(scores) // groups * groups].reshape(-1, groups), axis=0)
        if len(voxels := _reaching(scores, -np.partition(-maxima, count - 1)[count - 1])) >= count:
            return voxels
    return np.arange(len(scores))


def best_first(scores: Array, count: int) -> Array:
    """The `count` voxels of highest score, in order, with NaN last."""
    candidates = _contenders(scores, count)
    # A plain sort, and another of the tied voxels alone, is several times faster than one stable sort by two keys.
    keys = np.fmin(-scores[candidates], np.inf)
    order = np.argsort(keys)
    keys, order = keys[order], candidates[order]
    if (same := keys[1:] == keys[:-1]).any():
        repeats = np.concatenate([[False], same, [False]])
        tied = np.flatnonzero(repeats[:-1] | repeats[1:])
        lots = tie_breakers(len(scores))[order[tied]]
        order[tied] = order[tied][np.argsort(np.cumsum(~repeats[tied]) * len(scores) + lots)]
    return order[:count]


@kernel
def without_repeats(voxels: Array) -> Array:
    taken, kept, found = np.zeros(voxels.max() + 1, np.bool_), np.empty_like(voxels), 0
    for voxel in voxels:
        kept[found] = voxel
        found += not taken[voxel]
        taken[voxel] = True
    return kept[:found]


def _turns(statistics: Array, count: int) -> Array:
    # Unless the statistics agree on most of their best voxels, a short list from each is enough.
    for depth in (min(count, 3 * count // len(statistics) + 10), count):
        sort = partial(best_first, count=depth)
        lists = parallel_map(sort, list(statistics)) if statistics.size > 500_000 else list(map(sort, statistics))
        if len(order := without_repeats(np.column_stack(lists).ravel())) >= count:
            break
    return order[:count]


def round_robin(statistics: Array, count: int) -> Ranking:
    """Each statistic in turn gives its best voxel that is not yet taken. A voxel's score is its largest."""
    single = len(statistics) == 1
    scores = statistics[0] if single else np.fmax.reduce(statistics, axis=0)
    order = best_first(scores, count) if single else _turns(statistics, min(count, len(scores)))
    return ranking_of(scores, order, partial(round_robin, statistics))


def by_score(scores: Array, count: int, constant: Array, tie_break: Array | float = 0.0) -> Ranking:
    """A plain ranking with the constant voxels last. `tie_break`, from 0 to 1, orders equal scores."""
    scores = scores.astype(float)
    scores[constant] = np.nan
    return replace(round_robin((scores + 1e-9 * tie_break)[None], count), scores=scores)
