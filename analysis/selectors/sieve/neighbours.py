"""What Sieve reads from the space around a voxel. How smooth the noise is, it learns from the residuals."""

import numpy as np
from scipy import ndimage

from ...core.arrays import Array
from ...space.grid import Grid

_LOCAL = 1.5  # in voxels: the SD of the window in which the noise counts as equally smooth


def blurred(grid: Grid, values: Array, sigma: float) -> Array:
    """A map under a Gaussian whose SD is `sigma` of the voxels' shortest side, with zeros outside the mask."""
    sigmas = sigma * grid.voxel_size.min() / grid.voxel_size
    volume = grid.volume(values.astype(np.float32))
    return grid.values(ndimage.gaussian_filter(volume, sigmas, mode="constant", truncate=2.5))


def noise_smoothness(grid: Grid, noise: Array) -> float:
    """The SD, in voxels, of the Gaussian that would make white noise as smooth as these maps."""
    first, second = grid.neighbour_pairs()
    step = 1 + len(first) // 10_000
    first, second = noise[:, first[::step]], noise[:, second[::step]]
    product, squares = np.sum(first * second), np.sum(first**2 + second**2) / 2
    if product <= 0:
        return 0.0
    return float(0.5 / np.sqrt(-np.log(min(product / squares, 0.99))))


class Neighbourhood:
    """What a voxel's 26 neighbours add to its z-score: their mean, less the noise that they share with it."""

    def __init__(self, grid: Grid, noise: Array) -> None:
        self._grid = grid
        self._n_neighbours = np.rint(self._sum(np.ones(grid.n_voxels)))
        around = np.array([self._mean(noise_map) for noise_map in noise])

        def local_sum(products: Array) -> Array:
            return blurred(grid, products.sum(axis=0), _LOCAL)

        # Real noise is rough in some places and smooth in others. One fit for the whole brain would take each rough
        # place for a sharp effect.
        voxel_squares = np.maximum(local_sum(noise * noise), 1e-12)
        self._slope = local_sum(noise * around) / voxel_squares
        variance = local_sum((around - self._slope * noise) ** 2) / voxel_squares
        self._residual_sd = np.sqrt(np.maximum(variance, 1e-4))
        self.slope = float(np.median(self._slope))
        self.residual_sd = float(np.median(self._residual_sd))
        self.noise_voxels = 1 + float(np.median(self._n_neighbours)) * self.slope**2  # roughly how many rise together

    def _sum(self, values: Array) -> Array:
        cube_mean = ndimage.uniform_filter(self._grid.volume(values), 3, mode="constant")
        return self._grid.values(cube_mean) * 27 - values

    def _mean(self, values: Array) -> Array:
        return self._sum(values) / np.maximum(self._n_neighbours, 1)

    def residual(self, z: Array) -> Array:
        """The neighbours' z-score: standard normal for noise, and independent of the voxel's."""
        return np.array([(self._mean(row) - self._slope * row) / self._residual_sd for row in z])
