"""The searchlight: each voxel's score is the cross-validated accuracy of the sphere around it."""

import itertools
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from ..classifiers.base import Features, submatrix
from ..classifiers.smo import TOLERANCE, improve
from ..classifiers.svm import vote
from ..core import progress
from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import batch_slices, kernel, parallel_map
from ..core.parameters import about
from ..data.splits import Fold, assign_folds, make_folds, split_unit
from ..preprocessing.training import Training
from ..space.grid import Grid
from .base import Selector

_SAMPLES_AT_A_TIME = 32
_MOST_IN_A_SPHERE = 1000
_MAX_STEPS = 100_000


def sphere_members(grid: Grid, radius: float) -> Array:
    """Voxels x places in a sphere: the columns within `radius` mm, and -1 for places outside the mask."""
    reach = (radius / grid.voxel_size + 1e-6).astype(int)
    steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    steps = steps[np.linalg.norm(steps @ grid.affine[:3, :3].T, axis=1) <= radius + 1e-6]
    padded = np.pad(grid.columns, np.column_stack([reach, reach]), constant_values=-1)
    strides = np.array([padded.shape[1] * padded.shape[2], padded.shape[2], 1], np.int32)
    return padded.ravel()[((grid.ijk + reach) @ strides).astype(np.int32)[:, None] + (steps @ strides).astype(np.int32)]


@kernel
def _log_likelihoods(values: Array, rows: Array, mean: Array, variance: Array, out: Array) -> None:
    """Voxels x (class, sample), for a few samples."""
    x = np.zeros(_SAMPLES_AT_A_TIME)
    for v in range(values.shape[1]):
        for t in range(len(rows)):
            x[t] = values[np.uintp(rows[t]), v]
        for c in range(len(mean)):
            centre, precision, offset = mean[c, v], 1 / variance[c, v], np.log(variance[c, v])
            for t in range(_SAMPLES_AT_A_TIME):
                out[v, c * _SAMPLES_AT_A_TIME + t] = -((x[t] - centre) ** 2) * precision - offset


@kernel
def _add_bayes_hits(logs: Array, members: Array, truth: Array, worth: Array, scores: Array) -> None:
    """Naive Bayes adds its voxels' log-likelihoods, so a sphere costs one sum and no fit. `logs[-1]` is 0."""
    total = np.empty(logs.shape[1], np.float32)
    for centre in range(len(members)):
        for i in range(len(total)):
            total[i] = 0
        sphere = members[centre]
        for m in range(0, len(sphere), 4):  # Four at a time, so that the sums are stored less often.
            a, b, c, d = sphere[m], sphere[m + 1], sphere[m + 2], sphere[m + 3]
            for i in range(len(total)):
                total[i] += (logs[a, i] + logs[b, i]) + (logs[c, i] + logs[d, i])
        for t in range(len(truth)):
            own, beaten = total[truth[t] * _SAMPLES_AT_A_TIME + t], 0
            for i in range(t, len(total), _SAMPLES_AT_A_TIME):
                beaten += total[i] >= own
            scores[centre] += worth[t] * (beaten == 1)


@kernel
def _svm_scores(voxels: Array, members: Array, y: Array, worth: Array, tested: Array, bounds: Array) -> Array:
    """`bounds` is folds x pairs x samples: each sample's signed limit, 0 if that machine does not learn from it."""
    n_folds, n_pairs, n = bounds.shape
    scores, margins = np.zeros(len(members)), np.empty((n, n_pairs))
    for centre in range(len(members)):
        sphere = voxels[members[centre][members[centre] >= 0]].astype(np.float64)
        gram = sphere.T @ sphere
        for pair in range(n_pairs):
            for fold in range(n_folds):
                rows = np.flatnonzero(bounds[fold, pair])
                bound, beta, part = bounds[fold, pair][rows], np.zeros(len(rows)), submatrix(gram, rows)
                _, bias = improve(
                    part, np.minimum(bound, 0), np.maximum(bound, 0), beta, np.sign(bound), 10 * TOLERANCE, _MAX_STEPS
                )
                for t in np.flatnonzero(tested[fold]):
                    margins[t, pair] = bias
                    for i in range(len(rows)):
                        margins[t, pair] += beta[i] * gram[t, np.uintp(rows[i])]
        scores[centre] = np.sum(worth * (vote(margins, y.max() + 1)[0] == y))
    return scores


