"""What a classifier is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from propcache import cached_property
from scipy import linalg

from ..core.arrays import Array
from ..core.parallel import batch_slices, kernel, ordered_sum
from ..core.parameters import Method
from ..data.moments import Moments
from ..preprocessing.averaging import column_means
from ..preprocessing.training import take

_FEW = 32
_PIECE = 2048  # voxels at a time, so that a whole-brain classifier never copies the data


@kernel
def _gather(values: Array, rows: Array, voxels: Array) -> Array:
    piece = np.empty((len(rows), len(voxels)), values.dtype)
    for r in range(len(rows)):
        for v in range(len(voxels)):
            piece[r, v] = values[np.uintp(rows[r]), np.uintp(voxels[v])]
    return piece


@kernel
def _centre(piece: Array, n_train: int, standardise: bool) -> Array:
    """In place. Sums are taken about the first row, so a large baseline costs no precision."""
    origin, total, squares = piece[0].astype(np.float64), np.zeros(piece.shape[1]), np.zeros(piece.shape[1])
    for r in range(n_train):
        for v in range(piece.shape[1]):
            total[v] += piece[r, v] - origin[v]
            squares[v] += (piece[r, v] - origin[v]) ** 2
    for v in range(piece.shape[1]):
        variance = squares[v] / n_train - (total[v] / n_train) ** 2
        origin[v] += total[v] / n_train
        squares[v] = 1.0 if not standardise else 1 / np.sqrt(variance) if variance > 0 else 0.0
    for r in range(len(piece)):
        for v in range(piece.shape[1]):
            piece[r, v] = (piece[r, v] - origin[v]) * squares[v]
    return piece


@dataclass(eq=False)
class Features:
    """The chosen voxels of one fold. Matrices hold the training samples first, and then the test samples."""

    values: Array
    train: Array
    test: Array
    y: Array  # of the training samples; the test samples' labels are not here
    n_classes: int
    voxels: Array | None = None  # None for all
    standardise: bool = False
    known_gram: Callable[[], Array] | None = None  # for all the voxels: a new matrix, not yet centred
    known_moments: Callable[[], Moments] | None = None  # of the classes, at all the voxels

    @property
    def n_train(self) -> int:
        return len(self.train)

    @property
    def n_features(self) -> int:
        return self.values.shape[1] if self.voxels is None else len(self.voxels)

    @property
    def pieces(self) -> list[slice]:
        return batch_slices(self.n_features, _PIECE)

    def piece(self, columns: slice) -> Array:
        """Some columns, centred, and scaled if asked, by the training samples alone."""
        rows = np.concatenate([self.train, self.test])
        if self.voxels is None:
            return _centre(self.values[rows, columns], self.n_train, self.standardise)
        return _centre(_gather(self.values, rows, self.voxels[columns]), self.n_train, self.standardise)

    @cached_property
    def matrix(self) -> Array:
        return self.piece(slice(None))

    @cached_property
    def _factors(self) -> Array:
        """Among few voxels, samples can lie closer together than float32's products can tell."""
        return self.matrix.astype(float) if self.n_features <= _FEW else self.matrix

    @cached_property
    def gram(self) -> Array:
        """The inner products of all the samples, about the training samples' mean."""
        if self.known_gram:
            return _centre_gram(self.known_gram(), self.n_train)
        if self.n_features <= _PIECE:
            return self._factors @ self._factors.T
        return sum_of_products(self.piece, self.pieces)

    @property
    def narrow(self) -> bool:
        """Whether it is cheaper to work on the voxels than on the inner products of the samples."""
        return self.n_features <= self.n_train

    @cached_property
    def coordinates(self) -> Array:
        """The samples in at most as many dimensions as there are training samples, with inner products kept.

        A classifier that ignores rotations gives the same answer on these, however many voxels there are.
        """
        if self.narrow:
            return self.matrix.astype(float)
        n, gram = self.n_train, self.gram[:, : self.n_train].astype(float)
        # A little more than float32's rounding can take from an eigenvalue.
        gram[range(n), range(n)] += 2e-6 * np.sqrt(n) * (gram.diagonal().max() or 1)
        train = np.linalg.cholesky(gram[:n])
        test = linalg.solve_triangular(train, gram[n:].T, lower=True, check_finite=False).T
        return np.vstack([train, test]) - train.mean(axis=0)

    def of_voxels(self, voxels: Array, groups: Array | None = None) -> "Features":
        """The same fold with some voxels only. With `groups`, each group's mean is one feature."""
        if groups is not None:
            means = column_means(take(self.values, np.concatenate([self.train, self.test]), voxels), groups)
            train, test = np.split(np.arange(len(means)), [self.n_train])
            return replace(self, values=means, train=train, test=test, known_gram=None, known_moments=None)
        whole = len(voxels) == self.values.shape[1]
        return self if whole else replace(self, voxels=np.sort(voxels), known_gram=None, known_moments=None)

    def squared_distances(self, samples: slice = slice(None)) -> Array:
        """From some samples to every training sample."""
        if self.n_features <= _PIECE and samples.start:
            norms = np.einsum("sv,sv->s", self._factors, self._factors)
            distances = -2 * self._factors[samples] @ self._factors[: self.n_train].T
        else:
            norms, distances = self.gram.diagonal(), -2 * self.gram[samples, : self.n_train]
        distances += norms[samples, None]
        distances += norms[: self.n_train]
        return np.maximum(distances, 0, out=distances)


@kernel
def _centre_gram(gram: Array, n_train: int) -> Array:
    """In place."""
    means = np.array([row[:n_train].mean() for row in gram])
    level = means[:n_train].mean()
    for r in range(len(gram)):
        for c in range(len(gram)):
            gram[r, c] -= means[r] + means[c] - level
    return gram


@kernel
def submatrix(gram: Array, rows: Array) -> Array:
    """The inner products of some samples, in float64."""
    part = np.empty((len(rows), len(rows)))
    for r in range(len(rows)):
        row = gram[rows[r]]
        for c in range(len(rows)):
            part[r, c] = row[np.uintp(rows[c])]
    return part


def sum_of_products(piece: Callable[[slice], Array], pieces: list[slice]) -> Array:
    """The Gram matrix of a wide matrix that is given in pieces."""

    def product(columns: slice) -> Array:
        part = piece(columns)
        return part @ part.T

    return ordered_sum(product, pieces)


class Prediction(NamedTuple):
    labels: Array  # a class for each test sample
    scores: Array  # test samples x classes; higher is likelier

    @classmethod
    def highest(cls, scores: Array) -> "Prediction":
        return cls(scores.argmax(axis=1), scores - scores.mean(axis=1, keepdims=True))

    @classmethod
    def of_numbers(cls, predicted: Array) -> "Prediction":
        return cls(predicted, predicted[:, None])


@dataclass(repr=False, eq=False)
class Classifier(Method):
    continuous: ClassVar[bool] = False  # whether it predicts numbers rather than classes
    linear: ClassVar[bool] = False  # whether the scores are a linear function of the voxels

    def predict(self, features: Features) -> Prediction:
        raise NotImplementedError

    def resolved(self) -> dict[str, str]:
        """What its automatic parameters stand for, for the record."""
        return {}

    def seconds(self, n_samples: int, n_voxels: int) -> float:
        """Roughly what one fit takes on one core, for the estimate of the time left."""
        return 3e-4 + n_samples**2 * (2e-8 + 2e-11 * n_voxels)


def balanced_weights(y: Array, n_classes: int) -> Array:
    """A weight for each sample, with the same total for every class."""
    return (len(y) / (n_classes * np.maximum(np.bincount(y, minlength=n_classes), 1)))[y]
