"""Cleaning within one run. It works in place, and keeps what is needed to undo it."""

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import kernel, parallel_map
from ..data.run_fit import RunFit
from ..data.source import Cleaning
from .residuals import cache_sized_batches, remove_fit

TEMPORAL_KERNEL = np.array([0.1, 0.2, 0.4, 0.2, 0.1])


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

    parallel_map(smooth, cache_sized_batches(*run.shape))


def min_volumes(basis: Array) -> int:
    return basis.shape[1] + 2


def _solver(basis: Array, learnt: Array, n_trend: int) -> Array:
    """Regressors x learnt volumes: it gives the weights. The first `n_trend` regressors are the mean and the trend.

    Some mixtures of the others, such as a bump made of slow cosines, lie mostly in the held-out volumes. What little
    the learnt volumes show of them is noise, which a plain fit would carry into the held-out ones many times over.
    """
    if len(learnt) == len(basis) or basis.shape[1] == n_trend:
        return np.linalg.pinv(basis[learnt], rtol=1e-4)
    trend_solver = np.linalg.pinv(basis[learnt, :n_trend], rtol=1e-4)
    on_trend = trend_solver @ basis[learnt, n_trend:]
    others = basis[:, n_trend:] - basis[:, :n_trend] @ on_trend
    mixtures, sizes, recipes = np.linalg.svd(others, full_matrices=False)
    kept = sizes > 1e-4 * np.sqrt(len(basis))
    # The squared `reach` of a mixture is the share of it that lies in the learnt volumes.
    left, reach, right = np.linalg.svd(mixtures[learnt][:, kept], full_matrices=False)
    gain = np.minimum(1, 2 * reach**2)  # those that lie mostly there are fitted in full
    other_solver = (recipes[kept].T / sizes[kept]) @ (right.T * gain / np.maximum(reach, 1e-12)) @ left.T
    return np.vstack([trend_solver - on_trend @ other_solver, other_solver])


def clean_run(
    values: Array,
    rows: slice,
    basis: Array,
    labels: Array,
    cleaning: Cleaning,
    seen: Array | None = None,
    earlier: tuple[Array, RunFit] | None = None,
) -> RunFit:
    """Clean `values[rows]` in place. With `seen`, a flag for each row of `values`, learn from those rows alone.

    To clean a run again, `earlier` gives the matrix that holds it, with its fit. `values` is then only written.
    """
    run, n_voxels = values[rows], values.shape[1]
    learnt = np.arange(len(run)) if seen is None else np.flatnonzero(seen[rows])
    if len(learnt) < min_volumes(basis):
        raise InputError(
            f"A run has {len(learnt)} volumes to fit {basis.shape[1]} cleaning regressors, which is too few. "
            "If the files hold maps rather than time series, set the kind to maps (--kind maps)."
        )
    solver = _solver(basis.astype(float), learnt, 1 + cleaning.detrend).astype(np.float32, order="C")
    resting = learnt[labels[rows][learnt] == cleaning.baseline]
    if cleaning.baseline and not len(resting):
        raise InputError(f"A run has no '{cleaning.baseline}' volumes to use as its baseline.")
    weights, scale = np.empty((basis.shape[1], n_voxels), np.float32), np.ones(n_voxels, np.float32)

    def clean(voxels: slice) -> None:
        if earlier:
            # The earlier fit saw every volume. All of it is put back, since the new one may not span it.
            _put_back(earlier[0][rows], run, voxels.start, voxels.stop, basis, earlier[1].weights, earlier[1].scale)
        weights[:, voxels], squares = remove_fit(run, run, voxels.start, voxels.stop, basis, solver, learnt)
        if cleaning.baseline:
            run[:, voxels] -= (level := run[resting, voxels].mean(axis=0))
            weights[0, voxels] += level
        if cleaning.scaling == "z":
            scale[voxels] = np.sqrt(squares / len(learnt))
        elif cleaning.scaling == "percent":
            scale[voxels] = np.abs(weights[0, voxels]) / 100
        _multiply(run, voxels.start, 1 / np.where(scale[voxels] > 0, scale[voxels], np.inf))

    parallel_map(clean, cache_sized_batches(*run.shape))
    return RunFit(rows.start, rows.stop, basis, weights, scale)


@kernel
def _multiply(run: Array, low: int, factors: Array) -> None:
    for t in range(len(run)):
        x = run[t, low : low + len(factors)]
        for v in range(len(factors)):
            x[v] *= factors[v]


@kernel
def _put_back(cleaned: Array, raw: Array, low: int, high: int, basis: Array, weights: Array, scale: Array) -> None:
    size, level = scale[low:high], weights[0, low:high]
    for t in range(len(raw)):
        x, out = cleaned[t, low:high], raw[t, low:high]
        for v in range(high - low):
            out[v] = x[v] * size[v] + level[v]
        for r in range(1, len(weights)):
            share, weight = basis[t, r], weights[r, low:high]
            for v in range(high - low):
                out[v] += share * weight[v]
