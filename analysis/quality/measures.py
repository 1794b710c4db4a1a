"""The measures of each sample. They take samples x voxels, of a random subset of the voxels, in float32."""

import numpy as np

from ..core.arrays import Array
from ..data.quality import CARPET_UNIT

_N_BANDS = 96


def robust_z(values: Array) -> Array:
    """Distances from the median, in SDs as the median absolute deviation estimates them."""
    deviations = values - np.median(values)
    return deviations / max(1.4826 * float(np.median(np.abs(deviations))), 1e-30)


def row_rms(matrix: Array) -> Array:
    """The root mean square of each row."""
    return np.sqrt(np.einsum("sv,sv->s", matrix, matrix).astype(float) / matrix.shape[1])


def mean_sd_and_patterns(values: Array) -> tuple[Array, Array, Array]:
    """Each sample's mean and SD over the voxels, and the samples with these made 0 and 1."""
    mean = values.mean(axis=1)
    patterns = values - mean[:, None]
    sd = row_rms(patterns)
    patterns /= np.where(sd > 0, sd, np.inf).astype(np.float32)[:, None]
    return mean, sd, patterns


def likeness(patterns: Array) -> Array:
    """Each pattern's correlation with the mean of the others."""
    total = patterns.sum(axis=0, dtype=float)
    with_self = row_rms(patterns) ** 2
    with_total = np.einsum("sv,v->s", patterns, total) / len(total)
    others_squared = np.mean(total**2) - 2 * with_total + with_self
    return np.clip((with_total - with_self) / np.sqrt(np.maximum(others_squared, 1e-6)), -1, 1)


def detrended(run: Array, times: Array) -> Array:
    """The columns less their mean and their linear trend."""
    ramp = (times - times.mean()).astype(run.dtype)
    ramp /= max(float(np.linalg.norm(ramp)), 1e-12)
    residuals = run - run.mean(axis=0)
    residuals -= np.outer(ramp, ramp @ residuals)
    return residuals


def carpet_of(deviations: Array) -> Array:
    """Bands x samples: the mean z-score of neighbouring columns, last band first, scaled by a typical sample's SD."""
    sd = row_rms(deviations.T)
    z = deviations / np.where(sd > 0, sd, np.inf).astype(np.float32)
    n_bands = min(_N_BANDS, z.shape[1])
    width = z.shape[1] // n_bands
    bands = np.einsum("sbv->sb", z[:, : n_bands * width].reshape(len(z), n_bands, width))
    bands *= CARPET_UNIT / max(float(np.median(row_rms(bands))), 1e-12)
    return np.clip(bands, -127, 127).astype(np.int8).T[::-1]
