"""Predicting numbers. Voxels are scaled to a total variance of 1, so one penalty suits any count of them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.arrays import Array
from ..core.parameters import about
from .base import Classifier, Features, Prediction
from .smo import solve


def support_vector_regression(gram: Array, y: Array, cost: float, epsilon: float) -> tuple[Array, float]:
    """The samples' weights and the bias. Each sample has one variable for erring low, and one for erring high."""
    n, limit = len(y), np.full(len(y), cost)
    low, high = np.r_[0 * limit, -limit], np.r_[limit, 0 * limit]
    beta, bias = solve(np.tile(gram, (2, 2)), np.r_[y - epsilon, y + epsilon], low, high)
    return beta[:n] + beta[n:], bias


@dataclass(repr=False, eq=False)
class Regression(Classifier):
    linear = continuous = True

    def fit(self, gram: Array, y: Array) -> tuple[Array, float]:
        """The samples' weights and the bias, for standardised labels."""
        raise NotImplementedError

    def predict(self, features: Features) -> Prediction:
        n, level, scale = features.n_train, features.y.mean(), features.y.std() or 1.0
        gram = features.gram[:, :n] / (features.gram.diagonal()[:n].mean() or 1)
        weights, bias = self.fit(gram[:n], (features.y - level) / scale)
        return Prediction.of_numbers(level + scale * (gram[n:] @ weights + bias))


@dataclass(repr=False, eq=False)
class Ridge(Regression):
    """Ridge regression, for labels that are numbers."""

    name = "ridge"
    title = "Ridge regression"

    alpha: Annotated[float, about("The penalty, in units of the voxels' total variance.", gt=0, le=1e6)] = 1.0

    def fit(self, gram: Array, y: Array) -> tuple[Array, float]:
        return np.linalg.solve(gram + self.alpha * np.eye(len(y)), y), 0.0


@dataclass(repr=False, eq=False)
class Svr(Regression):
    """Linear support vector regression, for labels that are numbers."""

    name = "svr"
    title = "Support vector regression"

    C: Annotated[float, about("The cost of an error.", "C", gt=0, le=1e6)] = 1.0
    epsilon: Annotated[float, about("Errors below this many SDs of the labels are free.", ge=0, le=5)] = 0.1

    def fit(self, gram: Array, y: Array) -> tuple[Array, float]:
        return support_vector_regression(gram, y, self.C, self.epsilon)
