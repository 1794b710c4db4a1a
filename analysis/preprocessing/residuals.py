"""Taking a fitted linear model away from some voxels, for cleaning and for covariates."""

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel, voxel_batches


def cache_sized_batches(n_rows: int, n_voxels: int) -> list[slice]:
    """`remove_fit` passes over its voxels twice, so they should stay in the cache."""
    return voxel_batches(n_rows, n_voxels, cells=400_000)


@kernel
def remove_fit(
    values: Array, out: Array, low: int, high: int, basis: Array, solver: Array, train: Array
) -> tuple[Array, Array]:
    """Fit the rows `train`, and write every row's residual to `out`, which may be `values`.

    The first regressor is constant. Returns the regressors' weights, and the training residuals' sum of squares.
    """
    width = high - low
    # Taking one row away first is exact, and keeps float32 sums small.
    origin = values[train[0], low:high].copy()
    weights, squares = np.zeros((basis.shape[1], width), np.float32), np.zeros(width, np.float32)
    for t in range(len(train)):
        x = values[train[t], low:high]
        for r in range(len(weights)):
            share, total = solver[r, t], weights[r]
            for v in range(width):
                total[v] += share * (x[v] - origin[v])
    counted, fitted = np.zeros(len(values), np.float32), np.empty(width, np.float32)
    for t in train:
        counted[t] = 1
    for t in range(len(values)):
        x, residual, count = values[t, low:high], out[t, low:high], counted[t]
        for v in range(width):
            fitted[v] = x[v] - origin[v]
        for r in range(len(weights)):
            size, weight = basis[t, r], weights[r]
            for v in range(width):
                fitted[v] -= size * weight[v]
        for v in range(width):
            residual[v] = fitted[v]
            squares[v] += count * fitted[v] * fitted[v]
    for v in range(width):
        weights[0, v] += origin[v]
    return weights, squares
