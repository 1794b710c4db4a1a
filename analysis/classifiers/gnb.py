"""Gaussian naive Bayes."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel, parallel_map
from ..data.moments import moments
from ..preprocessing.training import take
from .base import Classifier, Features, Prediction

VARIANCE_FLOOR = 1e-9  # of the largest variance, as in scikit-learn


@kernel
def _misfit(test: Array, mean: Array, precision: Array) -> Array:
    """Samples x classes: the squared distance from each class, in its own SDs."""
    misfit = np.empty((len(test), len(mean)))
    for t in range(len(test)):
        for c in range(len(mean)):
            sample, centre, weight = test[t], mean[c], precision[c]
            total = 0.0
            for v in range(len(sample)):
                total += (sample[v] - centre[v]) ** 2 * weight[v]
            misfit[t, c] = total
    return misfit


@dataclass(repr=False, eq=False)
class NaiveBayes(Classifier):
    """Gaussian naive Bayes: a mean and a variance for each voxel and class, with equal priors."""

    name = "gnb"
    title = "Naive Bayes"

    def predict(self, features: Features) -> Prediction:
        # The model ignores each voxel's scale, so the whole brain is used where it lies.
        whole = features.voxels is None
        values = features.values if whole else features.matrix
        train, test = (features.train, features.test) if whole else np.split(np.arange(len(values)), [features.n_train])
        codes = np.full(len(values), -1)
        codes[train] = features.y
        fitted = features.known_moments() if features.known_moments else moments(values, codes, features.n_classes)
        variance = fitted.variance * ((fitted.count - 1) / fitted.count)[:, None]
        variance += VARIANCE_FLOOR * ((variance.mean(axis=0) + fitted.mean.var(axis=0)).max() or 1.0)

        def misfit(voxels: slice) -> Array:
            return _misfit(take(values, test, voxels), fitted.mean[:, voxels].copy(), 1 / variance[:, voxels])

        scores = -0.5 * (sum(parallel_map(misfit, features.pieces)) + np.log(variance).sum(axis=1))
        return Prediction.highest(scores)
