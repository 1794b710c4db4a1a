"""Cleaning within one run. It works in place, and keeps what is needed to undo it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import spread, voxel_spans
from .source import Cleaning

TEMPORAL_KERNEL = np.array([0.1, 0.2, 0.4, 0.2, 0.1])
_CACHED_CELLS = 250_000  # the steps below pass over a piece several times, so it should stay in the cache


@dataclass(frozen=True, eq=False)
class RunFit:
    """raw = cleaned x scale + basis @ weights, for the rows of one run."""

    start: int
    stop: int
    basis: Array  # volumes x regressors; the first is constant
    weights: Array  # regressors x voxels
    scale: Array

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    def in_units(self, cleaned: Array, voxels: Array | slice, units: str) -> Array:
        change = cleaned * self.scale[voxels]
        if units == "raw":
            return change + self.basis @ self.weights[:, voxels]
        size = np.abs(self.weights[0, voxels]) / 100 if units == "percent" else change.std(axis=0)
        return change / np.where(size > 0, size, np.inf)


def nuisance_basis(n_volumes: int, tr: float | None, cleaning: Cleaning, confounds: Array | None = None) -> Array:
    """What cleaning removes: the mean, and whichever of the linear drift, slow cosines and confounds are asked for."""
    phase = (np.arange(n_volumes)[:, None] + 0.5) / n_volumes
    n_cosines = int(2 * n_volumes * tr / cleaning.high_pass) if cleaning.high_pass and tr else 0
    columns = [phase[:, : int(cleaning.detrend)], np.cos(np.pi * phase * np.arange(1, n_cosines + 1))]
    if confounds is not None:
        columns.append(
            ndimage.convolve1d(confounds, TEMPORAL_KERNEL, axis=0, mode="nearest")
            if cleaning.temporal_kernel
            else confounds
        )
    varying = np.hstack(columns)
    varying = varying[:, np.ptp(varying, axis=0) > 0]
    return np.column_stack([np.ones(n_volumes), (varying - varying.mean(axis=0)) / varying.std(axis=0)]).astype(
        np.float32
    )


def smooth_in_time(run: Array) -> None:
    def smooth(voxels: slice) -> None:
        run[:, voxels] = ndimage.convolve1d(run[:, voxels], TEMPORAL_KERNEL, axis=0, mode="nearest")

    spread(smooth, voxel_spans(len(run), run.shape[1], cells=_CACHED_CELLS))


def clean_run(
    values: Array, rows: slice, basis: Array, labels: Array, cleaning: Cleaning, seen: Array | None = None
) -> RunFit:
    """Clean `values[rows]` in place. With `seen`, a flag for each row of `values`, learn from those rows alone."""
    run = values[rows]
    fitted = slice(None) if seen is None else np.flatnonzero(seen[rows])
    if len(basis[fitted]) < basis.shape[1] + 2:
        raise InputError(
            f"A run has {len(basis[fitted])} volumes to fit {basis.shape[1]} cleaning regressors, which is too few. "
            "If the files hold maps rather than time series, set the kind to maps (--kind maps)."
        )
    solver = np.linalg.pinv(basis[fitted].astype(float), rtol=1e-4).astype(np.float32)
    resting = labels[rows][fitted] == cleaning.baseline
    if cleaning.baseline and not resting.any():
        raise InputError(f"A run has no '{cleaning.baseline}' volumes to use as its baseline.")
    weights = np.empty((basis.shape[1], run.shape[1]), np.float32)
    scale = np.ones(run.shape[1], np.float32)

    def clean(voxels: slice) -> None:
        # Taking one volume away first is exact, and keeps float32 sums small.
        origin = run[fitted, voxels][0].copy()
        piece = run[:, voxels] - origin
        found = solver @ piece[fitted]
        piece -= basis @ found
        found[0] += origin
        if cleaning.scaling == "z":
            learnt = piece[fitted]
            scale[voxels] = np.sqrt(np.einsum("tv,tv->v", learnt, learnt) / len(learnt))
        if cleaning.baseline:
            level = piece[fitted][resting].mean(axis=0)
            piece -= level
            found[0] += level
        if cleaning.scaling == "percent":
            scale[voxels] = np.abs(found[0]) / 100
        weights[:, voxels] = found
        np.divide(piece, np.where(scale[voxels] > 0, scale[voxels], np.inf), out=run[:, voxels])

    spread(clean, voxel_spans(len(run), run.shape[1], cells=_CACHED_CELLS))
    return RunFit(rows.start, rows.stop, basis, weights, scale)
