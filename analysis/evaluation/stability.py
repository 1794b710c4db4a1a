"""How alike the folds' selections are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array


@dataclass(frozen=True, eq=False)
class Stability:
    voxels: Array  # those that some fold selected
    frequency: Array  # the share of the folds that did
    index: float | None  # Nogueira, Sechidis and Brown's: 1 if all agree, about 0 if they are independent

    @classmethod
    def of(cls, selections: Sequence[Array], n_voxels: int) -> "Stability":
        voxels, counts = np.unique(np.concatenate(selections), return_counts=True)
        n_folds, frequency = len(selections), counts / len(selections)
        size = frequency.sum()
        if n_folds < 2 or not 0 < size < n_voxels:
            return cls(voxels, frequency, None)
        variance = n_folds / (n_folds - 1) * np.sum(frequency * (1 - frequency))
        return cls(voxels, frequency, float(1 - variance / (size * (1 - size / n_voxels))))
