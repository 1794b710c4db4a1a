"""The one-way analysis of variance."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel
from ..data.moments import fill_moments
from ..data.training import Training
from .base import Selector
from .ranking import Ranking, tie_lots

_TILE = 1024
_MOST_ROWS = 256  # for a tile of all the samples to stay in the cache


@kernel
def f_statistic(count: Array, mean: Array, variance: Array) -> Array:
    n_classes, n_voxels = mean.shape
    n = count.sum()
    f = np.empty(n_voxels)
    for low in range(0, n_voxels, _TILE):
        high = min(low + _TILE, n_voxels)
        total, between, within = np.zeros(high - low), np.zeros(high - low), np.zeros(high - low)
        origin, out = mean[0, low:high], f[low:high]
        for c in range(n_classes):
            centre, spread, size = mean[c, low:high], variance[c, low:high], float(count[c])
            for v in range(high - low):
                shift = centre[v] - origin[v]
                total[v] += size * shift
                between[v] += size * shift * shift
                within[v] += (size - 1) * spread[v]
        per_sample, freedom = 1.0 / n, (n - n_classes) / (n_classes - 1)
        for v in range(high - low):
            out[v] = (between[v] - total[v] * total[v] * per_sample) * freedom / within[v]
    return f


@kernel
def _admit(f: Array, low: int, lots: Array, voxels: Array, scores: Array) -> None:
    """Insert those of a tile's voxels that beat the last of the leaders so far, who are kept in order."""
    for v in range(len(f)):
        if f[v] >= scores[-1]:
            at = len(scores)
            while at and (f[v] > scores[at - 1] or (f[v] == scores[at - 1] and lots[low + v] < lots[voxels[at - 1]])):
                at -= 1
                if at + 1 < len(scores):
                    voxels[at + 1], scores[at + 1] = voxels[at], scores[at]
            if at < len(scores):
                voxels[at], scores[at] = low + v, f[v]


@kernel
def _leaders(values: Array, rows: Array, kept: Array, lots: Array, voxels: Array, scores: Array) -> None:
    """Every fold's best voxels, by the same arithmetic as one fold after another, but reading the data only once.

    `rows[fold, c]` lists the rows of class c, first the `kept[fold, c]` that the fold sees. The last fold sees all.
    """
    n_folds, n_classes = kept.shape
    for low in range(0, values.shape[1], _TILE):
        shape = (n_classes, min(_TILE, values.shape[1] - low))
        all_mean, all_variance, mean, variance = np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape)
        for fold in range(n_folds - 1, -1, -1):
            whole = fold == n_folds - 1
            new_mean, new_variance = (all_mean, all_variance) if whole else (mean, variance)
            for c in range(n_classes):
                own, size = rows[fold, c], kept[-1, c]
                some = own[0 if whole else kept[fold, c] : size]
                fill_moments(
                    values,
                    some,
                    own[0],
                    0 if whole else size,
                    all_mean[c],
                    all_variance[c],
                    new_mean[c],
                    new_variance[c],
                    low,
                )
            _admit(f_statistic(kept[fold], new_mean, new_variance), low, lots, voxels[fold], scores[fold])


def leaders(whole: Training, seen: Array, count: int) -> tuple[Array, Array]:
    """Folds x count: the voxels, best first, and their F, which is -inf where there are too few."""
    members = whole.design.codes == np.arange(whole.design.n_classes)[:, None]
    learnt = seen[:, None] & members
    rows = np.argsort(-(learnt.astype(np.int8) + members), axis=2, kind="stable")
    voxels, scores = np.zeros((len(seen), count), np.intp), np.full((len(seen), count), -np.inf)
    _leaders(whole.values, rows, learnt.sum(axis=2), tie_lots(whole.n_voxels), voxels, scores)
    return voxels, scores


@kernel
def _weighted_sum(values: Array, rows: Array, weights: Array) -> Array:
    total = np.zeros(values.shape[1])
    for r in range(len(rows)):
        x = values[rows[r]]
        for v in range(len(x)):
            total[v] += weights[r] * x[v]
    return total


@dataclass(repr=False, eq=False)
class Anova(Selector):
    """The F statistic: how much the classes' means differ, against the noise within the classes."""

    name = "anova"
    title = "ANOVA"
    continuous, p_map = True, "discriminative"

    def best(self, training: Training, count: int) -> Ranking:
        whole = training.whole
        if whole and training.siblings and not training.continuous and max(len(whole.rows), count) <= _MOST_ROWS:
            seen, place = training.siblings
            voxels, scores = whole.shared(("leaders", count, seen.tobytes()), lambda: leaders(whole, seen, count))
            if scores[place, -1] > -np.inf:
                return Ranking(scores[place], voxels[place])
        return self.rank(training, count)

    def statistics(self, training: Training) -> Array:
        classes = training.class_moments
        if training.continuous:
            # The F of a straight line, from each voxel's correlation with the labels.
            n, weights = len(training.rows), (training.y - training.y.mean()) / training.y.std()
            explained = _weighted_sum(training.values, training.rows, weights) ** 2 / n
            return explained * (n - 2) / np.maximum((n - 1) * classes.variance[0] - explained, 0)
        return f_statistic(classes.count, classes.mean, classes.variance)
