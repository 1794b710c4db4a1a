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

    def outputs(self, features: Features, y: Array) -> Array:
        """For the test samples, given standardised labels."""
        raise NotImplementedError

    def predict(self, features: Features) -> Prediction:
        level, scale = features.y.mean(), features.y.std() or 1.0
        return Prediction.of_numbers(level + scale * self.outputs(features, (features.y - level) / scale))


def _scaled_gram(features: Features) -> list[Array]:
    """The training and the test samples' inner products with the training samples."""
    gram = features.gram[:, : features.n_train].astype(float)
    return np.split(gram / (gram.diagonal().mean() or 1), [features.n_train])


@dataclass(repr=False, eq=False)
class Ridge(Regression):
    """Ridge regression, for labels that are numbers."""

    name = "ridge"
    title = "Ridge regression"

    alpha: Annotated[float, about("The penalty, in units of the voxels' total variance.", gt=0, le=1e6)] = 1.0

    def outputs(self, features: Features, y: Array) -> Array:
        if features.narrow:
            train, test = np.split(features.matrix, [len(y)])
            products, target = (train.T @ train).astype(float), y.astype(train.dtype) @ train
        else:
            (products, test), target = _scaled_gram(features), y
        products.flat[:: len(products) + 1] += self.alpha * (products.trace() / len(y) or 1)
        return test @ np.linalg.solve(products, target)


@dataclass(repr=False, eq=False)
class Svr(Regression):
    """Linear support vector regression, for labels that are numbers."""

    name = "svr"
    title = "Support vector regression"

    C: Annotated[float, about("The cost of an error.", "C", gt=0, le=1e6)] = 1.0
    epsilon: Annotated[float, about("Errors below this many SDs of the labels are free.", ge=0, le=5)] = 0.1

    def outputs(self, features: Features, y: Array) -> Array:
        train, test = _scaled_gram(features)
        weights, bias = support_vector_regression(train, y, self.C, self.epsilon)
        return test @ weights + bias
