"""The one-way F statistic, a tile of voxels at a time.

Sums have a row for each class, and a last row for the squares of all the samples. They are taken about any
value near the data, so that a large baseline costs no precision.
"""

import numpy as np

from ...core.arrays import Array
from ...core.parallel import kernel

TILE = 1024  # voxels whose sums stay in the cache


@kernel
def f_from_sums(sums: Array, held_out_sums: Array, count: Array, work: Array, f: Array) -> None:
    """Fill `f` from the sums of all the samples less those held out. `work` is 2 x TILE, and starts as zeros."""
    n_classes, n_samples = len(count), count.sum()
    # The first two classes are left to the last loop, so that two classes need only that one.
    for c in range(2, n_classes):
        per_class = 1.0 / max(count[c], 1)
        for v in range(len(f)):
            class_sum = sums[c, v] - held_out_sums[c, v]
            work[0, v] = class_sum + (work[0, v] if c > 2 else 0.0)
            work[1, v] = class_sum * class_sum * per_class + (work[1, v] if c > 2 else 0.0)
    per_first, per_second, per_sample = 1.0 / max(count[0], 1), 1.0 / max(count[1], 1), 1.0 / n_samples
    dof_ratio = (n_samples - n_classes) / (n_classes - 1)
    for v in range(len(f)):
        first = sums[0, v] - held_out_sums[0, v]
        second = sums[1, v] - held_out_sums[1, v]
        total = first + second + work[0, v]
        class_squares = first * first * per_first + second * second * per_second + work[1, v]
        between = class_squares - total * total * per_sample
        within = sums[n_classes, v] - held_out_sums[n_classes, v] - class_squares
        # What is within rounding of 0 is 0, so that a constant voxel gives NaN.
        rounding = 1e-12 * sums[n_classes, v]
        varies = max(between, within) > rounding
        f[v] = between * dof_ratio * varies / (within if within > rounding else 0.0)


@kernel
def f_from_moments(count: Array, mean: Array, variance: Array) -> Array:
    """Every voxel's F, from each class's size, mean and sample variance."""
    n_classes, n_voxels = mean.shape
    f = np.empty(n_voxels)
    sums = np.empty((n_classes + 1, TILE))
    none_held_out = np.zeros((n_classes + 1, TILE))
    work = np.zeros((2, TILE))
    for low in range(0, n_voxels, TILE):
        high = min(low + TILE, n_voxels)
        origin, squares = mean[0, low:high], sums[n_classes]
        squares[:] = 0.0
        for c in range(n_classes):
            class_mean, class_variance = mean[c, low:high], variance[c, low:high]
            size, class_sum = float(count[c]), sums[c]
            for v in range(high - low):
                shift = class_mean[v] - origin[v]
                class_sum[v] = size * shift
                squares[v] += size * shift * shift + (size - 1) * class_variance[v]
        f_from_sums(sums, none_held_out, count, work, f[low:high])
    return f
