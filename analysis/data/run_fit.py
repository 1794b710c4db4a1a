"""What cleaning took from a run, kept so that raw values need no second copy."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array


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
