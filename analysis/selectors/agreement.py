"""Whether the voxels that are selected from one half of the units follow the labels in the other half too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..data.design import Design
from ..data.shuffles import Shuffler
from ..preprocessing.training import Training

LEVEL = 0.05
_COUNTS = np.array([1, 4, 16, 64, 256, 1024])  # An effect may be in a few voxels or in very many.


@dataclass(frozen=True)
class Resampling:
    """The ways in which a selector may put its result on all the data to the test."""

    shuffler: Callable[[], Shuffler]
    halvings: Callable[[Design, int], list[tuple[Design, Design]]]  # up to so many; none if the units are too few
    with_shuffled_voxels: Callable[[Array, np.random.Generator], Training]  # shuffled before covariates are removed


def voxel_counts(n_voxels: int) -> Array:
    """The numbers of best voxels for which agreement is measured."""
    return _COUNTS[max(1, n_voxels // 2) >= _COUNTS]


def _correlations(matrix: Array, targets: Array) -> Array:
    """Targets x voxels."""
    columns, targets = matrix - matrix.mean(axis=0, dtype=float), targets - targets.mean(axis=1, keepdims=True)
    lengths = np.outer(np.linalg.norm(targets, axis=1), np.linalg.norm(columns, axis=0))
    return targets @ columns / np.where(lengths > 0, lengths, np.inf)


def agreement(own: Array, own_targets: Array, other: Array, other_targets: Array, counts: Array) -> Array:
    """For each count, the best voxels' mean correlation with the labels in the other half, signed as in their own.

    Both matrices hold the voxels that `own` ranks best, in that order. Targets are a row for each class, or one row.
    """
    direction = _correlations(own, own_targets)
    lengths = np.linalg.norm(direction, axis=0)
    along = np.sum(direction * _correlations(other, other_targets), axis=0) / np.where(lengths > 0, lengths, np.inf)
    return np.cumsum(along)[counts - 1] / counts


def agreement_p_value(agreements: Array) -> float:
    """From labellings x counts, with the real labels first. Each labelling is judged by its most unusual count."""
    deviation = agreements.std(axis=0)
    z = ((agreements - agreements.mean(axis=0)) / np.where(deviation > 0, deviation, np.inf)).max(axis=1)
    # A shuffle that only swaps the classes' names is a tie, whatever the rounding.
    return float(np.mean(z >= z[0] - 1e-6))
