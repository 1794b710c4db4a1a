"""Fingerprints that tell a volume by its values, whatever file holds it.

A fingerprint is a few randomly weighted sums of a volume's voxels, from which no voxel's value can be recovered.
Unlike a hash it barely moves when the values are rounded or rescaled. Images that were written long ago hold these
numbers, so the way that they are computed must never change.
"""

import hashlib
from functools import lru_cache

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel
from ..files.headers import Geometry
from ..files.images import ImageFile
from .grid import Grid, Index

N_SUMS = 16
_N_PROBES = 4096
_MIN_DETAIL = 64  # changes of value from probe to probe; with fewer, the probes have missed the data
_TOLERANCE = 0.15  # of the distance between different samples; rounding moves a fingerprint far less


@kernel
def _weighted_sums(
    block: Array, slope: float, intercept: float, file_index: Array, buckets: Array, weights: Array
) -> tuple[Array, Array]:
    """For each volume, the sums, and how often the value changes from one probe to the next."""
    sums, detail = np.zeros((len(block), N_SUMS)), np.zeros(len(block), np.intp)
    for t in range(len(block)):
        volume, previous, changes = block[t], 0.0, 0
        for p in range(len(file_index)):
            value = volume[np.uintp(file_index[p])] * slope + intercept
            if not abs(value) < 1e18:  # Some programs write NaN outside the brain, and others 0.
                value = 0.0
            sums[t, buckets[p]] += value * weights[p]
            changes += value != previous
            previous = value
        detail[t] = changes
    return sums, detail


@lru_cache(maxsize=4)
def _probes(shape: Index, file_strides: tuple[int, ...], count: int) -> tuple[Array, Array, Array]:
    """Where `count` voxels are in a file, and each one's sum and weight. They are the same in any storage order."""
    size = int(np.prod(shape))
    # A hash, because NumPy's random streams may change between its versions.
    draws = np.frombuffer(hashlib.shake_128(b"voxelsieve").digest(12 * count), "<u4").reshape(count, 3)
    voxels = np.arange(size)
    if count < size:
        voxels = np.sort(draws[:, 0].astype(np.intp) % size)
    ijk = np.column_stack(np.unravel_index(voxels, shape, order="F"))
    file_index = ijk @ file_strides[:3] + file_strides[3]
    buckets = (draws[:, 1] % N_SUMS).astype(np.uint8)
    weights = draws[:, 2] / 2**31 - 1
    return file_index, buckets, weights


class Fingerprinter:
    """Gives the fingerprints of volumes that are stored in the order of `grid`'s file."""

    def __init__(self, grid: Grid) -> None:
        self._shape = grid.shape
        self._file_strides = tuple(grid.file_strides.tolist())
        self._size = int(np.prod(grid.shape))

    def __call__(self, block: Array, scaling: tuple[float, float]) -> Array:
        """Volumes x sums, of length 1. A volume that is too plain to be told from others gets zeros."""
        block = block.astype(block.dtype.newbyteorder("="), copy=False)
        probes = _probes(self._shape, self._file_strides, min(_N_PROBES, self._size))
        sums, detail = _weighted_sums(block, *scaling, *probes)
        sparse = detail < _MIN_DETAIL
        if sparse.any() and self._size > _N_PROBES:
            every_voxel = _probes(self._shape, self._file_strides, self._size)
            sums[sparse], detail[sparse] = _weighted_sums(block[sparse], *scaling, *every_voxel)
        sums[detail < N_SUMS] = 0
        length = np.linalg.norm(sums, axis=1, keepdims=True)
        return (sums / np.where(length > 0, length, 1)).astype(np.float32)


def file_fingerprints(image: ImageFile) -> Array:
    """The fingerprint of every volume of a file."""
    fingerprint = Fingerprinter(Grid.empty(image.geometry))
    return np.vstack([fingerprint(block, image.scaling) for block in image.blocks()])


def matrix_fingerprints(values: Array) -> Array:
    """The fingerprints of samples that no file holds."""
    line = Geometry((values.shape[1], 1, 1), np.eye(4), np.eye(4))
    return Fingerprinter(Grid.empty(line))(values, (1.0, 0.0))


def recognised(fingerprints: Array, known: Array) -> Array:
    """Whether each fingerprint is one of the known ones.

    The volumes of one head are all much alike, so "the same" means far closer than the known ones are to each other.
    """
    known = np.unique(known[known.any(axis=1)], axis=0)
    if len(known) < 2:
        return (fingerprints[:, None] == known).all(axis=2).any(axis=1)
    from scipy.spatial import KDTree  # slow to import, and seldom used

    tree = KDTree(known)
    spacing = tree.query(known, k=2)[0][:, 1]
    radius = _TOLERANCE * np.minimum(spacing, np.median(spacing))
    distance, nearest = tree.query(fingerprints)
    return distance <= radius[nearest]
