"""Bounds on an SVM's leave-one-out error. The soft margin is treated as a hard one on K + I/C."""

import numpy as np

from ...classifiers.smo import improve
from ...core.arrays import Array
from ...core.parallel import kernel

_TOLERANCE = 1e-3
_MAX_STEPS = 200_000
_MAX_SWEEPS = 2000


@kernel
def radius_margin(gram: Array, sign: Array) -> float:
    """R²‖w‖²/n, where R is the radius of the smallest sphere around the samples."""
    n = len(sign)
    beta = np.zeros(n)
    lower, upper = np.where(sign > 0, 0, -np.inf), np.where(sign > 0, np.inf, 0)
    improve(gram, lower, upper, beta, sign.copy(), _TOLERANCE, _MAX_STEPS)
    # The dual objective is ‖w‖²/2 at the optimum, and is far nearer to it than Σα when the solver stops.
    squared_norm = 2 * (beta @ sign) - beta @ (gram @ beta)
    diagonal, weights = np.diag(gram).copy(), np.zeros(n)
    furthest = diagonal.argmax()
    weights[furthest] = 1
    gradient = diagonal / 2 - gram[furthest]
    improve(gram, np.zeros(n), np.ones(n), weights, gradient, _TOLERANCE * diagonal.mean(), _MAX_STEPS)
    return float(weights @ (diagonal / 2 + gradient) * squared_norm / n)


@kernel
def jaakkola_haussler(gram: Array, sign: Array) -> tuple[float, float]:
    """For an SVM with no bias: the share of samples with αK > 1, and ΣαK, which breaks ties."""
    n = len(sign)
    beta, gradient, diagonal = np.zeros(n), sign.copy(), np.diag(gram).copy()
    step_size = 1.5 / diagonal  # overshooting each coordinate's own optimum converges several times sooner
    for _ in range(_MAX_SWEEPS):
        largest = 0.0
        for i in range(n):
            step = sign[i] * max(sign[i] * (beta[i] + gradient[i] * step_size[i]), 0.0) - beta[i]
            if step != 0:
                beta[i] += step
                largest = max(largest, abs(step) * diagonal[i])
                for t in range(n):
                    gradient[t] -= step * gram[i, t]
        if largest < _TOLERANCE:
            break
    influence = np.abs(beta) * diagonal
    return float(np.mean(influence > 1)), float(influence.sum())


@kernel
def _soft_gram(columns: Array, cost: float, rbf: bool) -> Array:
    gram = columns.T @ columns
    if rbf:
        norms = np.diag(gram).copy()
        gram = np.exp((2 * gram - norms.reshape(-1, 1) - norms) / max(norms.mean(), 1e-300))
    for i in range(len(gram)):
        gram[i, i] += 1 / cost
    return gram


@kernel
def bounds_of(voxels: Array, sign: Array, subsets: Array, cost: float, rbf: bool, use_radius: bool) -> Array:
    """Subsets x (bound, tie-break), for one pair of classes. `voxels` is centred, with a row for each voxel."""
    bounds = np.zeros((len(subsets), 2))
    for index in range(len(subsets)):
        gram = _soft_gram(voxels[subsets[index]].astype(np.float64), cost, rbf)
        if use_radius:
            bounds[index, 0] = radius_margin(gram, sign)
        else:
            bounds[index, 0], bounds[index, 1] = jaakkola_haussler(gram, sign)
    return bounds
