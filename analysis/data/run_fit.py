"""What cleaning took from a run, kept so that raw values need no second copy."""

from dataclasses import dataclass, replace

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
        """The run's rows in the data set."""
        return slice(self.start, self.stop)

    def at(self, voxels: Array | slice) -> "RunFit":
        """The fit of some voxels."""
        return replace(self, weights=self.weights[:, voxels], scale=self.scale[voxels])

    def transform(self, raw: Array) -> Array:
        """Clean the run's volumes, also those that the fit never saw."""
        return (raw - self.basis @ self.weights) / np.where(self.scale > 0, self.scale, np.inf)

    def inverse_transform(self, cleaned: Array) -> Array:
        """The run's volumes as the file has them."""
        raw = cleaned * self.scale
        raw += self.basis @ self.weights
        return raw

    def in_units(self, cleaned: Array, voxels: Array | slice, units: str) -> Array:
        """Some voxels' cleaned values in "raw" units, as "percent" change, or as "z" scores."""
        fit = self.at(voxels)
        if units == "raw":
            return fit.inverse_transform(cleaned)
        change = cleaned * fit.scale
        if units == "percent":
            unit = np.abs(fit.weights[0]) / 100
        else:
            unit = change.std(axis=0)
        return change / np.where(unit > 0, unit, np.inf)
