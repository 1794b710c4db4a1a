"""The one-way analysis of variance."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel
from ..data.training import Training
from .base import Selector

_TILE = 1024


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


@dataclass(repr=False, eq=False)
class Anova(Selector):
    """The F statistic: how much the classes' means differ, against the noise within the classes."""

    name = "anova"
    title = "ANOVA"

    def statistics(self, training: Training) -> Array:
        classes = training.class_moments
        return f_statistic(classes.count, classes.mean, classes.variance)
