"""Sieve's prior: a mixture over a voxel's true effect and its neighbours', whose weights are learnt from the data."""

from dataclasses import dataclass

import numpy as np

from ..core import progress
from ..core.arrays import Array
from ..core.parallel import batch_slices, parallel_map
from .evidence import Surroundings

_SIZES = (1.3, 2.0, 2.9, 4.2, 6.0, 8.5, 12.0, 18.0, 28.0)  # true effects, in standard errors
_BLUR = 0.17  # of each size, so that together they cover a continuum
_NEIGHBOURS_SHARE = (0.0, 0.3, 0.6, 1.0)  # from an isolated voxel to the middle of a cluster
_ROUNDS = 150
_EXTREME, _ORDINARY = 3000, 2000  # the voxels that the weights are learnt from


@dataclass
class Mixture:
    """Gaussian components over (a voxel's z, its neighbours' surplus). Log-likelihoods are linear in `features`."""

    size: Array  # each component's true effect; 0 for those of a voxel that has none
    coefficients: Array  # features x components
    features: Array  # voxels x features

    @classmethod
    def of(cls, z: Array, surroundings: Surroundings | None) -> "Mixture":
        dimensions, e = len(z), surroundings.surplus(z) if surroundings else 0 * z
        ratios = (
            [(share - surroundings.shared) / surroundings.left for share in _NEIGHBOURS_SHARE]
            if surroundings
            else [0.0]
        )
        sizes = [sign * size for size in _SIZES for sign in ((1, -1) if dimensions == 1 else (1,))]
        # A voxel with no effect may still lie beside a cluster.
        effects = [
            (0.0, 0.0),
            *((0.0, size) for size in sizes if surroundings),
            *((size, size * r) for size in sizes for r in ratios),
        ]
        columns = []
        for own, theirs in effects:
            effect = np.array([own, theirs])
            # With two classes an effect has a sign to learn. With more it may point anywhere.
            mean, scale = (effect, _BLUR**2) if dimensions == 1 else (0 * effect, 1 / np.sqrt(dimensions))
            slack = (0.12 * own / surroundings.left) ** 2 / dimensions if surroundings else 0
            covariance = np.diag([1, 1 + slack]) + scale * np.outer(effect, effect)
            precision = np.linalg.inv(covariance)
            constant = -0.5 * (mean @ precision @ mean + dimensions * np.linalg.slogdet(covariance)[1])
            columns.append(
                [-precision[0, 0] / 2, -precision[0, 1], -precision[1, 1] / 2, *(precision @ mean), constant]
            )
        features = np.column_stack(
            [(z * z).sum(axis=0), (z * e).sum(axis=0), (e * e).sum(axis=0), z[0], e[0], np.ones(z.shape[1])]
        )
        return cls(np.array([own for own, _ in effects]), np.array(columns, np.float32).T, features.astype(np.float32))

    def likelihood(self, voxels: Array | slice) -> Array:
        """Voxels x components, relative to each voxel's likeliest. The floor keeps the arithmetic out of denormals."""
        logs = self.features[voxels] @ self.coefficients
        logs -= logs.max(axis=1, keepdims=True)
        return np.exp(np.maximum(logs, np.float32(-35), out=logs), out=logs)

    def sample(self, groups: Array) -> tuple[Array, Array]:
        """The voxels that stand out, and some of the others, each with the number that it stands for."""
        interest = self.features[:, 0] + self.features[:, 2] + 10 * (1 - groups[:, 0])
        order = np.argsort(-interest)
        step = max(1, (len(order) - _EXTREME) // _ORDINARY)
        voxels = np.concatenate([order[:_EXTREME], order[_EXTREME + step // 2 :: step]])
        return voxels, np.where(np.arange(len(voxels)) < _EXTREME, 1, step).astype(np.float32)

    def learn(self, groups: Array, doubt: float = 0.0, min_size: float = 0.0) -> Array:
        """Groups x components: the prior of each group, by EM. `groups` gives each voxel's chance of being in each.

        `doubt` is a number of voxels in each group whose effects are put down to chance.
        """
        voxels, stands_for = self.sample(groups)
        likelihood, member = self.likelihood(voxels), groups[voxels]
        real, allowed = self.size != 0, (self.size == 0) | (np.abs(self.size) >= min_size)
        # A trace of every component remains, so that one voxel with overwhelming evidence is always believed.
        trace = np.float32(0.05) * allowed / allowed.sum()
        prior = np.tile(np.where(np.arange(len(real)) == 0, 1, trace), (groups.shape[1], 1)).astype(np.float32)
        for _ in range(_ROUNDS):
            progress.checkpoint()
            share = member * (stands_for / np.einsum("vg,vg->v", likelihood @ prior.T, member))[:, None]
            counts = prior * (share.T @ likelihood)
            found = counts[:, real].sum(axis=1, keepdims=True)
            counts[:, real] *= np.maximum(found - doubt, 0) / np.maximum(found, 1e-30)
            counts[:, 0] += 1 + doubt
            # A small group borrows from all the voxels together.
            counts += counts.sum(axis=0) / counts.sum() + trace / len(counts)
            prior = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
        return prior

    def expected(self, groups: Array, priors: list[Array], values: list[Array]) -> list[Array]:
        """Under each prior, every voxel's posterior mean of the matching `values`, which are components x outputs."""

        def some(voxels: slice) -> list[Array]:
            likelihood = self.likelihood(voxels)
            weights = (likelihood * (groups[voxels] @ prior) for prior in priors)
            return [
                each @ value.astype(np.float32) / each.sum(axis=1, keepdims=True)
                for each, value in zip(weights, values, strict=True)
            ]

        return [
            np.concatenate(parts) for parts in zip(*parallel_map(some, batch_slices(len(groups), 2048)), strict=True)
        ]
