"""Reading a mask that the analyst gives."""

from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..files.images import ImageFile
from ..space.grid import Grid, Resampler


def mask_from_file(path: Path, grid: Grid, threshold: float, notices: list[str]) -> Array:
    image, whole = ImageFile(path), grid.whole()
    volume = np.nan_to_num(image.volume("a mask"), posinf=0, neginf=0)
    levels = np.unique(volume[volume != 0])
    if not len(levels):
        raise InputError(f"{path}: the mask is empty.")
    if np.ptp(levels) > 1e-3 and np.abs(levels - np.rint(levels)).max() > 1e-3:
        if levels[0] < -0.1 or levels[-1] > 1.1:
            raise InputError(f"{path}: its values run from {levels[0]:.3g} to {levels[-1]:.3g}: it is not a mask.")
        notices.append(f"The mask {path.name} holds probabilities; it was cut at {threshold:g}.")
        inside = volume >= threshold
    elif len(levels) > 50 and levels[-1] in (100, 255):
        notices.append(f"The mask {path.name} holds probabilities; it was cut at {threshold * levels[-1]:g}.")
        inside = volume >= threshold * levels[-1]
    else:
        inside = np.abs(volume) > 1e-3 * min(1, np.abs(levels).max())
    sampler = Resampler(whole, image.geometry)
    mask = whole.volume(sampler.nearest(inside).astype(bool))
    if not sampler.same_grid:
        own_size = inside.sum() * abs(np.linalg.det(image.geometry.affine))
        shared = mask.sum() * np.prod(grid.voxel_size) / own_size
        if shared < 0.2 and mask.mean() < 0.2:
            raise InputError(f"{path}: the mask barely overlaps the images. Are they in the same space?")
        notices.append(f"The mask {path.name} was resampled onto the images' grid (nearest voxel).")
    return mask
