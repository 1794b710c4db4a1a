"""Finding the brain in a scan of the whole head, by intensity and shape.

The brain is the one thick, bright body. Eyes and scalp are bright too, but thin or joined to it only by thin bridges.
Every length is in millimetres, so that voxel sizes do not matter. The field of view's edge is never taken for the
brain's, so that slabs and single slices work.
"""

import numpy as np
from scipy import ndimage

from ..core.arrays import Array

_WORKING_VOXEL = 3.0  # mm: finer images are subsampled to about this
_COARSEST_VOXEL = 8.0  # mm: with larger voxels the skull leaves no gap around the brain
_MIN_HEAD_WIDTH = 100.0  # mm, along two axes
_FIELD_WIDTH = 20.0  # mm: the SD over which the coil's sensitivity is averaged
_TISSUE_SHARE = 0.5  # of the brightness of the brain nearby
_BRIDGE_RADIUS = 7.0  # mm: what is thinner than twice this is cut
_EYE_WIDTH = 30.0  # mm, with room for blur. A slab may show the temporal lobes apart, and they are longer.
_RIM = 4.0  # mm, for the gyri that cutting the bridges rounds off
_MIN_BRAIN_SHARE = 0.3  # of the bright tissue


def _ball(radius: float, voxel_size: Array) -> Array:
    x, y, z = np.ix_(*(np.arange(-(radius // size), radius // size + 1) * size for size in voxel_size))
    return x**2 + y**2 + z**2 <= radius**2


def _erode(mask: Array, ball: Array) -> Array:
    return ndimage.binary_erosion(mask, ball, border_value=1)


def _dilate(mask: Array, ball: Array) -> Array:
    return ~_erode(~mask, ball)


def _brightness(volume: Array, tissue: Array, voxel_size: Array) -> Array:
    """The mean of the tissue near each voxel. It is smooth, so it is worked out on every other voxel."""
    sigma = _FIELD_WIDTH / (2 * voxel_size)
    weights = tissue[::2, ::2, ::2].astype(np.float32)
    total = ndimage.gaussian_filter(volume[::2, ::2, ::2] * weights, sigma, mode="constant")
    weight = ndimage.gaussian_filter(weights, sigma, mode="constant")
    brightness = np.divide(total, weight, out=np.full_like(total, np.inf), where=weight > 1e-4)
    return _enlarge(brightness, np.array([2, 2, 2]), volume.shape)


def _enlarge(volume: Array, steps: Array, shape: tuple[int, ...]) -> Array:
    """Undo subsampling, by the nearest voxel."""
    for axis, step in enumerate(steps):
        nearest = (np.arange(shape[axis]) + (step - 1) // 2) // step
        volume = volume.take(nearest, axis, mode="clip")
    return volume


def _longer_than(mask: Array, length: float, voxel_size: Array) -> Array:
    """The connected parts that are longer than this along some axis."""
    labels, _ = ndimage.label(mask)
    kept = [False]
    for box in ndimage.find_objects(labels):
        extents = np.array([side.stop - side.start for side in box]) * voxel_size
        kept.append(extents.max() > length)
    return np.array(kept)[labels]


def _fill_holes(mask: Array) -> Array:
    """Fill what is enclosed. In a slab, a hole may be open above and below."""
    around = ndimage.generate_binary_structure(3, 1)
    around.swapaxes(0, int(np.argmin(mask.shape)))[[0, 2]] = False
    labels, count = ndimage.label(~mask, around)
    outside = np.zeros(count + 1, bool)
    for axis in np.argsort(mask.shape, kind="stable")[1:]:
        outside[labels.take([0, -1], axis)] = True
    return mask | ~outside[labels]


def brain_in(volume: Array, head: Array, voxel_size: Array) -> Array | None:
    """The brain within the `head` of a mean image, or None if it is too coarse or shows no such body."""
    widths = np.array([head.any(axis=others).sum() for others in ((1, 2), (0, 2), (0, 1))]) * voxel_size
    if np.sort(widths)[1] < _MIN_HEAD_WIDTH or np.sort(voxel_size)[1] > _COARSEST_VOXEL:
        return None
    steps = np.maximum(1, np.rint(_WORKING_VOXEL / voxel_size)).astype(int)
    working = tuple(slice(None, None, step) for step in steps)
    coarse, size = np.ascontiguousarray(volume[working], np.float32), voxel_size * steps
    ball = _ball(_BRIDGE_RADIUS, size)

    # The first round measures the brightness on the whole head, and the second on the brain that the first found.
    core = head[working]
    for _ in range(2):
        cut = _TISSUE_SHARE * _brightness(coarse, core, size)
        tissue = (coarse > cut) & head[working]
        core = _longer_than(_erode(tissue, ball), _EYE_WIDTH - _BRIDGE_RADIUS, size)
    envelope = _dilate(_dilate(core, ball), _ball(max(_RIM, np.median(size)), size))
    if (envelope & tissue).sum() < _MIN_BRAIN_SHARE * tissue.sum() or not core.any():
        return None
    brain = _enlarge(envelope, steps, volume.shape) & (volume > _enlarge(cut, steps, volume.shape))
    return _fill_holes(_longer_than(brain, _EYE_WIDTH, voxel_size))
