"""Support vector machines, one class against one."""

import itertools
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel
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


@kernel
def vote(margins: Array, n_classes: int) -> tuple[Array, Array]:
    """Each pair votes. The mean margins, which are the scores, break a tie, so that no class is favoured."""
    labels, scores = np.zeros(len(margins), np.intp), np.zeros((len(margins), n_classes))
    for t in range(len(margins)):
        votes, pair = np.zeros(n_classes), 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                votes[first if margins[t, pair] > 0 else second] += 1
                scores[t, first] += margins[t, pair] / (n_classes - 1)
                scores[t, second] -= margins[t, pair] / (n_classes - 1)
                pair += 1
        for c in range(1, n_classes):
            if (votes[c], scores[t, c]) > (votes[labels[t]], scores[t, labels[t]]):
                labels[t] = c
    return labels, scores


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
        return Prediction(*vote(similarities[n:] @ betas.T + biases, features.n_classes))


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
