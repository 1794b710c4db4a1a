"""Sieve's prior: a mixture over a voxel's true effect and its neighbours', whose weights are fitted to the data."""

from dataclasses import dataclass

import numpy as np

from ...core import progress
from ...core.arrays import Array
from ...core.parallel import batch_slices, parallel_map
from .neighbours import Neighbourhood

_SIZES = (1.3, 2.0, 2.9, 4.2, 6.0, 8.5, 12.0, 18.0, 28.0)  # true effects, in standard errors
_BLUR = 0.17  # of each size, so that together they cover a continuum
_NEIGHBOURS_SHARE = (0.0, 0.3, 0.6, 1.0)  # from an isolated voxel to the middle of a cluster
_ROUNDS = 100
_EXTREME, _ORDINARY = 3000, 2000  # the voxels that the weights are fitted to


def _coefficients(effect: Array, n_dimensions: int, residual_sd: float) -> list[float]:
    """One component's log-likelihood, as a coefficient for each of a mixture's features."""
    if n_dimensions == 1:  # With two classes an effect has a sign. With more it may point anywhere.
        mean, scale = effect, _BLUR**2
    else:
        mean, scale = np.zeros(2), 1 / np.sqrt(n_dimensions)
    slack = (0.12 * effect[0] / residual_sd) ** 2 / n_dimensions
    covariance = np.diag([1, 1 + slack]) + scale * np.outer(effect, effect)
    precision = np.linalg.inv(covariance)
    constant = -0.5 * (mean @ precision @ mean + n_dimensions * np.linalg.slogdet(covariance)[1])
    return [-precision[0, 0] / 2, -precision[0, 1], -precision[1, 1] / 2, *(precision @ mean), constant]


@dataclass
class Mixture:
    """Gaussian components over (a voxel's z, its neighbours' residual z). Log-likelihoods are linear in `features`."""

    size: Array  # each component's true effect; 0 for those of a voxel that has none
    coefficients: Array  # features x components
    features: Array  # voxels x features

    @classmethod
    def of(cls, z: Array, neighbourhood: Neighbourhood | None) -> "Mixture":
        """The components for z-scores that are dimensions x voxels."""
        sizes = list(_SIZES)
        if len(z) == 1:
            sizes = [signed for size in _SIZES for signed in (size, -size)]
        effects = [(0.0, 0.0)]  # (the voxel's, its neighbours')
        if neighbourhood is None:
            around, residual_sd = np.zeros_like(z), np.inf
            effects += [(size, 0.0) for size in sizes]
        else:
            around, residual_sd = neighbourhood.residual(z), neighbourhood.residual_sd
            ratios = [(share - neighbourhood.slope) / residual_sd for share in _NEIGHBOURS_SHARE]
            effects += [(0.0, size) for size in sizes]  # A voxel with no effect may still lie beside a cluster.
            effects += [(size, size * ratio) for size in sizes for ratio in ratios]
        coefficients = [_coefficients(np.array(effect), len(z), residual_sd) for effect in effects]
        products = [(z * z).sum(axis=0), (z * around).sum(axis=0), (around * around).sum(axis=0)]
        features = np.column_stack([*products, z[0], around[0], np.ones(z.shape[1])])
        return cls(np.array(effects)[:, 0], np.array(coefficients, np.float32).T, features.astype(np.float32))

    def likelihood(self, voxels: Array | slice) -> Array:
        """Voxels x components, relative to each voxel's likeliest. The floor keeps the arithmetic out of denormals."""
        logs = self.features[voxels] @ self.coefficients
        logs -= logs.max(axis=1, keepdims=True)
        return np.exp(np.maximum(logs, np.float32(-35), out=logs), out=logs)

    def subsample(self, groups: Array) -> tuple[Array, Array]:
        """The voxels that stand out, and some of the others, each with the number that it stands for."""
        interest = self.features[:, 0] + self.features[:, 2] + 10 * (1 - groups[:, 0])
        order = np.argsort(-interest)
        step = max(1, (len(order) - _EXTREME) // _ORDINARY)
        voxels = np.concatenate([order[:_EXTREME], order[_EXTREME + step // 2 :: step]])
        return voxels, np.where(np.arange(len(voxels)) < _EXTREME, 1, step).astype(np.float32)

    def fit_prior(self, groups: Array, n_by_chance: float = 0.0, min_size: float = 0.0) -> Array:
        """Groups x components: the prior of each group, by EM. `groups` gives each voxel's chance of being in each.

        `n_by_chance` is a number of voxels in each group whose effects are put down to chance.
        """
        voxels, sample_weight = self.subsample(groups)
        likelihood, member = self.likelihood(voxels), groups[voxels]
        real = self.size != 0
        allowed = ~real | (np.abs(self.size) >= min_size)
        # A trace of every component remains, so that one voxel with overwhelming evidence is always believed.
        floor = np.float32(0.05) * allowed / allowed.sum()
        prior = np.tile(np.where(np.arange(len(real)) == 0, 1, floor), (groups.shape[1], 1)).astype(np.float32)
        for _ in range(_ROUNDS):
            progress.checkpoint()
            share = member * (sample_weight / np.einsum("vg,vg->v", likelihood @ prior.T, member))[:, None]
            counts = prior * (share.T @ likelihood)
            n_real = counts[:, real].sum(axis=1, keepdims=True)
            counts[:, real] *= np.maximum(n_real - n_by_chance, 0) / np.maximum(n_real, 1e-30)
            counts[:, 0] += 1 + n_by_chance
            # A small group borrows from all the voxels together.
            counts += counts.sum(axis=0) / counts.sum() + floor / len(counts)
            prior = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
        return prior

    def expected(self, groups: Array, prior_values: list[tuple[Array, Array]]) -> list[Array]:
        """For each (prior, components x outputs), every voxel's posterior mean of those outputs."""

        def of_batch(voxels: slice) -> list[Array]:
            likelihood = self.likelihood(voxels)
            means = []
            for prior, values in prior_values:
                weights = likelihood * (groups[voxels] @ prior)
                means.append(weights @ values.astype(np.float32) / weights.sum(axis=1, keepdims=True))
            return means

        batches = parallel_map(of_batch, batch_slices(len(groups), 2048))
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
