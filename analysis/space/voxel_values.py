"""What the values of a mask or an atlas can mean: codes of regions, probabilities on some scale, or weights.

A range of values cannot tell: 1 to 88 may be regions or percentages. Their arrangement can. A code fills a region,
while a probability changes from voxel to voxel and fades towards the edge.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.arrays import Array

FULL_SCALES = {"probability": 1.0, "percent": 100.0, "0-255": 255.0}
_ROUNDING = 1e-3
_OVERSHOOT = 0.15  # how far spline interpolation rings beyond the ends of a scale
_MIN_GRADES = 10  # fewer values make no gradient
_MIN_COMPACTNESS = 0.35  # the voxels of one grade form a thin shell, and seldom touch each other


@dataclass(frozen=True)
class Arrangement:
    """How a volume's values other than 0 lie beside each other."""

    n_levels: int
    compactness: float  # for the median value, the share of its voxels' neighbours that have it too
    fades: bool  # whether values are low at the edge and high within
    levels_touch: bool

    @classmethod
    def of(cls, volume: Array) -> "Arrangement":
        """The arrangement of a volume that is finite and not all 0."""
        (box,) = ndimage.find_objects((volume != 0).view(np.uint8))
        volume = volume[box]
        inside = volume != 0
        n_same, n_inside, n_possible = np.zeros(volume.shape, np.uint8), np.zeros(volume.shape, np.uint8), 0
        for axis in np.flatnonzero(np.array(volume.shape) > 1):
            values, same, present = (np.moveaxis(array, axis, 0) for array in (volume, n_same, n_inside))
            for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])):
                same[here] += values[here] == values[there]
                present[here] += values[there] != 0
                n_possible += 1
        values, n_same, n_inside = volume[inside], n_same[inside], n_inside[inside]
        levels, level = np.unique(values, return_inverse=True)
        shares = np.bincount(level, n_same) / np.maximum(np.bincount(level, n_inside), 1)
        at_edge = n_inside < n_possible
        fades = at_edge.any() and np.median(values[at_edge]) < 0.5 * np.median(levels)
        return cls(len(levels), float(np.median(shares)), bool(fades), bool((n_same < n_inside).any()))

    @property
    def is_gradient(self) -> bool:
        """Whether the values change from voxel to voxel, as codes do not."""
        return self.n_levels >= _MIN_GRADES and self.compactness < _MIN_COMPACTNESS


def are_whole(values: Array) -> bool:
    """Whether all are whole numbers, but for rounding."""
    return bool(np.abs(values - np.rint(values)).max() <= _ROUNDING)


def without_residue(volume: Array) -> Array:
    """The volume with 0 for NaN, for infinity, and for what interpolation leaves in place of 0."""
    volume = np.nan_to_num(volume, posinf=0, neginf=0)
    size = np.abs(volume)
    return np.where(size > _ROUNDING * min(1, size.max()), volume, 0)


def possible_scales(lowest: float, highest: float) -> list[str]:
    """The scales of probability that values in this range fit, and on which they pass one half."""
    return [
        name
        for name, full in FULL_SCALES.items()
        if lowest >= -_OVERSHOOT * full and full / 2 <= highest <= (1 + _OVERSHOOT) * full
    ]


def mask_readings(volume: Array) -> list[str]:
    """The ways in which a mask of several values can be meant, as values of `Source.mask_values`."""
    values = volume[volume != 0]
    lowest, highest = float(values.min()), float(values.max())
    whole, scales = are_whole(values), possible_scales(lowest, highest)
    if lowest < 0 and (whole or not scales):
        return ["nonzero", "positive"]
    if scales == ["probability"]:
        return scales
    arrangement = Arrangement.of(volume)
    if whole and _are_codes(values, arrangement, bool(scales)):
        return ["nonzero"]
    reaches_zero = lowest <= 0.05 * highest
    tops_out = np.mean(values == highest) > 0.2 and highest in FULL_SCALES.values()
    is_probability = arrangement.is_gradient and reaches_zero and (arrangement.fades or tops_out)
    if is_probability and scales and (scales == ["percent"] or highest == FULL_SCALES["0-255"]):
        return scales
    if not scales and 1 < highest < 50:
        scales = ["percent"]  # which a low threshold can still cut
    return ["nonzero", *scales, "peak"]


def _are_codes(values: Array, arrangement: Arrangement, fit_a_scale: bool) -> bool:
    if not arrangement.levels_touch:
        return True
    if arrangement.n_levels >= _MIN_GRADES:
        # Probabilities that were copied onto a finer grid are compact too, but they still fade.
        return not arrangement.is_gradient and not (arrangement.fades and values.max() <= FULL_SCALES["0-255"])
    steps_of_a_scale = (np.rint(values) % 5 == 0).all() or values.max() in FULL_SCALES.values()
    return not (fit_a_scale and steps_of_a_scale)
