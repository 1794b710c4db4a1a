"""Removing the effects of covariates, as the training samples alone show them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, Table
from ..core.parallel import parallel_map
from ..data.covariates import Covariates, read_amounts, read_levels
from .residuals import cache_sized_batches, remove_fit

_MIN_COUNT = 3  # training samples of a level, for it to have a variance


def _shrunk(ratios: Array, dof: int) -> Array:
    """ComBat's estimate of one level's variances: the posterior mean under an inverse gamma prior fitted to all voxels.

    The prior's width is what is left of the ratios' after their sampling error.
    """
    mean = ratios.mean(dtype=float)
    width = np.mean(ratios.astype(float) ** 2) / (1 + 2 / dof) - mean**2
    prior_dof = 2 * (mean**2 / max(width, 1e-6 * mean**2, 1e-30) + 1)
    return (prior_dof * mean + dof * ratios) / (prior_dof + dof)


@dataclass(frozen=True, eq=False)
class Factor:
    """A categorical covariate, such as site, and what gives each of its levels the pooled variance."""

    name: str
    levels: Array  # their names
    counts: Array  # of their training samples
    scale: Array  # levels x voxels; no rows if the variances are left alone

    @classmethod
    def unscaled(cls, name: str, levels: tuple[str, ...], train_level: Array, n_voxels: int) -> "Factor":
        """A factor that leaves the variances alone."""
        counts = np.bincount(train_level, minlength=len(levels))
        return cls(name, np.array(levels, str), counts, np.ones((0, n_voxels), np.float32))

    def fit(self, residuals: Array, level: Array, train_mask: Array) -> "Factor":
        """The factor with its scale. A level with too few training samples keeps its variance."""
        fitted = np.flatnonzero(self.counts >= _MIN_COUNT)
        if len(fitted) < 2:
            return self
        members = ((level == fitted[:, None]) & train_mask).astype(np.float32)
        batches, dof = cache_sized_batches(*residuals.shape), self.counts[fitted] - 1
        squares = np.hstack(parallel_map(lambda voxels: members @ residuals[:, voxels] ** 2, batches))
        pooled = squares.sum(axis=0) / dof.sum()
        varies = pooled > 0
        if not varies.any():
            return self
        scale = np.ones((len(self.levels), residuals.shape[1]), np.float32)
        for row, level_squares, level_dof in zip(fitted, squares, dof, strict=True):
            ratios = _shrunk(level_squares[varies] / level_dof / pooled[varies], level_dof)
            scale[row, varies] = 1 / np.sqrt(np.maximum(ratios, 1e-12))
        return replace(self, scale=scale)

    def transform(self, residuals: Array, level: Array, train_mask: Array) -> None:
        """Scale the residuals in place. A level of -1 is unknown, and is left."""
        if not len(self.scale):
            return
        # The error of a level's mean shrinks its training residuals and swells the others: more so if it is small.
        leverage = np.where(self.counts >= _MIN_COUNT, 1 / np.maximum(self.counts, 1), 0)[level]
        row_scale = (1 / np.sqrt(np.where(train_mask, 1 - leverage, 1 + leverage))).astype(np.float32)
        unknown = np.flatnonzero(level < 0)

        def scale(voxels: slice) -> None:
            factors = self.scale[level, voxels] * row_scale[:, None]
            factors[unknown] = 1
            residuals[:, voxels] *= factors

        parallel_map(scale, cache_sized_batches(*residuals.shape))


def _basis(regressors: Array, centre: Array, sd: Array) -> Array:
    return np.column_stack([np.ones(len(regressors)), (regressors - centre) / sd])


@dataclass(frozen=True, eq=False)
class CovariateRemoval:
    """A regression of each voxel on the covariates, and then ComBat's variance step. Each voxel's mean stays."""

    numeric_names: tuple[str, ...]
    factors: tuple[Factor, ...]
    centre: Array  # of the regressors: the numeric covariates, and then an indicator for each level
    sd: Array  # infinite for one that is constant in training
    coef: Array  # the mean, and then a row for each regressor; a column for each voxel

    @classmethod
    def fit_transform(
        cls, values: Array, covariates: Covariates, train_mask: Array, out: Array, equalise_variance: bool = True
    ) -> "CovariateRemoval":
        """Fit the flagged rows, and fill `out`, which may be `values`, with all the rows adjusted."""
        regressors, train = covariates.matrix, np.flatnonzero(train_mask)
        centre = regressors[train].mean(axis=0)
        sd = np.where(np.ptp(regressors[train], axis=0) > 0, regressors[train].std(axis=0), np.inf)
        basis = _basis(regressors, centre, sd)
        solver = np.linalg.pinv(basis[train], rtol=1e-8).astype(np.float32, order="C")
        basis, coef = basis.astype(np.float32), np.empty((basis.shape[1], values.shape[1]), np.float32)

        def remove(voxels: slice) -> None:
            coef[:, voxels], _ = remove_fit(values, out, voxels.start, voxels.stop, basis, solver, train)

        parallel_map(remove, cache_sized_batches(*values.shape))
        factors = []
        for name, levels, level in zip(
            covariates.categorical_names, covariates.level_names, covariates.levels.T, strict=True
        ):
            factor = Factor.unscaled(name, levels, level[train], values.shape[1])
            if equalise_variance:
                factor = factor.fit(out, level, train_mask)
            factor.transform(out, level, train_mask)
            factors.append(factor)
        out += coef[0]
        return cls(covariates.numeric_names, tuple(factors), centre, sd, coef)

    def transform(self, values: Array, samples: Table, in_training: bool = False) -> Array:
        """Samples adjusted for their covariates in `samples`. `in_training` says that the fit was of these."""
        levels = [read_levels(samples, factor.name, factor.levels) for factor in self.factors]
        regressors = [read_amounts(samples, name) for name in self.numeric_names]
        for factor, level in zip(self.factors, levels, strict=True):
            regressors += [level == index for index in range(len(factor.levels))]
        basis = _basis(np.column_stack(regressors), self.centre, self.sd).astype(np.float32)
        residuals = values - self.coef[0]
        residuals -= basis[:, 1:] @ self.coef[1:]
        for factor, level in zip(self.factors, levels, strict=True):
            factor.transform(residuals, level, np.full(len(values), in_training))
        residuals += self.coef[0]
        return residuals

    def unseen_levels(self, samples: Table) -> dict[str, Array]:
        """By covariate, the rows whose level no training sample had. Its own effect cannot be removed from them."""
        unseen = {}
        for factor in self.factors:
            level = read_levels(samples, factor.name, factor.levels)
            rows = np.flatnonzero((level < 0) | (factor.counts[level] == 0))
            if len(rows):
                unseen[factor.name] = rows
        return unseen

    def at(self, voxels: Array) -> "CovariateRemoval":
        """The same step for some of the voxels."""
        factors = tuple(replace(factor, scale=factor.scale[:, voxels]) for factor in self.factors)
        return replace(self, factors=factors, coef=self.coef[:, voxels])

    def arrays(self) -> dict[str, Array]:
        """Named arrays, which `from_arrays` reads. Saved results hold them, so the names are fixed."""
        arrays = {
            "numeric_names": np.array(self.numeric_names, str),
            "factor_names": np.array([factor.name for factor in self.factors], str),
            "centre": self.centre,
            "sd": self.sd,
            "coef": self.coef,
        }
        for n, factor in enumerate(self.factors):
            arrays |= {f"levels{n}": factor.levels, f"counts{n}": factor.counts, f"scale{n}": factor.scale}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "CovariateRemoval":
        """The step that gave these `arrays`."""
        factors = tuple(
            Factor(name, arrays[f"levels{n}"], arrays[f"counts{n}"], arrays[f"scale{n}"])
            for n, name in enumerate(arrays["factor_names"].tolist())
        )
        return cls(tuple(arrays["numeric_names"].tolist()), factors, arrays["centre"], arrays["sd"], arrays["coef"])
