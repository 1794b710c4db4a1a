"""Whether an image lies where the MNI template's brain does.

Data that covers only part of the brain fits too, as a slab or as some regions. What does not fit is a head that is
smaller than the template or elsewhere, as heads in their scanner's space are.
"""

from functools import cache

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from ..core.arrays import Array
from ..files.headers import MNI_CODE
from .grid import Grid, Resampler
from .template import mni_template

_STEP = 4  # mm between the points that are compared
_CORTEX_DEPTH = (3, 9)  # mm under the template's surface
_MIN_CORTEX_REACHED = 0.8  # leaves room for signal dropout
_MARGIN = 10  # mm around the template's brain
_MAX_OUTSIDE = 0.05  # the share of the data that may lie beyond the margin
_MIN_BRAIN_VOLUME = 0.9  # litres
_UNMASKED_SHARE = 0.8  # of the voxels hold a value in an image that was never masked
_AIR_SHARE = 0.2  # of the robust maximum
_TEMPLATE_BOX = np.array([[-105, -140, -90], [105, 105, 125]])  # mm: holds the grids of SPM, FSL, AFNI and fMRIPrep

_BOX_CENTRE, _CENTRE_SLACK = (0, -18), 8  # mm in x and y: where those grids all have their middle
_BRAIN_BOX = np.array([[-65, -100, -40], [65, 65, 70]])  # mm: they all reach beyond this


@cache
def _template_depth() -> tuple[Array, Array]:
    """Millimetres under the surface of the template's brain, negative outside it; and this volume's affine."""
    anatomy, geometry = mni_template("t1")
    brain = ndimage.binary_fill_holes(anatomy[::_STEP, ::_STEP, ::_STEP] > 0)
    depth = ndimage.distance_transform_edt(brain, _STEP) - ndimage.distance_transform_edt(~brain, _STEP)
    return depth, geometry.affine @ np.diag([_STEP, _STEP, _STEP, 1])


def _depth_at(mm: Array) -> Array:
    depth, affine = _template_depth()
    return ndimage.map_coordinates(depth, apply_affine(np.linalg.inv(affine), mm).T, order=0, cval=-np.inf)


def _tissue(volume: Array) -> Array:
    """Where the image shows something: in an unmasked scan, what is brighter than air; else what is not zero."""
    present = np.isfinite(volume) & (volume != 0)
    if present.mean() < _UNMASKED_SHARE:
        return present
    low, high = np.percentile(volume[present], [2, 98])
    if low < -0.02 * high:  # A scan has next to no negative values.
        return present
    return present & (volume > _AIR_SHARE * high)


def _could_be_normalised(grid: Grid) -> bool:
    """Normalising gives a volume with the template's axes, inside the template's box."""
    if grid.geometry.sform_code == MNI_CODE:
        return True
    oblique = np.abs(grid.affine[:3, :3] - np.diag(grid.voxel_size)).max() > 0.01
    first, last = grid.to_mm((0, 0, 0)), grid.to_mm(np.subtract(grid.shape, 1))
    within = (first >= _TEMPLATE_BOX[0]).all() and (last <= _TEMPLATE_BOX[1]).all()
    return bool(within and not oblique)


def is_template_box(grid: Grid) -> bool:
    """Whether the grid encloses the template's brain as normalising does. A scanner's is centred elsewhere."""
    first, last = grid.to_mm((0, 0, 0)), grid.to_mm(np.subtract(grid.shape, 1))
    encloses = (first <= _BRAIN_BOX[0]).all() and (last >= _BRAIN_BOX[1]).all()
    centred = np.abs((first + last)[:2] / 2 - _BOX_CENTRE).max() <= _CENTRE_SLACK
    return bool(encloses and centred and _could_be_normalised(grid))


def template_brain(grid: Grid) -> Array:
    """The template's brain, as an RAS volume on this grid."""
    anatomy, geometry = mni_template("t1")
    whole = grid.whole()
    return whole.volume(Resampler(whole, geometry).nearest(anatomy) > 0)


def _in_slab(mm: Array, tissue: Array) -> Array:
    """The points between the two planes that enclose the tissue in its thinnest direction."""
    centred = mm[tissue] - mm[tissue].mean(axis=0)
    _, directions = np.linalg.eigh(centred.T @ centred)
    height = (mm @ directions[:, 0]).round(3)
    low, high = np.percentile(height[tissue], [2, 98])
    return (height >= low) & (height <= high)


def template_misfit(volume: Array, grid: Grid) -> str | None:
    """Why an RAS volume cannot be in MNI space, or None if it can."""
    if min(grid.shape) == 1 and grid.geometry.sform_code != MNI_CODE:
        return "they are a single slice, whose header does not place it there"
    steps = np.maximum(1, _STEP // grid.voxel_size.round(2)).astype(int)
    tissue = _tissue(volume[:: steps[0], :: steps[1], :: steps[2]])
    if not tissue.any():
        return None  # A blank image says nothing, and loading names it.
    near_tissue = ndimage.binary_dilation(tissue).ravel()
    mm = grid.to_mm(np.indices(tissue.shape).reshape(3, -1).T * steps)
    depth = _depth_at(mm)
    tissue = tissue.ravel()

    cortex = (depth >= _CORTEX_DEPTH[0]) & (depth <= _CORTEX_DEPTH[1]) & _in_slab(mm, tissue)
    reached = 0.0
    if cortex.any():
        reached = near_tissue[cortex].mean()
    outside = (depth[tissue] < -_MARGIN).mean()
    litres = tissue.sum() * np.prod(grid.voxel_size * steps) / 1e6
    normalised_grid = _could_be_normalised(grid)

    if reached >= _MIN_CORTEX_REACHED:
        # Scalp, or the noise around an unmasked map, hides the brain's outline. Then only the grid can tell.
        if outside <= _MAX_OUTSIDE or normalised_grid:
            return None
    elif normalised_grid and outside <= _MAX_OUTSIDE and litres < _MIN_BRAIN_VOLUME:
        return None  # some regions of the brain
    if outside > _MAX_OUTSIDE:
        return f"{outside:.0%} of what they show lies over {_MARGIN} mm outside its brain"
    return f"they miss {1 - reached:.0%} of its cortex in the slices that they cover"
