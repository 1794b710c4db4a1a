"""Volumes laid over a grid for viewing, each at its own resolution."""

from dataclasses import dataclass

import numpy as np
from propcache import cached_property
from scipy import ndimage

from ..core.arrays import Array
from ..files.images import Geometry
from .grid import Grid, Index

# The axes that run across and up the page when looking along each axis.
PLANE_AXES = ((1, 2), (0, 2), (0, 1))
_MAX_REFINEMENT = 3


@dataclass(frozen=True, eq=False)
class DisplayVolume:
    """A turned volume whose voxel n has its centre at `origin + n * step` in the grid's indices."""

    data: Array
    origin: tuple[float, ...] = (0.0, 0.0, 0.0)
    step: tuple[float, ...] = (1.0, 1.0, 1.0)

    def _own_index(self, axis: int, index: float) -> int | None:
        own = int(np.floor((index - self.origin[axis]) / self.step[axis] + 0.5 + 1e-4))
        return own if 0 <= own < self.data.shape[axis] else None

    def plane(self, axis: int, index: int) -> Array | None:
        """The slice at a grid index, as across x up."""
        own = self._own_index(axis, index)
        return None if own is None else self.data[(slice(None),) * axis + (own,)]

    def value_at(self, ijk: Index) -> float | None:
        own = tuple(self._own_index(axis, index) for axis, index in enumerate(ijk))
        return None if None in own else float(self.data[own])

    def edges(self, axis: int) -> tuple[float, float]:
        start = self.origin[axis] - self.step[axis] / 2
        return start, start + self.step[axis] * self.data.shape[axis]

    @cached_property
    def filled_box(self) -> Array:
        """3 x 2: the edges, in grid indices, of the part that is not zero."""
        filled = (self.data > 0) | (self.data < 0)
        used = [np.flatnonzero(filled.any(axis=others)) for others in PLANE_AXES]
        own = np.array([(at[0] - 0.5, at[-1] + 0.5) if len(at) else (-0.5, 0.5) for at in used])
        return own * np.array(self.step)[:, None] + np.array(self.origin)[:, None]


def display_volume(volume: Array, geometry: Geometry, grid: Grid) -> DisplayVolume:
    """Lay a stored volume over `grid`. It is resampled only if its axes are not the grid's."""
    own = Grid.empty(geometry)
    turned, to_grid = own.to_ras(volume), np.linalg.inv(grid.affine) @ own.affine
    step = np.diag(to_grid)[:3]
    skew = np.abs(to_grid[:3, :3] - np.diag(step)) @ np.array(own.shape)
    if (step > 0).all() and skew.max() < 0.05:
        return DisplayVolume(np.ascontiguousarray(turned), tuple(to_grid[:3, 3]), tuple(step))
    finer = np.clip(np.rint(grid.voxel_size / own.voxel_size.min()), 1, _MAX_REFINEMENT).astype(int)
    fine_to_grid = np.diag([*(1 / finer), 1.0])
    fine_to_grid[:3, 3] = (1 / finer - 1) / 2
    matrix, shape = np.linalg.inv(to_grid) @ fine_to_grid, tuple(finer * grid.shape)
    data = ndimage.affine_transform(turned, matrix, output_shape=shape, order=0, mode="grid-constant")
    return DisplayVolume(data, tuple(fine_to_grid[:3, 3]), tuple(1 / finer))


def boundary_segments(labels: Array) -> Array:
    """Segments x 2 ends x (across, up): the lines between cells that differ, with cell (0, 0) from 0 to 1."""
    padded = np.pad(labels, 1)
    upright = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1])
    flat = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1])
    starts = np.concatenate([upright, flat])
    return np.stack([starts, np.concatenate([upright + np.array([0, 1]), flat + np.array([1, 0])])], axis=1).astype(
        float
    )
