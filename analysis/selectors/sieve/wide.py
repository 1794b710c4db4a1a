"""Effects that are wide and have no edge, as most are in real brains.

A voxel's neighbours cannot reveal these by differing from it. They show when the map is pooled over them.
"""

import numpy as np

from ...core.arrays import Array
from ...space.grid import Grid
from .evidence import Evidence, bulk_variance
from .mixture import Mixture
from .neighbours import blurred, noise_smoothness

_MIN_SIGMA = 0.9  # in voxels
_NOISE_MAPS = 6  # enough to tell how much noise survives the pooling
_ACTIVITY_QUANTILES = (0.1, 0.5, 0.8, 0.93, 0.98)


def _activity_groups(activity: Array) -> Array:
    """Voxels x groups. Quantiles still tell voxels apart where most of the brain is active."""
    group = np.digitize(activity, np.quantile(activity, _ACTIVITY_QUANTILES))
    return np.eye(len(_ACTIVITY_QUANTILES) + 1, dtype=np.float32)[group]


def wide_effect(evidence: Evidence, grid: Grid) -> Array:
    """Each voxel's expected effect in the map, pooled over the width that the noise's smoothness suggests."""
    noise = evidence.noise[:: max(1, len(evidence.noise) // _NOISE_MAPS)]
    if not noise.any() or not evidence.difference.any():
        return np.zeros(grid.n_voxels)
    smoothness = noise_smoothness(grid, noise)
    sigma = max(smoothness, _MIN_SIGMA)
    # Part of the kernel is lost at the mask's edge. This keeps the noise there about as large as elsewhere.
    edge = np.sqrt(blurred(grid, np.ones(grid.n_voxels), sigma))

    def pooled(maps: Array) -> Array:
        return np.array([blurred(grid, values, sigma) / edge for values in maps])

    z = pooled(evidence.difference) * np.linalg.norm(noise) / np.linalg.norm(pooled(noise))
    # Residuals that overstate the noise would hide every effect. A bulk that is too wide may be one, and stays.
    z /= np.sqrt(np.clip(bulk_variance(z), 0.1, 1))

    groups = np.ones((grid.n_voxels, 1), np.float32)
    if evidence.activity is not None:
        groups = _activity_groups(blurred(grid, evidence.activity[0], smoothness))
    mixture = Mixture.of(z, None)
    (effect,) = mixture.expected(groups, [(mixture.fit_prior(groups), np.abs(mixture.size)[:, None])])
    return effect[:, 0]


def _peak(effect: Array) -> float:
    """The root mean square of the largest hundredth of the effects."""
    largest = np.sort(effect)[-max(20, len(effect) // 100) :]
    return float(np.sqrt(np.mean(largest.astype(float) ** 2)))


def blended(sharp: Array, wide: Array) -> Array:
    """The two expected effects in one. The wide one counts as far as it finds more than the sharp one does."""
    sharp_peak, wide_peak = _peak(sharp), _peak(wide)
    if wide_peak <= sharp_peak:
        return sharp
    sharp_share = sharp_peak / wide_peak
    return sharp_share * sharp + (1 - sharp_share) * wide
