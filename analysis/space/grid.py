"""The voxel grid, turned so that its axes run to the right, the front and the top.

Everything inside the product uses these turned indices, so a file's storage order never changes a result.
Only reading (`Resampler`) and exporting (`Grid.image`) know the stored order.
"""

from dataclasses import dataclass

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation
from propcache import cached_property
from scipy import ndimage

from ..core.arrays import Array, without_nan
from ..core.parallel import kernel
from ..files.images import Geometry

Index = tuple[int, int, int]
_SAME_PLACE = 0.01  # in voxels: less than this is a header's rounding


@kernel
def _indices(flags: Array) -> Array:
    """The x, y and z of what is set in a volume that is indexed by z, y and x."""
    ijk, found = np.empty((flags.sum(), 3), np.int32), 0
    for k, j, i in np.ndindex(flags.shape):
        if flags[k, j, i]:
            ijk[found, 0], ijk[found, 1], ijk[found, 2] = i, j, k
            found += 1
    return ijk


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
        return Grid(self.geometry, _indices(np.ascontiguousarray(mask.T, bool)))

    def whole(self) -> "Grid":
        return self.masked(np.ones(self.shape, bool))

    @cached_property
    def _turn(self) -> Array:
        return io_orientation(self.geometry.affine)

    @cached_property
    def _to_stored(self) -> Array:
        return inv_ornt_aff(self._turn, self.geometry.shape)

    @cached_property
    def to_place(self) -> Array:
        """The steps along each turned axis, and the start, in a stored volume that is flat with x fastest."""
        x, y, _ = self.geometry.shape
        return np.rint([1, x, x * y] @ self._to_stored[:3]).astype(np.intp)

    @cached_property
    def _flat(self) -> Array:
        """Each voxel's place in a turned volume."""
        return np.ravel_multi_index(tuple(self.ijk.T), self.shape)

    @cached_property
    def _flat_stored(self) -> Array:
        return self.ijk @ self.to_place[:3] + self.to_place[3]

    @cached_property
    def shape(self) -> Index:
        x, y, z = (self.geometry.shape[axis] for axis in np.argsort(self._turn[:, 0]))
        return x, y, z

    @cached_property
    def affine(self) -> Array:
        return self.geometry.affine @ self._to_stored

    @cached_property
    def voxel_size(self) -> Array:
        return voxel_sizes(self.affine)

    @property
    def n_voxels(self) -> int:
        return len(self.ijk)

    @cached_property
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

    def to_ras(self, stored: Array) -> Array:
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
        volume.ravel()[self._flat] = values
        return volume

    def values(self, volume: Array) -> Array:
        return volume.ravel()[self._flat]

    def image(self, values: Array, voxels: Array | slice = slice(None)) -> nib.Nifti1Image:
        """One value for each of `voxels`, as an image that overlays the input."""
        volume = np.zeros(np.prod(self.shape), values.dtype)
        volume[self._flat_stored[voxels]] = values
        return self.geometry.image(volume.reshape(self.geometry.shape, order="F"))

    def map_image(self, values: Array) -> nib.Nifti1Image:
        return self.image(without_nan(np.asarray(values, np.float32)))

    def mask_image(self, voxels: Array) -> nib.Nifti1Image:
        return self.image(np.ones(1, np.uint8), voxels)


@kernel
def _locate(ijk: Array, to_source: Array, shape: Array, to_place: Array) -> tuple[Array, Array, float]:
    """Each voxel's nearest place in the source's file, whether that is inside, and the greatest distance to one."""
    places, inside, furthest = np.empty(len(ijk), np.intp), np.ones(len(ijk), np.bool_), 0.0
    for v in range(len(ijk)):
        places[v] = to_place[3]
        for axis in range(3):
            row = to_source[axis]
            exact = row[0] * ijk[v, 0] + row[1] * ijk[v, 1] + row[2] * ijk[v, 2] + row[3]
            # Rounding in turned indices sends a halfway point the same way for every storage order.
            nearest = np.floor(exact + 0.5001)
            furthest = max(furthest, abs(exact - nearest))
            inside[v] &= 0 <= nearest < shape[axis]
            places[v] += int(min(max(nearest, 0), shape[axis] - 1)) * to_place[axis]
    return places, inside, furthest


class Resampler:
    """Reads volumes of another geometry at a grid's voxels, matched by position in millimetres."""

    def __init__(self, grid: Grid, source: Geometry) -> None:
        self._grid, self._source = grid, Grid.empty(source)
        self._to_source = np.linalg.inv(self._source.affine) @ grid.affine
        ijk, shape = np.ascontiguousarray(grid.ijk, np.int32), np.array(self._source.shape)
        self.places, self.inside, furthest = _locate(ijk, self._to_source, shape, self._source.to_place)
        self.lossless = furthest < _SAME_PLACE
        self.same_grid = self.lossless and self._source.shape == grid.shape and bool(self.inside.all())

    @cached_property
    def _exact(self) -> Array:
        return apply_affine(self._to_source, self._grid.ijk).T

    def nearest(self, volume: Array, fill: float = 0) -> Array:
        return np.where(self.inside, volume.ravel(order="F")[self.places], fill)

    def linear(self, volume: Array) -> Array:
        """Interpolated values, NaN outside the source."""
        if self.lossless:
            return self.nearest(volume, np.nan)
        values = ndimage.map_coordinates(self._source.to_ras(volume), self._exact, order=1, mode="nearest")
        return np.where(self.inside, values, np.nan)


def same_geometry(a: Geometry, b: Geometry) -> bool:
    return a.shape == b.shape and np.array_equal(a.affine, b.affine)
