"""What cleaning took from a run, kept so that raw values need no second copy."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel


@kernel
def _restore(cleaned: Array, raw: Array, low: int, high: int, basis: Array, weights: Array, scale: Array) -> None:
    voxel_scale, mean = scale[low:high], weights[0, low:high]
    for t in range(len(raw)):
        x, out = cleaned[t, low:high], raw[t, low:high]
        for v in range(high - low):
            out[v] = x[v] * voxel_scale[v] + mean[v]
        for r in range(1, len(weights)):
            regressor, weight = basis[t, r], weights[r, low:high]
            for v in range(high - low):
                out[v] += regressor * weight[v]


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
        return replace(self, weights=np.ascontiguousarray(self.weights[:, voxels]), scale=self.scale[voxels].copy())

    def transform(self, raw: Array) -> Array:
        """Clean the run's volumes, also those that the fit never saw."""
        return (raw - self.basis @ self.weights) / np.where(self.scale > 0, self.scale, np.inf)

    def inverse_transform(self, cleaned: Array, out: Array, voxels: slice = slice(None)) -> Array:
        """Fill these consecutive voxels of `out` with the run's volumes as the file has them, and return it."""
        low, high, _ = voxels.indices(cleaned.shape[1])
        _restore(cleaned, out, low, high, self.basis, self.weights, self.scale)
        return out

    def in_units(self, cleaned: Array, voxels: Array | slice, units: str) -> Array:
        """Some voxels' cleaned values in "raw" units, as "percent" change, or as "z" scores."""
        fit = self.at(voxels)
        if units == "raw":
            return fit.inverse_transform(np.ascontiguousarray(cleaned), np.empty(cleaned.shape, cleaned.dtype))
        change = cleaned * fit.scale
        if units == "percent":
            unit = np.abs(fit.weights[0]) / 100
        else:
            unit = change.std(axis=0)
        return change / np.where(unit > 0, unit, np.inf)
