"""Linear discriminant analysis with shrinkage."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .base import Classifier, Fitted
from .features import Features
from .linear import Linear


@dataclass(repr=False, eq=False)
class ShrinkageLda(Classifier):
    """Linear discriminant analysis, with the covariance shrunk as Ledoit and Wolf do, and equal priors."""

    name = "lda"
    title = "Shrinkage LDA"
    linear = True

    def fit(self, features: Features) -> Fitted:
        samples = features.coordinates
        means = np.array([samples[features.y == c].mean(axis=0) for c in range(features.n_classes)])
        residuals = samples - means[features.y]
        covariance = residuals.T @ residuals / len(residuals)
        # The estimate needs only sums that rotation keeps, and the true number of voxels.
        mean_variance = np.trace(covariance) / features.n_features
        squared_norm = np.sum(covariance**2)
        departure = squared_norm - features.n_features * mean_variance**2
        error = (np.mean(np.sum(residuals**2, axis=1) ** 2) - squared_norm) / len(residuals)
        shrinkage = 1.0
        if departure > 0:
            shrinkage = np.clip(error / departure, 1e-6, 1)
        shrunk = (1 - shrinkage) * covariance + shrinkage * (mean_variance or 1.0) * np.eye(len(covariance))
        coef = linalg.cho_solve(linalg.cho_factor(shrunk), means.T).T
        return Linear.from_coordinates(features, coef, -0.5 * np.sum(means * coef, axis=1))
