"""Groups of selected voxels that touch."""

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from .grid import Grid


def cluster_numbers(grid: Grid, voxels: Array) -> Array:
    """For each of `voxels`, its cluster, from 0. Voxels touch by a face or an edge, as in SPM."""
    if not len(voxels):
        return np.empty(0, np.intp)
    places = tuple((grid.ijk[voxels] - grid.ijk[voxels].min(axis=0)).T)
    box = np.zeros([axis.max() + 1 for axis in places], bool)
    box[places] = True
    return ndimage.label(box, ndimage.generate_binary_structure(3, 2))[0][places] - 1


def in_clusters(grid: Grid, voxels: Array, min_size: int) -> Array:
    numbers = cluster_numbers(grid, voxels)
    return voxels[np.bincount(numbers)[numbers] >= min_size]