def _inner_folds(training: Training) -> list[Fold]:
    design = training.design
    if design.series or split_unit(design) != "block":
        try:
            return make_folds(design)
        except InputError as error:
            raise InputError(
                f"The searchlight cross-validates inside each training fold, and one is too small: {error}"
            ) from None
    fold = assign_folds(design, design.block, n_folds := min(5, np.bincount(training.y).min()), 0)
    return [Fold("", fold != number, training.rows[fold[training.rows] == number]) for number in range(n_folds)]


@dataclass(repr=False, eq=False)
class Searchlight(Selector):
    """Voxels whose surrounding sphere classifies best, cross-validated within the training data."""

    name = "searchlight"
    title = "Searchlight"
    slow = needs_grid = True
    fixed_defaults = ("radius",)

    radius: Annotated[float | None, about("The sphere's radius in mm; by default two voxels.", gt=0, le=60)] = None
    classifier: Annotated[Literal["gnb", "svm"], about("Naive Bayes, or the far slower linear SVM.")] = "gnb"

    def _radius(self, grid: Grid) -> float:
        return self.radius or 2 * float(np.median(grid.voxel_size))

    def resolved(self, training: Training) -> dict[str, float]:
        assert training.grid
        return {"radius": self._radius(training.grid)}

    def check(self, training: Training) -> list[str]:
        if training.grid is None:
            raise InputError("A searchlight needs to know where the voxels are: pass grid= to fit.")
        if (size := 4.2 * self._radius(training.grid) ** 3 / np.prod(training.grid.voxel_size)) > _MOST_IN_A_SPHERE:
            raise InputError(f"That radius makes spheres of {size:,.0f} voxels; the limit is {_MOST_IN_A_SPHERE:,}.")
        if np.bincount(training.y).min() < 2:
            raise InputError("A searchlight needs at least two samples of every class.")
        return []

    def seconds(self, training: Training) -> float:
        n, n_classes = len(training.rows), training.design.n_classes
        return training.n_voxels * (4e-9 * n * n_classes if self.classifier == "gnb" else 5e-8 * n * n)

    def _bayes(self, training: Training, folds: list[Fold], members: Array, worth: Array) -> Array:
        members = np.pad(members, [(0, 0), (0, -members.shape[1] % 4)], constant_values=-1)

        def one_fold(fold: Fold) -> Array:
            classes, scores = training.within(fold.train_mask).class_moments, np.zeros(training.n_voxels)
            variance = classes.variance * ((classes.count - 1) / classes.count)[:, None]
            variance += 1e-9 * (variance.max() or 1)
            logs = np.zeros((training.n_voxels + 1, len(variance) * _SAMPLES_AT_A_TIME), np.float32)
            for rows in (fold.test[part] for part in batch_slices(len(fold.test), _SAMPLES_AT_A_TIME)):
                progress.checkpoint()
                _log_likelihoods(training.values, rows, classes.mean, variance, logs)
                _add_bayes_hits(logs, members, training.design.codes[rows], worth[rows], scores)
            return scores

        return np.sum(parallel_map(one_fold, folds, ""), axis=0)

    def _svm(self, training: Training, folds: list[Fold], members: Array, worth: Array) -> Array:
        rows, y, n_classes = training.rows, training.y, training.design.n_classes
        voxels = np.ascontiguousarray(
            Features(training.values, rows, rows[:0], y, n_classes, standardise=True).matrix.T
        )
        seen, tested = (
            np.array([fold.train_mask[rows] for fold in folds]),
            np.array([np.isin(rows, fold.test) for fold in folds]),
        )
        limits = np.array([own * own.sum() / (n_classes * np.bincount(y[own]))[y] for own in seen])
        signs = np.array([1.0 * (y == a) - (y == b) for a, b in itertools.combinations(range(n_classes), 2)])
        bounds, batch = limits[:, None] * signs, max(1, 2_000_000 // len(rows) ** 2)
        return np.concatenate(
            parallel_map(
                lambda part: _svm_scores(voxels, members[part], y, worth[rows], tested, bounds),
                batch_slices(len(members), batch),
                "",
            )
        )

    def statistics(self, training: Training) -> Array:
        assert training.grid
        folds, codes = _inner_folds(training), training.design.codes
        tested, worth = np.concatenate([fold.test for fold in folds]), np.zeros(len(codes))
        worth[tested] = 1 / (training.design.n_classes * np.bincount(codes[tested]))[codes[tested]]
        score = self._bayes if self.classifier == "gnb" else self._svm
        return score(training, folds, sphere_members(training.grid, self._radius(training.grid)), worth).round(12)
