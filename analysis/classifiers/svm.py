"""Support vector machines, one class against one."""

import itertools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.arrays import Array
from ..core.parameters import about
from .base import Classifier, Features, Prediction, balanced_weights
from .smo import TOLERANCE, solve


def pair_machines(
    gram: Array, y: Array, n_classes: int, cost: float, starts: Array | None = None, tolerance: float = TOLERANCE
) -> tuple[Array, Array]:
    """For each pair of classes, the samples' signed weights and the bias. Positive favours the first class.

    `starts` are the weights of a similar problem, from which the solver gets there sooner.
    """
    limits = cost * balanced_weights(y, n_classes)
    pairs = list(itertools.combinations(range(n_classes), 2))
    betas, biases = np.zeros((len(pairs), len(y))), np.zeros(len(pairs))
    for index, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((y == first) | (y == second))
        sign = np.where(y[rows] == first, 1.0, -1.0)
        bound = sign * limits[rows]
        part = gram if len(rows) == len(y) else gram[rows][:, rows]
        start = None if starts is None else starts[index, rows]
        betas[index, rows], biases[index] = solve(
            part, sign, np.minimum(bound, 0), np.maximum(bound, 0), start, tolerance
        )
    return betas, biases


def vote(margins: Array, n_classes: int) -> Prediction:
    """Each pair votes. The summed margins break a tie, so that no class is favoured."""
    votes, scores = np.zeros((2, len(margins), n_classes))
    for margin, (first, second) in zip(margins.T, itertools.combinations(range(n_classes), 2), strict=True):
        votes[:, first] += margin > 0
        votes[:, second] += margin <= 0
        scores[:, first] += margin
        scores[:, second] -= margin
    leading = votes == votes.max(axis=1, keepdims=True)
    return Prediction(np.where(leading, scores, -np.inf).argmax(axis=1), scores / (n_classes - 1))


@dataclass(repr=False, eq=False)
class LinearSvm(Classifier):
    """A linear support vector machine with hinge loss and balanced class weights."""

    name = "svm"
    title = "Linear SVM"
    linear = True

    C: Annotated[float, about("The cost of a sample on the wrong side of the margin.", "C", gt=0, le=1e6)] = 1.0

    def similarities(self, features: Features) -> Array:
        """From every sample to every training sample."""
        return features.gram[:, : features.n_train]

    def predict(self, features: Features) -> Prediction:
        similarities, n = self.similarities(features), features.n_train
        betas, biases = pair_machines(similarities[:n], features.y, features.n_classes, self.C)
        return vote(similarities[n:] @ betas.T + biases, features.n_classes)


@dataclass(repr=False, eq=False)
class RbfSvm(LinearSvm):
    """A support vector machine with a Gaussian kernel, for boundaries that are not flat."""

    name = "svm-rbf"
    title = "RBF SVM"
    linear = False

    gamma: Annotated[float | None, about("The kernel's sharpness; by default 1 over the total variance.", gt=0)] = None

    def similarities(self, features: Features) -> Array:
        total_variance = features.gram.diagonal()[: features.n_train].mean()
        return np.exp(-(self.gamma or 1 / (total_variance or 1)) * features.squared_distances())
