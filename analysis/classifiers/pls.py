"""Partial least squares."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.parameters import about
from .base import Classifier, Features, Prediction


@dataclass(repr=False, eq=False)
class PartialLeastSquares(Classifier):
    """Partial least squares on the class indicators; a sample goes to the class whose fitted mean is nearest."""

    name = "pls"
    title = "Partial least squares"
    linear = True

    n_components: Annotated[int, about("The most components to use.", "Components", ge=1, le=100)] = 5

    def predict(self, features: Features) -> Prediction:
        n, samples = features.n_train, features.coordinates.copy()
        indicators = np.eye(features.n_classes)[features.y]
        unexplained = indicators - indicators.mean(axis=0)
        fitted, least = np.zeros((len(samples), features.n_classes)), 1e-6 * np.linalg.norm(samples[:n])
        for _ in range(self.n_components):
            directions, strengths, _ = np.linalg.svd(samples[:n].T @ unexplained, full_matrices=False)
            if strengths[0] <= least:
                break
            component = samples @ directions[:, 0]
            projector = component[:n] / (component[:n] @ component[:n])
            samples -= np.outer(component, projector @ samples[:n])
            explained = np.outer(component, projector @ unexplained)
            fitted += explained
            unexplained -= explained[:n]
        means = indicators.T @ fitted[:n] / indicators.sum(axis=0)[:, None]
        return Prediction.highest(fitted[n:] @ means.T - 0.5 * np.sum(means**2, axis=1))
