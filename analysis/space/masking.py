"""From nibabel images to a matrix, for the scikit-learn estimators. An analysis streams its files instead."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, reading
from ..files.headers import Geometry, geometry_of
from ..files.in_memory import check_image, is_path
from .grid import Grid, Resampler, same_geometry


def is_image_like(value: Any) -> bool:
    """Whether a value is a nibabel image or names a file."""
    return is_path(value) or isinstance(value, nib.filebasedimages.FileBasedImage)


def as_image(value: Any, name: str) -> Any:
    """A nibabel image, from itself or from its file. `name` is how messages refer to it."""
    if is_path(value):
        with reading(Path(value), "an image"):
            value = nib.load(value)
    check_image(value, name)
    if value.ndim not in (3, 4):
        raise InputError(f"{name}: an image must have three or four dimensions, and this has {value.ndim}.")
    return value


def _read(image: Any, name: str) -> tuple[Array, Geometry]:
    """The voxels as x, y, z, volume, and where they are."""
    try:
        data = np.asanyarray(image.dataobj)
    except (OSError, EOFError) as error:
        raise InputError(f"{image.get_filename() or name}: cannot be read as an image ({error}).") from error
    return data.reshape(*image.shape[:3], -1, order="F"), geometry_of(image, image.shape[:3])


def _one_volume(value: Any, name: str) -> tuple[Array, Geometry]:
    data, geometry = _read(as_image(value, name), name)
    if data.shape[3] > 1:
        raise InputError(f"{name}: it must be one volume, and this image has {data.shape[3]}.")
    return np.nan_to_num(data[..., 0]), geometry


def mask_grid(mask: Any, name: str) -> Grid:
    """The grid of a binary mask image, with its voxels in the order of `NiftiMasker`'s columns."""
    volume, geometry = _one_volume(mask, name)
    levels = np.unique(volume[volume != 0])
    if len(levels) == 0:
        raise InputError(f"{name}: the mask is empty.")
    if len(levels) > 1:
        raise InputError(f"{name}: a mask holds 0 and one other value, and this has {len(levels)}. Threshold it first.")
    return Grid(geometry, Grid.empty(geometry).from_stored(np.argwhere(volume)))


def atlas_labels(atlas: Any, grid: Grid) -> Array:
    """The label that an atlas image gives to each voxel of a grid, and 0 outside it."""
    volume, geometry = _one_volume(atlas, "regions")
    labels = Resampler(grid, geometry).nearest(volume)
    if np.abs(labels - np.rint(labels)).max() > 0.1:
        raise InputError("regions: an atlas holds whole numbers, and this image holds fractions.")
    return np.rint(labels).astype(np.int64)


def volume_blocks(images: list[Any]) -> Iterator[tuple[str, Array, Geometry]]:
    """For each image: its name, its volumes, each flat with x fastest, and its geometry.

    Consecutive images on one grid share one `Geometry` object, so that what follows from it is worked out once.
    """
    shared = None
    for index, value in enumerate(images):
        image = as_image(value, f"image {index}")
        name = image.get_filename() or f"image {index}"
        data, geometry = _read(image, name)
        if shared is None or not same_geometry(geometry, shared):
            shared = geometry
        yield name, np.ascontiguousarray(data.T, np.float32).reshape(data.shape[3], -1), shared


def file_positions(grid: Grid, geometry: Geometry, name: str) -> Array:
    """Where a grid's voxels are in a flat volume. It may be flipped, permuted or cropped, but is never interpolated."""
    resampler = Resampler(grid, geometry)
    if not (resampler.lossless and resampler.inside.all()):
        raise InputError(
            f"{name}: its voxels are not where those of the mask, or of the first image, are. "
            "If they are in the same space, put them on one grid first, as nilearn.image.resample_to_img does."
        )
    return resampler.file_index
