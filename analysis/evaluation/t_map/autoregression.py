"""Generalised least squares for one run, with an AR(1) coefficient for each voxel.

The noise's precision is taken as (1 − ρ)² I + ρ D'D, where D takes first differences. That is AR(1)'s in all but the
weight of the first and last volume. One basis of the design then diagonalises the normal equations for every ρ, so
all the voxels are solved by one matrix product.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ...core.arrays import Array
from ...core.parallel import kernel

RANK_TOLERANCE = 1e-5  # regressors come in single precision
_RHO_GRID = np.linspace(-0.6, 0.9, 31)
_ROUNDING = 1e-6  # the share of a sum of squares that single precision cannot resolve


class Estimates(NamedTuple):
    """In the model's basis, where they are uncorrelated: regressors x voxels."""

    coefficients: Array
    variances: Array


@kernel
def _sums_of_squares(series: Array) -> tuple[Array, Array]:
    """Of each voxel's values, and of their first differences."""
    squares, steps = series[0] * series[0], np.zeros_like(series[0])
    for t in range(1, len(series)):
        now, before = series[t], series[t - 1]
        for v in range(len(now)):
            squares[v] += now[v] * now[v]
            steps[v] += (now[v] - before[v]) * (now[v] - before[v])
    return squares, steps


def _second_differences(columns: Array) -> Array:
    """D'D times the columns."""
    return -np.diff(np.diff(columns, axis=0), axis=0, prepend=0, append=0)


def _traces(left: Array, right: Array) -> Array:
    """The trace of left' Σ right, for the AR(1) correlation matrix Σ of each ρ of the grid."""
    n = len(left)
    spectrum = np.fft.rfft(left, 2 * n, axis=0).conj() * np.fft.rfft(right, 2 * n, axis=0)
    by_lag = np.fft.irfft(spectrum.sum(axis=1))
    lags = np.minimum(np.arange(2 * n), np.arange(2 * n, 0, -1))
    return _RHO_GRID[:, None] ** lags @ by_lag


class ARModel:
    """A design matrix, which may be rank deficient, ready to be fitted to volumes x voxels."""

    def __init__(self, design: Array) -> None:
        lengths = np.linalg.norm(design, axis=0)
        self._lengths = np.where(lengths > 0, lengths, 1)
        scaled = design / self._lengths
        basis = linalg.orth(scaled, RANK_TOLERANCE)
        roughness, rotation = np.linalg.eigh(basis.T @ _second_differences(basis))
        basis = basis @ rotation
        differenced = _second_differences(basis)
        self.dof = len(basis) - basis.shape[1]
        self._loadings = basis.T @ scaled
        self._to_betas = np.linalg.pinv(self._loadings)
        self._roughness = roughness[:, None].astype(np.float32)
        self._projector = np.vstack([basis.T, differenced.T]).astype(np.float32)
        # Fitting takes slow noise away, so residuals understate ρ, and t would be too high (Worsley et al. 2002).
        # Hence ρ is read off the Durbin-Watson ratio that this design's residuals are expected to have.
        squares = len(basis) - _traces(basis, basis)
        steps = 2 * (len(basis) - 1) * (1 - _RHO_GRID) - _traces(2 * differenced - basis * roughness, basis)
        self._expected_ratio = steps / np.maximum(squares, 1e-12)
        self._mean_rho = 0.0
        self._voxel_weight = 1.0  # of a voxel's ρ against the mean

    def in_basis(self, contrasts: Array) -> Array | None:
        """Rows of weights on the design's columns, as weights on `Estimates`. None if they are not estimable."""
        scaled = contrasts / self._lengths
        weights = scaled @ self._to_betas
        if np.abs(weights @ self._loadings - scaled).max() > 1e-3 * np.abs(scaled).max():
            return None
        return weights.astype(np.float32)

    def _least_squares(self, series: Array) -> tuple[Array, Array, Array, Array]:
        """The coefficients and, for the residuals r and the basis U, U'D'Dr, r'r and r'D'Dr."""
        coefficients, overlap = np.split(self._projector @ series, 2)
        total, steps = _sums_of_squares(series)
        floor = _ROUNDING * total + np.float32(1e-30)
        squares = np.maximum(total - np.einsum("rv,rv->v", coefficients, coefficients), floor)
        steps -= np.einsum("rv,rv->v", coefficients, overlap)
        overlap -= self._roughness * coefficients
        steps -= np.einsum("rv,rv->v", coefficients, overlap)
        return coefficients, overlap, squares, np.maximum(steps, floor)

    def _voxel_rho(self, squares: Array, steps: Array) -> Array:
        return np.interp(-steps / squares, -self._expected_ratio, _RHO_GRID)

    def pool_rho(self, series: Array) -> None:
        """Learn from a sample of voxels how far to shrink each one's ρ to their mean. A noisy ρ gives t heavy tails."""
        _, _, squares, steps = self._least_squares(series)
        rho = self._voxel_rho(squares, steps)
        self._mean_rho = float(rho.mean())
        slope = np.interp(self._mean_rho, _RHO_GRID, np.gradient(self._expected_ratio / 2, _RHO_GRID))
        sampling_variance = (1 - self._mean_rho**2) / self.dof / max(slope**2, 1e-6)
        self._voxel_weight = 1 - sampling_variance / max(rho.var(), sampling_variance)

    def fit(self, series: Array, rho: Array | None = None) -> Estimates:
        """Fit volumes x voxels in single precision, which must be roughly centred. `rho` is estimated unless given."""
        coefficients, overlap, squares, steps = self._least_squares(series)
        if rho is None:
            rho = self._mean_rho + self._voxel_weight * (self._voxel_rho(squares, steps) - self._mean_rho)
        rho = rho.astype(np.float32)
        inverse_precision = 1 / ((1 - rho) ** 2 + rho * self._roughness)
        overlap *= rho
        correction = overlap * inverse_precision
        whitened_squares = (1 - rho) ** 2 * squares + rho * steps - np.einsum("rv,rv->v", overlap, correction)
        noise = np.maximum(whitened_squares, _ROUNDING * squares) / self.dof
        return Estimates(coefficients + correction, inverse_precision * noise)
