"""Predicting numbers. Voxels are scaled to a total variance of 1, so one penalty suits any count of them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.arrays import Array
from ..core.parameters import about
from .base import Classifier, Fitted
from .features import Features
from .linear import LinearRegression
from .smo import solve


def support_vector_regression(gram: Array, y: Array, cost: float, epsilon: float) -> tuple[Array, float]:
    """The samples' weights and the bias. Each sample has one variable for erring low, and one for erring high."""
    n = len(y)
    low, high = np.repeat([0.0, -cost], n), np.repeat([cost, 0.0], n)
    beta, bias = solve(np.tile(gram, (2, 2)), np.r_[y - epsilon, y + epsilon], low, high)
    return beta[:n] + beta[n:], bias


def _standardised(y: Array) -> tuple[Array, float]:
    """The labels as z-scores, and their SD."""
    sd = y.std() or 1.0
    return (y - y.mean()) / sd, sd


def _scaled_gram(features: Features) -> tuple[Array, float]:
    """The training samples' inner products over the total variance, and that variance."""
    gram = features.gram[: features.n_train, : features.n_train].astype(float)
    total_variance = gram.diagonal().mean() or 1.0
    return gram / total_variance, total_variance


@dataclass(repr=False, eq=False)
class Ridge(Classifier):
    """Ridge regression, for labels that are numbers."""

    name = "ridge"
    title = "Ridge regression"
    linear = continuous = True

    alpha: Annotated[float, about("The penalty, in units of the voxels' total variance.", gt=0, le=1e6)] = 1.0

    def _solve(self, products: Array, target: Array, n_samples: int) -> Array:
        products.flat[:: len(products) + 1] += self.alpha * (products.trace() / n_samples or 1)
        return np.linalg.solve(products, target)[None]

    def fit(self, features: Features) -> Fitted:
        y, sd = _standardised(features.y)
        intercept = features.y.mean(keepdims=True)
        if features.narrow:
            train = features.train_matrix
            coef = self._solve((train.T @ train).astype(float), y.astype(train.dtype) @ train, len(y))
            return LinearRegression(sd * coef, intercept)
        gram, total_variance = _scaled_gram(features)
        return LinearRegression.from_dual(features, sd / total_variance * self._solve(gram, y, len(y)), intercept)


@dataclass(repr=False, eq=False)
class Svr(Classifier):
    """Linear support vector regression, for labels that are numbers."""

    name = "svr"
    title = "Support vector regression"
    linear = continuous = True

    C: Annotated[float, about("The cost of an error.", "C", gt=0, le=1e6)] = 1.0
    epsilon: Annotated[float, about("Errors below this many SDs of the labels are free.", ge=0, le=5)] = 0.1

    def fit(self, features: Features) -> Fitted:
        y, sd = _standardised(features.y)
        gram, total_variance = _scaled_gram(features)
        dual_coef, bias = support_vector_regression(gram, y, self.C, self.epsilon)
        intercept = features.y.mean(keepdims=True) + sd * bias
        return LinearRegression.from_dual(features, sd / total_variance * dual_coef[None], intercept)
