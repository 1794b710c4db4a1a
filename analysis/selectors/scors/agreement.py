"""Whether the voxels that are selected from one half of the units follow the labels in the other half too."""

import numpy as np

from ...core.arrays import Array

LEVEL = 0.05
_COUNTS = np.array([1, 4, 16, 64, 256, 1024])  # An effect may be in a few voxels or in very many.


def voxel_counts(n_voxels: int) -> Array:
    """The numbers of best voxels for which agreement is measured."""
    return _COUNTS[max(1, n_voxels // 2) >= _COUNTS]


def _correlations(matrix: Array, targets: Array) -> Array:
    """Targets x voxels."""
    columns = matrix - matrix.mean(axis=0, dtype=float)
    targets = targets - targets.mean(axis=1, keepdims=True)
    lengths = np.outer(np.linalg.norm(targets, axis=1), np.linalg.norm(columns, axis=0))
    return targets @ columns / np.where(lengths > 0, lengths, np.inf)


def agreement(train: Array, train_targets: Array, test: Array, test_targets: Array, counts: Array) -> Array:
    """For each count, the best voxels' mean correlation with the labels in the other half, signed as in the first.

    Both matrices hold the voxels that `train` ranks best, in that order. Targets are a row for each class, or one row.
    """
    direction = _correlations(train, train_targets)
    lengths = np.linalg.norm(direction, axis=0)
    products = np.sum(direction * _correlations(test, test_targets), axis=0)
    projection = products / np.where(lengths > 0, lengths, np.inf)
    return np.cumsum(projection)[counts - 1] / counts


def agreement_p_value(agreements: Array) -> float:
    """From labellings x counts, with the real labels first. Each labelling is judged by its most unusual count."""
    deviation = agreements.std(axis=0)
    z = ((agreements - agreements.mean(axis=0)) / np.where(deviation > 0, deviation, np.inf)).max(axis=1)
    # A shuffle that only swaps the classes' names is a tie, whatever the rounding.
    return float(np.mean(z >= z[0] - 1e-6))
