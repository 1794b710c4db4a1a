"""Selectors as scikit-learn estimators. An analysis never imports this, because scikit-learn is slow to import."""

from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.arrays import Array
from ..core.errors import InputError
from ..data.design import make_design
from ..data.source import SCORED
from ..preprocessing.averaging import column_means
from ..preprocessing.training import Training
from ..space.atlas import Regions
from ..space.grid import Grid
from .base import Selector
from .ranking import Shortlist


def _region_numbers(regions: Regions | Array | None, grid: Any) -> Array | None:
    if regions is None:
        return None
    if isinstance(regions, Regions):
        return regions.of(grid)
    names, numbers = np.unique(np.asarray(regions), return_inverse=True)
    return np.where(np.isin(names.astype(str), ("0", "0.0", "", "unlabelled"))[numbers], 0, numbers + 1)


class Estimator(Selector, SelectorMixin, BaseEstimator):
    def fit(
        self,
        X: Any,
        y: Any,
        samples: pd.DataFrame | None = None,
        grid: Grid | Array | None = None,
        regions: Regions | Array | None = None,
    ) -> Self:
        """Rank the columns of `X`. `y` may hold the rest label.

        `samples` may give each row's subject, run and time; `grid` the columns' places, as a `Grid` or a 3-D mask;
        `regions` each column's region.
        """
        self.checked({key: value for key, value in self.parameters().items() if key not in ("k", "rest")})
        training = self._training(X, y, samples, grid, regions)
        if not self.has_own_cut and not (isinstance(self.k, int | np.integer) and 1 <= self.k <= training.n_voxels):
            raise InputError(f"k = {self.k} voxels cannot be chosen from {training.n_voxels} feature(s).")
        self.notices_ = self.check(training)
        ranking = self.rank(training, training.n_voxels if self.slow or self.has_own_cut else self.k)
        if len(ranking.order) < training.n_voxels and not isinstance(ranking, Shortlist):
            ranking = self.rank(training, training.n_voxels)
        self._fitted_ranking = ranking
        self.scores_, self.details_ = ranking.finite_scores, ranking.details
        self.n_selected_ = self.own_count(ranking) if self.has_own_cut else self.k
        self.groups_ = self.groups(training)
        return self

    @property
    def ranking_(self) -> Array:
        """Each voxel's place, from 1. Sorting them all can take longer than the fit, so it waits until asked for."""
        check_is_fitted(self)
        return self._fitted_ranking.ranks

    def transform(self, X: Any) -> Array:
        chosen = super().transform(X)
        if self.groups_ is None:
            return chosen
        return column_means(np.asarray(chosen, float), self.groups_[self.get_support()])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = super().get_feature_names_out(input_features)
        if self.groups_ is None:
            return names
        return np.array([f"group{group}" for group in np.unique(self.groups_[self.get_support()])], object)

    def _training(self, X: Any, y: Any, samples: Any, grid: Any, regions: Any) -> Training:
        X, y = validate_data(self, X, y, dtype=(np.float32, np.float64), ensure_min_samples=2, ensure_all_finite=False)
        table = {}
        if samples is not None:
            samples = pd.DataFrame(samples)
            if len(samples) != len(X):
                raise InputError(f"samples has {len(samples)} rows for the {len(X)} rows of X.")
            table = {key: np.asarray(samples[key]) for key in ("subject", "run", "time") if key in samples}
        target = y.astype(float) if y.dtype.kind == "f" and (y != np.round(y)).any() else None
        if target is not None and not self.continuous:
            raise InputError(f"Unknown label type for {self.name}: it needs classes, and y holds fractions.")
        table["label"] = y.astype(str) if target is None else np.full(len(y), SCORED)
        series = "time" in table and bool(pd.notna(table["time"]).all())
        design = make_design(table, (), None if self.rest is None else str(self.rest), series, target)
        if grid is not None and not isinstance(grid, Grid):
            grid = Grid.from_mask(np.asarray(grid, bool))
        regions = _region_numbers(regions, grid)
        for name, size in (("grid", grid and grid.n_voxels), ("regions", None if regions is None else len(regions))):
            if size not in (None, X.shape[1]):
                raise InputError(f"{name} has {size} voxels for the {X.shape[1]} columns of X.")
        training = Training(np.ascontiguousarray(X), design, grid, regions)
        if (
            training.moments.any_constant and not np.isfinite(training.moments.variance).all()
        ):  # saves a pass over the data
            raise InputError("X contains NaN or infinity. Leave those voxels out.")
        return training

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        support = np.zeros(len(self.scores_), bool)
        support[self._fitted_ranking.order[: self.n_selected_]] = True
        return support

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __reduce__(self) -> tuple[Any, ...]:
        """Its class is made on demand, so pickle cannot find it by name."""
        return _blank, (type(self).__bases__[0],), self.__getstate__()


@cache
def estimator_class(method: Any) -> Any:
    return type(method.__name__, (method, Estimator), {"__doc__": method.__doc__, "__module__": method.__module__})


def _blank(method: Any) -> Estimator:
    return estimator_class(method)()
