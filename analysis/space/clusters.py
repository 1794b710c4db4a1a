"""Groups of selected voxels that touch."""

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from .grid import Grid


def cluster_numbers(grid: Grid, voxels: Array) -> Array:
    """For each of `voxels`, its cluster, from 0. Voxels touch by a face or an edge, as in SPM."""
    if not len(voxels):
        return np.empty(0, np.intp)
    ijk = grid.ijk[voxels] - grid.ijk[voxels].min(axis=0)
    box = np.zeros(ijk.max(axis=0) + 1, bool)
    box[tuple(ijk.T)] = True
    labels, _ = ndimage.label(box, ndimage.generate_binary_structure(3, 2))
    return labels[tuple(ijk.T)] - 1


def in_clusters(grid: Grid, voxels: Array, min_size: int) -> Array:
    """Those of `voxels` whose cluster has at least `min_size` voxels."""
    numbers = cluster_numbers(grid, voxels)
    return voxels[np.bincount(numbers)[numbers] >= min_size]
