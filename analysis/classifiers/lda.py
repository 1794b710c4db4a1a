"""Linear discriminant analysis with shrinkage."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .base import Classifier, Features, Prediction


@dataclass(repr=False, eq=False)
class ShrinkageLda(Classifier):
    """Linear discriminant analysis, with the covariance shrunk as Ledoit and Wolf do, and equal priors."""

    name = "lda"
    title = "Shrinkage LDA"
    linear = True

    def predict(self, features: Features) -> Prediction:
        train, test = np.split(features.coordinates, [features.n_train])
        means = np.array([train[features.y == c].mean(axis=0) for c in range(features.n_classes)])
        noise = train - means[features.y]
        covariance = noise.T @ noise / len(noise)
        # The estimate needs only sums that rotation keeps, and the true number of voxels.
        level, size = np.trace(covariance) / features.n_features, np.sum(covariance**2)
        departure = size - features.n_features * level**2
        error = (np.mean(np.sum(noise**2, axis=1) ** 2) - size) / len(noise)
        shrinkage = np.clip(error / departure, 1e-6, 1) if departure > 0 else 1.0
        shrunk = (1 - shrinkage) * covariance + shrinkage * (level or 1.0) * np.eye(len(covariance))
        weights = linalg.cho_solve(linalg.cho_factor(shrunk), means.T)
        return Prediction.highest(test @ weights - 0.5 * np.sum(means.T * weights, axis=0))
