"""Which voxels to read. No mask here ever looks at the labels."""

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..data.source import GREY_MATTER
from ..files.images import ImageFile
from ..space.atlas import Regions
from ..space.grid import Grid
from ..space.template import template_on
from .given_masks import mask_from_file
from .plan import Plan
from .sources.naming import matches

_PROBE_VOLUMES, _PROBE_VOXELS = 8, 5_000_000
_LARGEST_BRAIN = 2.8  # litres, with room for a generous mask
_BACKGROUND_SHARE = 0.1  # of the robust maximum: FSL's rule for telling a head from the air around it


def first_look(image: ImageFile) -> Array:
    """The first few volumes, in RAS order, as x, y, z, time."""
    count = int(np.clip(_PROBE_VOXELS // np.prod(image.geometry.shape), 1, _PROBE_VOLUMES))
    block = image.scaled(next(image.blocks(count))[:count])
    return Grid.empty(image.geometry).to_ras(block.T.reshape(*image.geometry.shape, -1, order="F"))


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


def region_mask(regions: Regions | None, patterns: tuple[str, ...]) -> Array:
    if regions is None:
        raise InputError("Restricting to regions needs an atlas: say that the data is in MNI space, or give one.")
    chosen = []
    for pattern in patterns:
        found = [index for index, name in enumerate(regions.names) if matches(name.casefold(), pattern.casefold())]
        if not found:
            raise InputError(f"{regions.atlas} has no region '{pattern}' within the images.")
        chosen += found
    return np.isin(regions.volume, chosen)


def choose_mask(plan: Plan, regions: Regions | None, mni: bool, notices: list[str]) -> Array:
    source, grid = plan.source, Grid.empty(plan.images[0].geometry)
    if plan.viewing:
        return np.ones(grid.shape, bool)
    if plan.masks:
        mask = np.logical_and.reduce(
            [mask_from_file(path, grid, source.mask_threshold, notices) for path in plan.masks]
        )
        notices += [f"The mask is what the runs' {len(plan.masks)} brain masks share."] * (len(plan.masks) > 1)
    else:
        mask = computed_mask(first_look(plan.images[0]), plan.kind == "series", notices)
        litres = mask.sum() * np.prod(grid.voxel_size) / 1e6
        if plan.kind == "maps" and litres > _LARGEST_BRAIN and not (source.mask or source.regions):
            notices.append(
                f"The maps fill {litres:.1f} litres, far more than a brain, so voxels outside it can be selected. "
                "Give a mask or, in MNI space, choose grey matter (--mask grey-matter)."
            )
    if source.mask == GREY_MATTER:
        if not mni:
            raise InputError("The grey-matter mask is in MNI space. If the images are too, say so (--space mni).")
        mask = mask & (template_on(grid.whole(), "gm") >= source.mask_threshold)
        notices.append(f"The mask is the template's grey matter, cut at a probability of {source.mask_threshold:g}.")
    if source.regions:
        mask = mask & region_mask(regions, source.regions)
    if not mask.any():
        raise InputError(f"{source.mask or plan.images[0].path}: no voxel is left inside the mask.")
    return mask
