"""The baseline."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..data.training import Training
from .base import Selector
from .ranking import Ranking


@dataclass(repr=False, eq=False)
class AllVoxels(Selector):
    """No selection: every voxel in the mask. It is the baseline in every comparison."""

    name = "none"
    title = "All voxels"

    def statistics(self, training: Training) -> Array:
        return np.zeros(training.n_voxels)

    @property
    def has_own_cut(self) -> bool:
        return True

    def own_count(self, ranking: Ranking) -> int:
        return len(ranking.scores)

    def passing(self, training: Training) -> Array:
        return np.arange(training.n_voxels)
