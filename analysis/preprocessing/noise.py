"""Samples that are noisier in one class than in another. A classifier could tell them apart by that alone."""

from dataclasses import replace

import numpy as np
from scipy import special

from ..core.arrays import Array
from ..core.parallel import parallel_map
from ..data.design import UNUSED, Design
from ..data.groups import rank_within
from .residuals import cache_sized_batches

_TOLERANCE = 1.05  # of the ratio between two classes' variances
_N_VOXELS = 2000  # enough to measure a map's noise


def with_equal_blocks(design: Design) -> Design:
    """The design without the ends of the longer classes' blocks, so that all block means are equally noisy.

    Each class keeps the same distribution of lengths: at each quantile, the shortest that any class has.
    """
    rows = design.class_rows
    _, first, block, length = np.unique(design.block[rows], return_index=True, return_inverse=True, return_counts=True)
    label = design.codes[rows[first]]
    by_class = [np.flatnonzero(label == code) for code in np.unique(label)]
    variance = [np.mean(1 / length[own]) for own in by_class]
    if max(variance) <= _TOLERANCE * min(variance):
        return design
    kept = length.copy()
    for own in by_class:
        own = own[np.argsort(length[own], kind="stable")]
        quantiles = (np.arange(len(own)) + 0.5) / len(own)
        kept[own] = np.min([np.quantile(length[other], quantiles, method="inverted_cdf") for other in by_class], axis=0)
    codes = design.codes.copy()
    codes[rows[rank_within(block) >= kept[block]]] = UNUSED
    return replace(design, codes=codes)


def _noise_variance(values: Array, rows: Array, y: Array) -> Array:
    """For each of these maps, its mean squared distance from its class's mean, in units of each voxel's SD."""
    maps = values[rows, :: max(1, values.shape[1] // _N_VOXELS)].astype(float)
    for code in np.unique(y):
        own = y == code
        maps[own] = (maps[own] - maps[own].mean(axis=0)) / np.sqrt(max(1 - 1 / own.sum(), 0.5))
    variance = np.mean(maps**2, axis=0)
    return np.mean(maps**2 / np.where(variance > 0, variance, np.inf), axis=1) + 1e-12


def noise_ratio(values: Array, design: Design) -> float:
    """The noisiest class's SD over the quietest's, or 1 if their maps do not clearly differ in that."""
    y = design.codes[design.class_rows]
    counts = np.bincount(y)
    if len(counts) < 2 or counts.min() < 2:
        return 1.0
    log_variance = np.log(_noise_variance(values, design.class_rows, y))
    means = np.bincount(y, log_variance) / counts
    between_dof, within_dof = len(counts) - 1, len(y) - len(counts)
    between = counts @ (means - log_variance.mean()) ** 2 / between_dof
    within = np.sum((log_variance - means[y]) ** 2) / within_dof
    p = special.fdtrc(between_dof, within_dof, between / max(within, 1e-30))
    ratio = float(np.exp(np.ptp(means) / 2))
    if (p < 0.001 and ratio**2 > _TOLERANCE) or (p < 0.05 and ratio > 1.1):
        return ratio
    return 1.0


def equalise_noise(values: Array, train: Array, y: Array, scaled: Array, out: Array) -> None:
    """Fill `out` with the maps, with the rows `scaled` all moved to one distance from the training maps' mean.

    A map keeps its direction from that mean, which is where the classes differ. To scale about zero instead would
    turn a response that they share into a difference. `y` holds the classes of the rows `train`.
    """
    class_variance = np.bincount(y, _noise_variance(values, train, y)) / np.maximum(np.bincount(y), 1)
    # Weighted so, the error of the mean is unrelated to that of the difference between the classes.
    weights = 1 / class_variance[y]
    weights /= weights.sum()
    mean, batches = np.empty(values.shape[1], np.float32), cache_sized_batches(*values.shape)

    def squared_distances(voxels: slice) -> Array:
        mean[voxels] = weights @ values[train, voxels]
        squares = (values[:, voxels] - mean[voxels]) ** 2
        variance = squares[train].mean(axis=0)
        return squares @ (1 / np.where(variance > 0, variance, np.inf))

    distance = np.sqrt(np.sum(parallel_map(squared_distances, batches), axis=0))
    factors = np.ones((len(values), 1), np.float32)
    factors[scaled, 0] = distance[train].mean() / np.where(distance[scaled] > 0, distance[scaled], np.inf)

    def scale(voxels: slice) -> None:
        out[:, voxels] = mean[voxels] + factors * (values[:, voxels] - mean[voxels])

    parallel_map(scale, batches)
