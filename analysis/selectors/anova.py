"""The one-way analysis of variance."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel
from ..preprocessing.training import Training
from .base import Selector
from .leaders import leaders
from .ranking import Ranking

_TILE = 1024
_MOST_LEADERS = 256  # and folds; beyond this, one fold after another is quicker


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
        per_sample, dof = 1.0 / n, (n - n_classes) / (n_classes - 1)
        for v in range(high - low):
            out[v] = (between[v] - total[v] * total[v] * per_sample) * dof / within[v]
    return f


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
    colour = "#CC79A7"
    continuous, p_map = True, "discriminative"

    def best(self, training: Training, count: int) -> Ranking:
        whole = training.whole
        if (
            whole
            and training.siblings
            and not training.continuous
            and max(len(training.siblings[0]), count) <= _MOST_LEADERS
        ):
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
