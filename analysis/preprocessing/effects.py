"""A training set as effects and noise: the classes' means or a score's slope, and the residuals about them."""

from dataclasses import dataclass

import numpy as np
from propcache import cached_property
from scipy import linalg

from ..core.arrays import Array
from ..core.parallel import batch_slices, kernel, parallel_map
from ..data.groups import rank_within
from ..space.neighbours import smooth_maps
from .sample_scale import SampleScale, sample_sizes
from .training import Training, gather

_MAX_ROWS, _MAX_REST_ROWS = 600, 300  # More samples are averaged with their neighbours, to bound the time.
_COMPONENT_VOXELS = 2048  # enough to find the components of the noise
_MAX_COMPONENTS = 24
_PRIOR_DOF = 4  # how far each voxel's variance is drawn towards the mean of all
_MAX_DROPPED = 0.05
_PIECE_CELLS = 200_000  # what fits the cache


@kernel
def _sum_rows(values: Array, low: int, high: int, rows: Array, weight: Array, group: Array, n_groups: int) -> Array:
    sums = np.zeros((n_groups, high - low), np.float32)
    for r in range(len(rows)):
        sample, total, share = values[rows[r], low:high], sums[group[r]], weight[r]
        for v in range(high - low):
            total[v] += share * sample[v]
    return sums


@kernel
def _subtract_means(piece: Array, group: Array, count: Array) -> Array:
    """In place. Returns the groups' means, in which each row counts `count` times."""
    totals = np.bincount(group, count)
    means = np.zeros((len(totals), piece.shape[1]), np.float32)
    for r in range(len(piece)):
        row, mean, share = piece[r], means[group[r]], np.float32(count[r] / totals[group[r]])
        for v in range(len(row)):
            mean[v] += share * row[v]
    for r in range(len(piece)):
        row, mean = piece[r], means[group[r]]
        for v in range(len(row)):
            row[v] -= mean[v]
    return means


@kernel
def _squares(rows: Array) -> Array:
    squares = np.zeros(rows.shape[1], np.float32)
    for r in range(len(rows)):
        row = rows[r]
        for v in range(len(row)):
            squares[v] += row[v] * row[v]
    return squares


