"""Which voxels to read. No mask here ever looks at the labels."""

from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..files.images import ImageFile
from ..space.atlas import Regions
from ..space.grid import Grid, Sampler
from .plan import Plan

_PROBE_VOLUMES = 8
_BACKGROUND_SHARE = 0.1  # of the robust maximum: FSL's rule for telling a head from the air around it


def first_look(image: ImageFile) -> Array:
    """The first few volumes, turned, as x, y, z, time."""
    block = image.scaled(next(image.blocks(_PROBE_VOLUMES))[:_PROBE_VOLUMES])
    return Grid.empty(image.geometry).turned(block.T.reshape(*image.geometry.shape, -1, order="F"))


def computed_mask(volumes: Array, series: bool, notices: list[str]) -> Array:
    """The voxels that may be of use. Loading then drops those that are not finite, or never vary."""
    finite = np.isfinite(volumes).all(axis=3)
    present = finite & (volumes != 0).any(axis=3)
    mean = np.nan_to_num(volumes, posinf=0, neginf=0).mean(axis=3)
    unmasked = present.mean() > 0.8
    if series and unmasked and min(mean.shape) > 1 and (mean < 0).mean() < 0.1:
        cut = _BACKGROUND_SHARE * np.percentile(mean, 98)
        head = present & (mean > cut)
        if dark := int(present.sum() - head.sum()):
            notices.append(f"The computed mask leaves out {dark:,} voxels of background (intensity below {cut:.3g}).")
        return head
    return present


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
    sampler = Sampler(whole, image.geometry)
    mask = whole.volume(sampler.nearest(inside).astype(bool))
    if not sampler.same_grid:
        own_size = inside.sum() * abs(np.linalg.det(image.geometry.affine))
        shared = mask.sum() * np.prod(grid.voxel_size) / own_size
        if shared < 0.2 and mask.mean() < 0.2:
            raise InputError(f"{path}: the mask barely overlaps the images. Are they in the same space?")
        notices.append(f"The mask {path.name} was resampled onto the images' grid (nearest voxel).")
    return mask


def region_mask(regions: Regions | None, patterns: tuple[str, ...]) -> Array:
    if regions is None:
        raise InputError("Restricting to regions needs an atlas: say that the data is in MNI space, or give one.")
    chosen = []
    for pattern in patterns:
        literal = pattern.casefold().replace("[", "[[]")
        matches = [index for index, name in enumerate(regions.names) if fnmatchcase(name.casefold(), literal)]
        if not matches:
            raise InputError(f"{regions.atlas} has no region '{pattern}' within the images.")
        chosen += matches
    return np.isin(regions.volume, chosen)


def choose_mask(plan: Plan, volumes: Array, regions: Regions | None, notices: list[str]) -> Array:
    source, grid = plan.source, Grid.empty(plan.images[0].geometry)
    if source.mask:
        mask = mask_from_file(Path(source.mask), grid, source.mask_threshold, notices)
    else:
        mask = computed_mask(volumes, plan.kind == "series", notices)
    if source.regions:
        mask = mask & region_mask(regions, source.regions)
    if not mask.any():
        raise InputError(f"{source.mask or plan.images[0].path}: no voxel is left inside the mask.")
    return mask
