"""Putting voxels in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..core.arrays import Array
from ..core.once import once


@dataclass(frozen=True, eq=False)
class Ranking:
    scores: Array  # for each voxel; NaN where it cannot be scored
    order: Array  # voxels from the best on: all of them, or at least as many as were asked for
    details: dict[str, Array] = field(default_factory=dict)  # what a method has to show besides its scores

    @once
    def ranks(self) -> Array:
        """Each voxel's place, from 1. Only for a complete order."""
        ranks = np.empty(len(self.order), np.int32)
        ranks[self.order] = np.arange(1, len(self.order) + 1)
        return ranks

    @once
    def finite_scores(self) -> Array:
        """The scores, with the lowest for voxels that have none."""
        lowest = self.scores[np.isfinite(self.scores)].min(initial=0)
        return np.nan_to_num(self.scores, nan=lowest, neginf=lowest, posinf=float(np.finfo(np.float32).max))


@lru_cache(maxsize=4)
def tie_lots(n_voxels: int) -> Array:
    """A fixed shuffle that settles ties. Going by index would favour one corner of the brain."""
    return np.random.RandomState(0).permutation(n_voxels)


def best_first(scores: Array, count: int) -> Array:
    """The `count` voxels of highest score, in order, with NaN last."""
    candidates = None
    if 64 * count < len(scores):
        # At least `count` voxels reach the count-th highest of the groups' maxima, and few more do.
        groups = 8 * count
        maxima = np.fmax.reduce(scores[: len(scores) // groups * groups].reshape(-1, groups), axis=0)
        candidates = np.flatnonzero(scores >= -np.partition(-maxima, count - 1)[count - 1])
    if candidates is None or len(candidates) < count:
        candidates = np.arange(len(scores))
    # A plain sort, and another of the tied voxels alone, is several times faster than one stable sort by two keys.
    keys = np.fmin(-scores[candidates], np.inf)
    order = np.argsort(keys)
    keys, order = keys[order], candidates[order]
    repeats = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
    tied = np.flatnonzero(repeats[:-1] | repeats[1:])
    order[tied] = order[tied][np.argsort(np.cumsum(~repeats[tied]) * len(scores) + tie_lots(len(scores))[order[tied]])]
    return order[:count]


def without_repeats(voxels: Array) -> Array:
    first, places = np.full(voxels.max(initial=0) + 1, len(voxels)), np.arange(len(voxels))
    np.minimum.at(first, voxels, places)
    return voxels[first[voxels] == places]


def take_turns(statistics: Sequence[Array] | Array, count: int) -> Ranking:
    """Each statistic in turn gives its best voxel that is not yet taken. A voxel's score is its largest."""
    if len(statistics) == 1:
        return Ranking(statistics[0], best_first(statistics[0], count))
    turns = np.column_stack([best_first(statistic, count) for statistic in statistics])
    return Ranking(np.fmax.reduce(statistics, axis=0), without_repeats(turns.ravel())[:count])


def by_score(scores: Array, count: int, constant: Array, tie_break: Array | float = 0.0) -> Ranking:
    """A plain ranking with the constant voxels last. `tie_break`, from 0 to 1, orders equal scores."""
    scores = scores.astype(float)
    scores[constant] = np.nan
    return Ranking(scores, best_first(scores + 1e-9 * tie_break, count))
