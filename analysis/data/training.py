"""What a selector may learn from."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ..core.arrays import Array
from ..space.grid import Grid
from .cleaning import RunFit
from .design import Design
from .moments import Moments, moments

Shared = TypeVar("Shared")


@dataclass(eq=False)
class Training:
    """The rows of `values` that `design` uses. Held-out rows have no code, and must not be read."""

    values: Array
    design: Design
    grid: Grid | None = None
    regions: Array | None = None  # each voxel's region; 0 is none
    fits: tuple[RunFit, ...] = ()
    whole: "Training | None" = None  # a superset on the same values, whose sums are reused
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False)

    def within(self, seen: Array) -> "Training":
        return replace(self, design=self.design.within(seen), whole=self)

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """A result that several selectors or folds need, computed by the first to ask."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = compute()
            return self._shared[key]

    @property
    def n_voxels(self) -> int:
        return self.values.shape[1]

    @property
    def rows(self) -> Array:
        return self.design.class_rows

    @property
    def y(self) -> Array:
        return self.design.codes[self.rows]

    @property
    def moments(self) -> Moments:
        """Of the classes and then, if there is one, of rest."""

        def compute() -> Moments:
            whole = (self.whole.moments, self.whole.design.codes) if self.whole else None
            return moments(self.values, self.design.codes, len(self.design.conditions), whole)

        return self.shared("moments", compute)

    @property
    def class_moments(self) -> Moments:
        return self.moments.of(slice(self.design.n_classes))

    @property
    def has_rest(self) -> bool:
        return bool((self.design.codes == self.design.n_classes).any())

    @property
    def constant(self) -> Array:
        """The voxels that have one value in all the classes' samples."""

        def compute() -> Array:
            classes = self.class_moments
            if not classes.any_flat:
                return np.empty(0, np.intp)
            return np.flatnonzero(~classes.variance.any(axis=0) & (classes.mean == classes.mean[0]).all(axis=0))

        return self.shared("constant", compute)

    @property
    def unscaled_means(self) -> Array:
        """Each condition's mean in the input's units: after detrending, but before z-scoring."""

        def compute() -> Array:
            total = np.zeros_like(self.moments.mean)
            for fit in self.fits:
                run = moments(self.values[fit.rows], self.design.codes[fit.rows], len(total))
                total += np.nan_to_num(run.mean) * run.count[:, None] * fit.scale
            return total / np.maximum(self.moments.count, 1)[:, None]

        return self.shared("unscaled means", compute) if self.fits else self.moments.mean

    def matrix(self, voxels: Array | slice = slice(None)) -> Array:
        """A copy of the classes' samples at some voxels."""
        return take(self.values, self.rows, voxels)


def take(values: Array, rows: Array, voxels: Array | slice) -> Array:
    return values[rows, voxels] if isinstance(voxels, slice) else values[rows[:, None], voxels]
