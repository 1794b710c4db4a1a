"""Removing the effects of covariates, as the training samples alone show them."""

import numpy as np

from ..core.arrays import Array
from ..core.parallel import parallel_map
from ..data.covariates import Covariates
from .residuals import cache_sized_batches, remove_fit


def remove_covariates(values: Array, covariates: Covariates, train: Array, out: Array) -> None:
    """Fill `out` with `values` less the covariates' effects, as fitted on the rows `train`. Each voxel's mean stays."""
    matrix = covariates.matrix
    centred = matrix - matrix[train].mean(axis=0)
    centred /= np.where(np.ptp(centred[train], axis=0) > 0, centred[train].std(axis=0), np.inf)
    basis = np.column_stack([np.ones(len(values)), centred])
    solver = np.linalg.pinv(basis[train], rtol=1e-8).astype(np.float32, order="C")
    basis, mean = basis.astype(np.float32), np.empty(values.shape[1], np.float32)

    def remove(voxels: slice) -> None:
        weights, _ = remove_fit(values, out, voxels.start, voxels.stop, basis, solver, train)
        mean[voxels] = weights[0]

    parallel_map(remove, cache_sized_batches(*values.shape))
    for level in covariates.levels.T:
        _equalise_variance(out, level, train)
    out += mean


def _shrunk(ratios: Array, dof: int) -> Array:
    """ComBat's estimate of one level's variances: the posterior mean under an inverse gamma prior fitted to all voxels.

    The prior's width is what is left of the ratios' after their sampling error.
    """
    mean = ratios.mean(dtype=float)
    width = np.mean(ratios.astype(float) ** 2) / (1 + 2 / dof) - mean**2
    prior_dof = 2 * (mean**2 / max(width, 1e-6 * mean**2, 1e-30) + 1)
    return (prior_dof * mean + dof * ratios) / (prior_dof + dof)


def _equalise_variance(residuals: Array, level: Array, train: Array) -> None:
    """Give every level of a covariate the pooled variance, in place. One with under three training rows is left."""
    counts = np.bincount(level[train], minlength=level.max() + 1)
    fitted = np.flatnonzero(counts >= 3)
    if len(fitted) < 2:
        return
    in_train = np.isin(np.arange(len(level)), train)
    members = ((level == fitted[:, None]) & in_train).astype(np.float32)
    batches, dof = cache_sized_batches(*residuals.shape), counts[fitted] - 1
    squares = np.hstack(parallel_map(lambda voxels: members @ residuals[:, voxels] ** 2, batches))
    pooled = squares.sum(axis=0) / dof.sum()
    varies = pooled > 0
    if not varies.any():
        return
    factors = np.ones((len(counts), residuals.shape[1]), np.float32)
    for each, own_squares, own_dof in zip(fitted, squares, dof, strict=True):
        ratios = _shrunk(own_squares[varies] / own_dof / pooled[varies], own_dof)
        factors[each, varies] = 1 / np.sqrt(np.maximum(ratios, 1e-12))
    # The error of a level's mean shrinks its training residuals and swells the others, the more so the smaller it is.
    leverage = np.where(counts >= 3, 1 / np.maximum(counts, 1), 0)[level]
    row_factors = (1 / np.sqrt(np.where(in_train, 1 - leverage, 1 + leverage))).astype(np.float32)

    def scale(voxels: slice) -> None:
        residuals[:, voxels] *= factors[level, voxels] * row_factors[:, None]

    parallel_map(scale, batches)
