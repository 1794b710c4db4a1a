"""Samples and runs that stand out. Each test asks for a difference that is both rare and large."""

import numpy as np

from ..core.arrays import Array
from .measures import robust_z

_SCALE_RATIO = 10
_OUTLIER_RATIO = 2.5
_OUTLIER_Z = 4
_SPIKE_RATIO, _SPIKE_Z = 2.5, 8
_LIKENESS_DROP = 0.4
_MIN_SAMPLES = 8  # fewer say little about what is usual
_MAX_UNSTEADY, _STEADY_WINDOW = 10, 30  # volumes
_UNSTEADY_Z, _UNSTEADY_SHARE = 6, 0.01


def size_ratios(sizes: Array) -> Array:
    """Each size over the median one, which is one of them also when half are on another scale."""
    return sizes / max(float(np.quantile(sizes, 0.5, method="lower")), 1e-30)


def off_scale(sizes: Array) -> Array:
    """Which sizes are on another scale than the median."""
    ratios = size_ratios(sizes)
    # A small, smooth region is near zero now and then by chance.
    rare = robust_z(np.log(np.maximum(sizes, 1e-30))) < -_OUTLIER_Z
    return (ratios > _SCALE_RATIO) | ((ratios < 1 / _SCALE_RATIO) & rare & (sizes > 0))


def unusually_large(sizes: Array) -> Array:
    """Which sizes are well above the rest."""
    return (size_ratios(sizes) > _OUTLIER_RATIO) & (robust_z(np.log(np.maximum(sizes, 1e-30))) > _OUTLIER_Z)


def _unlike(mean: Array, sd: Array, likeness: Array) -> Array:
    if len(mean) < _MIN_SAMPLES:
        return np.zeros(len(mean), bool)
    shifted = (np.abs(robust_z(mean)) > 2 * _OUTLIER_Z) & (np.abs(mean - np.median(mean)) > np.median(sd))
    different = (robust_z(likeness) < -_OUTLIER_Z) & (likeness < np.median(likeness) - _LIKENESS_DROP)
    return shifted | different | unusually_large(sd) | unusually_large(1 / np.maximum(sd, 1e-30))


def outlying_maps(measures: Array, labels: Array) -> Array:
    """Which maps are unlike the rest, and unlike their own condition's, since conditions may well differ.

    `measures` is maps x (mean, SD, likeness).
    """
    outlying = _unlike(*measures.T)
    if outlying.any():
        for label in set(labels):
            rows = np.flatnonzero(labels == label)
            if len(rows) >= _MIN_SAMPLES:
                outlying[rows] &= _unlike(*measures[rows].T)
    return outlying


def _peaks(values: Array) -> Array:
    high = values > _SPIKE_RATIO * np.median(values)
    if high.any():
        high &= robust_z(values) > _SPIKE_Z
    return high


def spikes(distance: Array, dvars: Array) -> Array:
    """Which volumes of a run are far from its trend, or from both their neighbours. `dvars` lies between volumes."""
    if len(distance) < _MIN_SAMPLES:
        return np.zeros(len(distance), bool)
    far, jumps = _peaks(distance), _peaks(dvars)
    far[1:-1] |= jumps[:-1] & jumps[1:]
    return far


def n_unsteady(mean: Array) -> int:
    """How many of a run's first volumes are brighter than those that follow, as before the magnetisation settles."""
    if len(mean) < _MIN_SAMPLES:
        return 0
    start = mean[:_STEADY_WINDOW].astype(float)
    usual = np.median(start)
    bright = start - usual > _UNSTEADY_SHARE * abs(usual)
    if bright[0]:
        bright &= robust_z(start) > _UNSTEADY_Z
    count = int(np.argmin(bright))
    return min(count, _MAX_UNSTEADY)
