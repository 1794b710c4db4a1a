"""The voxel grid, turned so that its axes run to the right, the front and the top.

Everything inside the product uses these turned indices, so a file's storage order never changes a result.
Only reading (`Sampler`) and exporting (`Grid.image`) know the stored order.
"""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation
from scipy import ndimage

from ..core.arrays import Array
from ..core.once import once
from ..files.images import Geometry

Index = tuple[int, int, int]
_SAME_PLACE = 0.01  # in voxels: less than this is a header's rounding


@dataclass(frozen=True, eq=False)
class Grid:
    """An image's geometry, and the place in it of each column of the data."""

    geometry: Geometry
    ijk: Array  # voxels x 3

    @classmethod
    def empty(cls, geometry: Geometry) -> "Grid":
        return cls(geometry, np.empty((0, 3), np.int32))

    @classmethod
    def from_mask(cls, mask: Array, affine: Array | None = None) -> "Grid":
        """The grid of a matrix whose columns are `volume[mask]`, as NumPy and nilearn order them."""
        affine = np.eye(4) if affine is None else np.asarray(affine, float)
        x, y, z = mask.shape
        grid = cls.empty(Geometry((x, y, z), affine, affine))
        return cls(grid.geometry, grid.from_stored(np.argwhere(mask)))

    def masked(self, mask: Array) -> "Grid":
        """The same geometry with the voxels of a turned boolean volume, x fastest as files store them."""
        return Grid(self.geometry, np.ascontiguousarray(np.argwhere(mask.T)[:, ::-1], np.int32))

    def whole(self) -> "Grid":
        return self.masked(np.ones(self.shape, bool))

    @once
    def _turn(self) -> Array:
        return io_orientation(self.geometry.affine)

    @once
    def _to_stored(self) -> Array:
        return inv_ornt_aff(self._turn, self.geometry.shape)

    @once
    def shape(self) -> Index:
        x, y, z = (self.geometry.shape[axis] for axis in np.argsort(self._turn[:, 0]))
        return x, y, z

    @once
    def affine(self) -> Array:
        return self.geometry.affine @ self._to_stored

    @once
    def voxel_size(self) -> Array:
        return voxel_sizes(self.affine)

    @property
    def n_voxels(self) -> int:
        return len(self.ijk)

    @once
    def columns(self) -> Array:
        """A volume that holds each voxel's column, and -1 outside the mask."""
        return self.volume(np.arange(self.n_voxels, dtype=np.int32), fill=-1)

    def neighbour_pairs(self) -> tuple[Array, Array]:
        """The columns of every two voxels that share a face, each pair once."""
        along = [np.moveaxis(self.columns, axis, 0) for axis in range(3)]
        first = np.concatenate([columns[:-1].ravel() for columns in along])
        second = np.concatenate([columns[1:].ravel() for columns in along])
        inside = (first >= 0) & (second >= 0)
        return first[inside], second[inside]

    def turned(self, stored: Array) -> Array:
        return apply_orientation(stored, self._turn)

    def to_stored(self, ijk: Array | Index) -> Array:
        return np.rint(apply_affine(self._to_stored, ijk)).astype(np.int32)

    def from_stored(self, stored: Array | Index) -> Array:
        return np.rint(apply_affine(np.linalg.inv(self._to_stored), stored)).astype(np.int32)

    def to_mm(self, ijk: Array | Index) -> Array:
        return apply_affine(self.affine, ijk)

    def from_mm(self, mm: Array | tuple[float, ...]) -> Array:
        return np.rint(apply_affine(np.linalg.inv(self.affine), mm)).astype(np.int32)

    def nearest_inside(self, ijk: Array | tuple[int, ...]) -> Index:
        i, j, k = (int(index) for index in np.clip(ijk, 0, np.subtract(self.shape, 1)))
        return i, j, k

    def slice_name(self, axis: int, index: int) -> str:
        """Such as "z = −12". An oblique slice has no one coordinate, so it goes by its stored index."""
        if np.abs(np.delete(self.affine[axis, :3], axis)).max() > 1e-4:
            stored_axis = int(np.argsort(self._turn[:, 0])[axis])
            return f"{'ijk'[stored_axis]} = {self.to_stored(np.eye(3)[axis] * index)[stored_axis]}"
        place = round(self.affine[axis, axis] * index + self.affine[axis, 3], 1) + 0.0
        return f"{'xyz'[axis]} = {place:g}".replace("-", "−")

    def volume(self, values: Array, fill: float = 0) -> Array:
        """One value a column, as a turned volume."""
        volume = np.full(self.shape, fill, values.dtype)
        volume[tuple(self.ijk.T)] = values
        return volume

    def values(self, volume: Array) -> Array:
        return volume[tuple(self.ijk.T)]

    def image(self, values: Array) -> nib.Nifti1Image:
        """One value a column, as an image that overlays the input."""
        volume = np.zeros(self.geometry.shape, values.dtype, order="F")
        volume[tuple(self.to_stored(self.ijk).T)] = values
        return self.geometry.image(volume)

    def map_image(self, values: Array) -> nib.Nifti1Image:
        return self.image(np.nan_to_num(np.asarray(values, np.float32)))

    def mask_image(self, voxels: Array) -> nib.Nifti1Image:
        chosen = np.zeros(self.n_voxels, np.uint8)
        chosen[voxels] = 1
        return self.image(chosen)


class Sampler:
    """Reads volumes of another geometry at a grid's voxels, matched by position in millimetres."""

    def __init__(self, grid: Grid, source: Geometry) -> None:
        self._source = Grid.empty(source)
        self._exact = apply_affine(np.linalg.inv(self._source.affine) @ grid.affine, grid.ijk)
        # Rounding in turned indices sends a halfway point the same way for every storage order.
        nearest = np.floor(self._exact + 0.5 + 1e-4).astype(np.int32)
        self.lossless = bool(np.abs(self._exact - nearest).max(initial=0) < _SAME_PLACE)
        self.inside = ((nearest >= 0) & (nearest < self._source.shape)).all(axis=1)
        stored = self._source.to_stored(nearest).T
        self.places = np.ravel_multi_index(tuple(stored), source.shape, mode="clip", order="F")
        self.same_grid = self.lossless and self._source.shape == grid.shape and bool(self.inside.all())

    def nearest(self, volume: Array, fill: float = 0) -> Array:
        return np.where(self.inside, volume.ravel(order="F")[self.places], fill)

    def linear(self, volume: Array) -> Array:
        """Interpolated values, NaN outside the source."""
        if self.lossless:
            return self.nearest(volume, np.nan)
        values = ndimage.map_coordinates(self._source.turned(volume), self._exact.T, order=1, mode="nearest")
        return np.where(self.inside, values, np.nan)


def same_geometry(a: Geometry, b: Geometry) -> bool:
    return a.shape == b.shape and np.array_equal(a.affine, b.affine)