def _merged(training: Training, rows: Array, max_rows: int) -> Array:
    """For each of the rows, its merged row. Only neighbours of one class in one run are merged."""
    design = training.design
    if training.continuous:
        return np.arange(len(rows))
    cell = design.run[rows] * (design.n_classes + 1) + design.codes[rows]
    length = max(1, -(-len(rows) // max_rows))
    return np.unique(cell * len(rows) + rank_within(cell) // length, return_inverse=True)[1]


def _without_rare_outliers(training: Training, far_off: Array) -> Array:
    """The classes' rows. A few that are far off may be artefacts, and go; many, as of a site, are only rescaled."""
    kept = training.rows[~far_off]
    has_every_class = len(np.unique(training.design.codes[kept])) == training.design.n_classes
    if far_off.mean() <= _MAX_DROPPED and has_every_class:
        return kept
    return training.rows


class Rows:
    """The training samples in units of their usual size, as merged rows: first the classes', then rest's."""

    def __init__(self, training: Training) -> None:
        design, sizes = training.design, sample_sizes(training.values, training.rows)
        self.scale = SampleScale.fit(sizes, design.codes[training.rows])
        class_rows = _without_rare_outliers(training, self.scale.factors(sizes) != 1)
        # A series' rest shows the same noise as its classes. A map of rest may be anything.
        rest_rows = np.flatnonzero((design.codes == design.n_classes) & design.series)
        self.samples = np.concatenate([class_rows, rest_rows])
        merged = _merged(training, class_rows, _MAX_ROWS)
        self.n_class_rows = int(merged.max()) + 1
        self._merged = np.concatenate([merged, self.n_class_rows + _merged(training, rest_rows, _MAX_REST_ROWS)])
        _, first, self.count = np.unique(self._merged, return_index=True, return_counts=True)
        self.code = design.codes[self.samples[first]]
        self.subject = np.unique(design.subject[self.samples[first[: self.n_class_rows]]], return_inverse=True)[1]
        self.target = None
        if training.continuous:
            y = design.truth[class_rows]
            self.target = ((y - y.mean()) / (y.std() or 1)).astype(np.float32)
        self._values, self._n_classes = training.values, design.n_classes
        sizes = np.concatenate([sizes[np.isin(training.rows, class_rows)], sample_sizes(training.values, rest_rows)])
        self._weight = (self.scale.factors(sizes) / self.scale.usual / self.count[self._merged]).astype(np.float32)

    @cached_property
    def paired(self) -> bool:
        """Whether there are several subjects, and most of them have several classes."""
        cells = np.unique(self.subject * self._n_classes + self.code[: self.n_class_rows])
        n_classes = np.bincount(cells // self._n_classes)
        return bool(len(n_classes) > 2 and np.mean(n_classes > 1) >= 0.75)

    def split(self, voxels: slice | Array) -> tuple[Array, Array, Array]:
        """At some voxels: the training mean, the effects about it, and each row's residuals."""
        if isinstance(voxels, slice):
            values, low, high, rows = self._values, voxels.start, voxels.stop, self.samples
        else:
            values, low, high = gather(self._values, self.samples, voxels), 0, len(voxels)
            rows = np.arange(len(self.samples))
        residuals = _sum_rows(values, low, high, rows, self._weight, self._merged, len(self.count))
        means = _subtract_means(residuals, self.code, self.count)[: self._n_classes]
        shares = np.bincount(self.code, self.count)[: self._n_classes]
        mean = (shares / shares.sum()).astype(np.float32) @ means
        effects = means - mean
        if self.target is not None:
            effects = self.target[None] @ residuals[: self.n_class_rows] / len(self.target)
            residuals[: self.n_class_rows] -= self.target[:, None] * effects
        if self.count.max() > 1:
            residuals *= np.sqrt(self.count, dtype=np.float32)[:, None]
        return mean, effects, residuals

    def errors(self, residuals: Array) -> Array:
        """The part of the residuals that makes the effects uncertain. What a paired subject's maps share does not."""
        errors = residuals[: self.n_class_rows]
        if self.paired:
            _subtract_means(errors, self.subject, np.ones_like(self.subject))
        return errors


def _shrunk_sd(squares: Array, dof: int) -> Array:
    """Each voxel's SD. With no residual to go by, every voxel has the same."""
    typical = np.median(squares[:: max(1, len(squares) // 4096)]) or squares.mean()
    if dof < 1 or typical == 0:
        return np.ones_like(squares)
    return np.sqrt((squares + _PRIOR_DOF * typical / dof) / (dof + _PRIOR_DOF))


@dataclass(frozen=True, eq=False)
class Effects:
    """What each voxel shows of the labels. All is in units of the samples' usual size."""

    rows: Rows
    mean: Array
    sd: Array  # within the classes
    effects: Array  # classes x voxels: their means less `mean`, in SDs. For a score, one row of slopes
    denoised: Array  # the same, less the noise that voxels share, over the SD of the noise that is left

    @classmethod
    def of(cls, training: Training) -> "Effects":
        """They are computed once for a training set, whoever asks."""
        return training.shared("effects", lambda: _fit(training))


def _noise_components(rows: Rows, n_voxels: int, dof: int) -> tuple[Array, float]:
    """Components x rows: the noise that many voxels share. Also the share of its variance that any component has."""
    _, _, residuals = rows.split(np.arange(0, n_voxels, max(1, n_voxels // _COMPONENT_VOXELS)))
    sd = _shrunk_sd(_squares(residuals[: rows.n_class_rows]), dof)
    errors = rows.errors(residuals) / sd
    if rows.paired:
        dof -= rows.subject.max()
    gram, n = errors @ errors.T, len(errors)
    even_share = 1 / max(1, min(dof, errors.shape[1]))
    variances, components = linalg.eigh(gram, subset_by_index=(max(0, n - _MAX_COMPONENTS), n - 1), check_finite=False)
    return np.ascontiguousarray(components[:, variances > 1.001 * even_share * gram.trace()].T), even_share


def _fit(training: Training) -> Effects:
    rows = Rows(training)
    dof = rows.n_class_rows - training.design.n_classes - training.continuous
    components, even_share = _noise_components(rows, training.n_voxels, dof)

    def of_piece(voxels: slice) -> tuple[Array, ...]:
        mean, effects, residuals = rows.split(voxels)
        squares = _squares(residuals[: rows.n_class_rows])
        errors = rows.errors(residuals)
        return mean, effects, squares, _squares(errors) if rows.paired else squares, components @ errors

    pieces = batch_slices(training.n_voxels, max(256, _PIECE_CELLS // len(rows.count)))
    mean, effects, squares, error_squares, loadings = map(np.hstack, zip(*parallel_map(of_piece, pieces), strict=True))
    sd = _shrunk_sd(squares, dof)
    effects /= sd
    loadings /= sd
    error_squares = error_squares / sd**2
    # Each component's map is taken out of the effects, as far as its variance exceeds an even share of the noise.
    variances, rotation = np.linalg.eigh(loadings @ loadings.T)
    loadings, variances = rotation.T @ loadings, np.maximum(variances, 1e-30)
    left = np.minimum(1, even_share * error_squares.sum() / variances)
    denoised = effects - (effects @ loadings.T * ((1 - left) / variances)) @ loadings
    error_squares = np.maximum(error_squares - (1 - left**2) @ loadings**2, 0)
    return Effects(rows, mean, sd, effects, denoised / _shrunk_sd(error_squares, dof))


def denoised_scores(training: Training) -> Array:
    """Each voxel's squared denoised effect, with what its neighbours lend it."""
    effects = Effects.of(training).denoised
    scores = _squares(effects)
    if training.grid is None:
        return scores
    # Neighbours count whatever their preference, and more so if they have the same one.
    scores = scores + 2 * smooth_maps(scores[None], training.grid, passes=2)[0]
    if len(effects) == 2:
        effects = effects[:1]  # The other is its mirror image.
    agreeing = _squares(smooth_maps(effects, training.grid))
    return scores + 0.5 * agreeing * (scores.std() / (agreeing.std() or 1))
