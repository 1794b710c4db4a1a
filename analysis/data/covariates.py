"""Confounds such as age or site: columns of the table of samples, and their removal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import spread
from ..files.tables import column_key, to_numbers
from .residuals import cached_spans, remove_fit
from .runs import RUN_CONFOUND

_NOT_COVARIATES = ("label", "target", "image", "volume", "time", "subject", "run")
_CATEGORY_NAMES = re.compile(r"(site|scanner|centre|center|batch|cohort|hospital)[ _.-]?(id|code|no|number)?")
_MAX_CODES = 8  # whole numbers with so few values, each of them common, are codes rather than amounts
_MIN_SAMPLES_A_CODE = 5


@dataclass(frozen=True, eq=False)
class Covariates:
    """The covariates of each sample."""

    numeric_names: tuple[str, ...]
    numbers: Array  # samples x numeric covariates
    categorical_names: tuple[str, ...]
    levels: Array  # samples x categorical covariates; each one's levels are numbered from 0

    @classmethod
    def none(cls, n_samples: int) -> "Covariates":
        """No covariate at all."""
        return cls((), np.empty((n_samples, 0)), (), np.empty((n_samples, 0), int))

    @property
    def matrix(self) -> Array:
        """Samples x regressors: the numbers, and then an indicator for each level."""
        indicators = [np.eye(level.max() + 1)[level] for level in self.levels.T]
        return np.hstack([self.numbers, *indicators])

    def of_rows(self, rows: Array) -> "Covariates":
        """The covariates of some samples."""
        return replace(self, numbers=self.numbers[rows], levels=self.levels[rows])


def covariate_names(samples: pd.DataFrame) -> list[str]:
    """The columns that may be covariates."""
    return [name for name in samples if name not in _NOT_COVARIATES]


def _are_codes(name: str, numbers: Array) -> bool:
    """Sites are often numbered. To take codes for an amount would leave most of their effect in the data."""
    if name.startswith(RUN_CONFOUND) or (numbers != numbers.round()).any():
        return False
    counts = np.unique(numbers, return_counts=True)[1]
    if _CATEGORY_NAMES.fullmatch(name.lower()):
        return True
    return bool(len(counts) <= _MAX_CODES and np.median(counts) >= _MIN_SAMPLES_A_CODE)


def read_covariates(samples: pd.DataFrame, names: Sequence[str], used: Array) -> Covariates:
    """The named columns. Each sample that is flagged in `used` must have a value in each."""
    numbers, levels = {}, {}
    for name in names:
        if column_key(name) not in covariate_names(samples):
            known = ", ".join(covariate_names(samples)) or "none"
            raise InputError(f"There is no column '{name}' to use as a covariate. The table has: {known}.")
        cells = samples[column_key(name)].astype(str).fillna("")
        if len(missing := np.flatnonzero(used & (cells == "").to_numpy())):
            raise InputError(f"{samples['image'].iloc[missing[0]]} has no value for the covariate '{name}'.")
        values = to_numbers(cells)
        is_number = np.isfinite(values)
        if is_number[used].mean() > 0.5 and not is_number[used].all():
            raise InputError(
                f"The covariate '{name}' mixes numbers with text, such as '{cells[used & ~is_number].iloc[0]}'."
            )
        if not is_number[used].all():
            levels[name] = pd.factorize(cells)[0]
        elif _are_codes(name, values[used]):
            levels[name] = pd.factorize(np.nan_to_num(values))[0]
        else:
            numbers[name] = np.nan_to_num(values)
    return Covariates(
        numeric_names=tuple(numbers),
        numbers=np.array(list(numbers.values()), float).reshape(-1, len(samples)).T,
        categorical_names=tuple(levels),
        levels=np.array(list(levels.values()), int).reshape(-1, len(samples)).T,
    )


def remove_covariates(values: Array, covariates: Covariates, train: Array, out: Array) -> None:
    """Fill `out` with `values` less the covariates' effects, as fitted on the rows `train`. Each voxel's mean stays."""
    matrix = covariates.matrix
    centred = matrix - matrix[train].mean(axis=0)
    centred /= np.where(np.ptp(centred[train], axis=0) > 0, centred[train].std(axis=0), np.inf)
    basis = np.column_stack([np.ones(len(values)), centred])
    solver = np.linalg.pinv(basis[train], rtol=1e-8).astype(np.float32, order="C")
    basis, mean = basis.astype(np.float32), np.empty(values.shape[1], np.float32)

    def remove(voxels: slice) -> None:
        weights, _ = remove_fit(values, out, voxels.start, voxels.stop, basis, solver, train)
        mean[voxels] = weights[0]

    spread(remove, cached_spans(*values.shape))
    for level in covariates.levels.T:
        _equalise_variance(out, level, train)
    out += mean


def _shrunk(ratios: Array, dof: int) -> Array:
    """ComBat's estimate of one level's variances: the posterior mean under an inverse gamma prior fitted to all voxels.

    The prior's width is what is left of the ratios' after their sampling error.
    """
    mean = ratios.mean(dtype=float)
    width = np.mean(ratios.astype(float) ** 2) / (1 + 2 / dof) - mean**2
    prior_dof = 2 * (mean**2 / max(width, 1e-6 * mean**2, 1e-30) + 1)
    return (prior_dof * mean + dof * ratios) / (prior_dof + dof)


def _equalise_variance(residuals: Array, level: Array, train: Array) -> None:
    """Give every level of a covariate the pooled variance, in place. One with under three training rows is left."""
    counts = np.bincount(level[train], minlength=level.max() + 1)
    fitted = np.flatnonzero(counts >= 3)
    if len(fitted) < 2:
        return
    in_train = np.isin(np.arange(len(level)), train)
    members = ((level == fitted[:, None]) & in_train).astype(np.float32)
    spans, dof = cached_spans(*residuals.shape), counts[fitted] - 1
    squares = np.hstack(spread(lambda voxels: members @ residuals[:, voxels] ** 2, spans))
    pooled = squares.sum(axis=0) / dof.sum()
    varies = pooled > 0
    if not varies.any():
        return
    factors = np.ones((len(counts), residuals.shape[1]), np.float32)
    for each, own_squares, own_dof in zip(fitted, squares, dof, strict=True):
        ratios = _shrunk(own_squares[varies] / own_dof / pooled[varies], own_dof)
        factors[each, varies] = 1 / np.sqrt(np.maximum(ratios, 1e-12))
    # The error of a level's mean shrinks its training residuals and swells the others, the more so the smaller it is.
    leverage = np.where(counts >= 3, 1 / np.maximum(counts, 1), 0)[level]
    row_factors = (1 / np.sqrt(np.where(in_train, 1 - leverage, 1 + leverage))).astype(np.float32)

    def scale(voxels: slice) -> None:
        residuals[:, voxels] *= factors[level, voxels] * row_factors[:, None]

    spread(scale, spans)
