"""Random permutations that keep the labels' relation to the covariates."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from .order import rank_within

_SWEEPS = 40  # of proposed swaps; by then a permutation has forgotten where it started


@dataclass(frozen=True, eq=False)
class Exchange:
    """Permutes units within strata and, given covariates, mostly among units that are alike in them.

    The second is the conditional permutation of Berrett et al. 2020: a permutation is as likely as the
    labels that it gives are, under a model of the labels given the covariates.
    """

    stratum: Array
    labels: Array | None = None  # units x columns
    log_odds: Array | None = None  # units x columns: how much each unit's covariates favour each column of `labels`

    @classmethod
    def of(cls, stratum: Array, labels: Array, covariates: Array) -> "Exchange":
        """`labels` and `covariates` are units x columns. Covariates that are constant within strata play no part."""
        stratum = np.unique(stratum, return_inverse=True)[1]
        covariates = covariates - covariates.mean(axis=0)
        # With squares, it is kept too if one group has the young and the old, and the other those between.
        predictors = _centred(np.hstack([covariates, covariates**2]), stratum)
        predictors = predictors[:, predictors.std(axis=0) > 1e-9 * np.abs(predictors).max(axis=0, initial=1e-100)]
        labels = _centred(labels, stratum)
        if not predictors.size or not labels.any():
            return cls(stratum)
        predictors /= predictors.std(axis=0)
        fitted = predictors @ np.linalg.lstsq(predictors, labels, rcond=1e-6)[0]
        residuals = labels - fitted
        # The floor keeps the odds finite where the covariates give the labels exactly.
        covariance = residuals.T @ residuals + 1e-6 * np.sum(labels**2) * np.eye(labels.shape[1])
        dof = max(len(labels) - (stratum.max() + 1), 1)
        return cls(stratum, labels, fitted @ np.linalg.inv(covariance / dof))

    @property
    def conditional(self) -> bool:
        """Whether covariates make some permutations likelier than others."""
        return self.log_odds is not None

    def draw(self, rng: np.random.Generator) -> Array:
        """For each unit, the unit whose label it takes."""
        donor, by_stratum = np.arange(len(self.stratum)), np.argsort(self.stratum, kind="stable")
        if self.labels is None or self.log_odds is None:
            donor[by_stratum] = self._shuffled_units(rng)
            return donor
        strata = self.stratum[by_stratum]
        pair_starts = np.flatnonzero((rank_within(strata)[:-1] % 2 == 0) & (strata[:-1] == strata[1:]))
        for _ in range(_SWEEPS):
            units = self._shuffled_units(rng)
            first, second = units[pair_starts], units[pair_starts + 1]
            change = self.labels[donor[second]] - self.labels[donor[first]]
            log_ratio = np.sum(change * (self.log_odds[first] - self.log_odds[second]), axis=1)
            swapped = log_ratio > rng.logistic(size=len(first))
            first, second = first[swapped], second[swapped]
            donor[first], donor[second] = donor[second], donor[first]
        return donor

    def _shuffled_units(self, rng: np.random.Generator) -> Array:
        """The units, sorted by stratum and in random order within each."""
        return np.argsort(self.stratum + rng.random(len(self.stratum)))


def group_means(values: Array, group: Array) -> Array:
    """Groups x columns, for groups that are numbered from 0 with no gap."""
    totals = np.zeros((group.max() + 1, values.shape[1]))
    np.add.at(totals, group, values)
    return totals / np.bincount(group)[:, None]


def _centred(values: Array, group: Array) -> Array:
    centred = values - group_means(values, group)[group]
    # What is left of a constant is rounding.
    centred[np.abs(centred) < 1e-12 * np.abs(values).max(axis=0, initial=0)] = 0
    return centred
