"""Sieve's evidence: each voxel's task difference and activity as z-scores, which are standard normal for noise."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, ndimage, special

from ..core.arrays import Array
from ..data.design import Design
from ..data.splits import split_unit
from ..preprocessing.averaging import row_means
from ..preprocessing.training import Training
from ..space.grid import Grid

_NOISE_MAPS = 16  # enough to measure the noise's smoothness
_LEAST_UNITS = 3


@dataclass
class Evidence:
    difference: Array  # (classes - 1) x voxels
    activity: Array | None  # 1 x voxels; independent of the difference, if there is no signal
    noise: Array  # a few maps of standardised residuals


def _units(design: Design, rows: Array) -> Array:
    """What is independent: a subject's mean of a condition, else a block's, else the sample itself."""
    for unit in [design.subject * (design.n_classes + 1) + design.codes] * (split_unit(design) == "subject") + [
        design.block
    ]:
        _, first, number = np.unique(unit[rows], return_index=True, return_inverse=True)
        if np.bincount(design.codes[rows[first]]).min() >= _LEAST_UNITS:
            return number
    return np.arange(len(rows))


def _shrunk(variance: Array, dof: float, guide: Array) -> tuple[Array, float]:
    """Variances drawn towards a common multiple of `guide`, as far as their spread allows (Smyth 2004)."""
    if not (variance > 0).any():
        return variance, dof
    logs = np.log((variance / guide)[variance > 0]) - special.digamma(dof / 2) + np.log(dof / 2)
    halves = np.geomspace(1e4, 0.05, 200)
    half = np.interp(logs.var() - special.polygamma(1, dof / 2), special.polygamma(1, halves), halves)
    prior = guide * np.exp(logs.mean() + special.digamma(half) - np.log(half))
    return (2 * half * prior + dof * variance) / (2 * half + dof), 2 * half + dof


def _normal(t: Array, dof: float) -> Array:
    """From Student's law to the normal one (Bartlett), and narrowed if the bulk of the voxels is still too wide."""
    size = np.maximum((t**2).sum(axis=0), 1e-12)
    squared = (dof + len(t) / 2 - 1) * np.log1p(size / dof)
    excess = np.quantile(squared, 0.4) / special.chdtri(len(t), 0.6)
    return t * np.sqrt(squared / size / max(1.0, excess - 8 / np.sqrt(len(size))))


def evidence_of(training: Training) -> Evidence:
    design, rows, classes = training.design, training.rows, training.class_moments
    unit, n_classes = _units(design, rows), design.n_classes
    first = rows[np.unique(unit, return_index=True)[1]]
    code, subject = design.codes[first], np.unique(design.subject[first], return_inverse=True)[1]
    by_subject = subject.max() > 0
    weight = np.ones(len(first)) if by_subject else np.bincount(unit).astype(float)
    totals, pooled = np.bincount(code, weight), (classes.count - 1) @ classes.variance / max(len(rows) - n_classes, 1)
    level = classes.count @ classes.mean / len(rows)
    dof: float
    if len(first) == len(rows) and not by_subject:
        contrasts = linalg.null_space(np.sqrt(totals)[None]).T * np.sqrt(totals) @ classes.mean
        variance, dof, guide = pooled, len(rows) - n_classes, np.ones_like(pooled)
        some = rows[:: max(1, len(rows) // _NOISE_MAPS)]
        residuals = training.values[some] - classes.mean[design.codes[some]]
    else:
        # A weighted linear model of the units' means. Where subjects have several classes, each has its own level.
        root, paired = np.sqrt(weight)[:, None], by_subject and len(first) > 1.5 * (subject.max() + 1)
        nuisance = linalg.orth(root * (np.eye(subject.max() + 1)[subject] if paired else 1))
        effects = root * np.eye(n_classes)[code]
        basis = np.linalg.svd(effects - nuisance @ (nuisance.T @ effects), full_matrices=False)[0][:, : n_classes - 1]
        means = row_means(training.values, rows, unit, len(first)) - level.astype(np.float32)
        means *= root.astype(np.float32)
        model = np.hstack([basis, nuisance]).astype(np.float32)
        fitted, dof = model.T @ means, max(len(first) - model.shape[1], 1)
        means -= model @ fitted
        contrasts, variance = fitted[: n_classes - 1], np.einsum("uv,uv->v", means, means).astype(float) / dof
        residuals, guide = means[:: max(1, len(means) // _NOISE_MAPS)], np.ones_like(pooled) if by_subject else pooled
    variance, dof = _shrunk(variance, max(dof, 1), np.maximum(guide, 1e-30))
    deviation = np.sqrt(np.maximum(variance, 1e-30))

    activity = None
    if training.has_rest or not design.series:  # Without rest, maps may be contrasts against a baseline.
        rest, n_rest = (training.moments.mean[-1], training.moments.count[-1]) if training.has_rest else (0, np.inf)
        activity = (level - rest) / deviation / np.sqrt(1 / weight.sum() + len(rows) / weight.sum() / n_rest)
        activity = _normal((activity - np.median(activity))[None], dof)
    return Evidence(_normal(contrasts / deviation, dof), activity, residuals / deviation)


class Surroundings:
    """What a voxel's neighbours add to its own z-score: their mean, less the noise that they share with it."""

    def __init__(self, grid: Grid, noise: Array, reach: int) -> None:
        self._grid, self._reach = grid, reach
        self._others = np.rint(self._sum(np.ones(grid.n_voxels)))
        around = np.array([self._mean(each) for each in noise])
        # Voxels at the mask's edge have fewer neighbours, and so a noisier mean.
        like = np.unique(np.rint(3 * np.log1p(self._others)), return_inverse=True)[1]
        own, shared, theirs = (
            np.bincount(like, (a * b).sum(axis=0)) for a, b in ((noise, noise), (noise, around), (around, around))
        )
        own = np.maximum(own, 1e-30)
        self._shared = (shared / own)[like]
        self._left = np.sqrt(np.maximum(theirs / own - (shared / own) ** 2, 1e-4))[like]
        self.shared, self.left = float(np.median(self._shared)), float(np.median(self._left))
        self.noise_voxels = 1 + float(np.median(self._others)) * self.shared**2  # roughly how many rise together

    def _sum(self, values: Array) -> Array:
        side = 2 * self._reach + 1
        return (
            self._grid.values(ndimage.uniform_filter(self._grid.volume(values), side, mode="constant")) * side**3
            - values
        )

    def _mean(self, values: Array) -> Array:
        return self._sum(values) / np.maximum(self._others, 1)

    def surplus(self, z: Array) -> Array:
        """Standard normal for noise, and independent of the voxel's own z-score."""
        return np.array([(self._mean(row) - self._shared * row) / self._left for row in z])
