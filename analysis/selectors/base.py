"""What every selector shares: the cut at k, and scikit-learn's interface."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parameters import Method
from ..data.averaging import column_means
from ..data.design import make_design
from ..data.source import REST, SCORED
from ..data.training import Training
from ..space.atlas import Regions
from ..space.grid import Grid
from .ranking import Ranking, take_turns


@dataclass(repr=False, eq=False)
class Selector(Method, SelectorMixin, BaseEstimator):
    """A way to rank voxels. A method defines `statistics`, or `rank` if it does more than sort them."""

    study: ClassVar[str] = "Common"  # the heading that it is listed under
    cut: ClassVar[str | None] = None  # the parameter that, when it is set, cuts the ranking instead of k
    slow: ClassVar[bool] = False  # whether its rankings are worth remembering from one run to the next
    searches_k: ClassVar[bool] = False  # whether each count needs a fit of its own
    continuous: ClassVar[bool] = False  # whether it can also select for labels that are numbers
    p_map: ClassVar[Literal["active", "discriminative"] | None] = None  # what a voxel-wise p of its scores would say
    uses_atlas: ClassVar[bool] = False
    baseline: ClassVar[bool] = False  # whether it keeps every voxel, and so has no map

    k: int = 50
    rest: str | None = REST

    def statistics(self, training: Training) -> Array:
        """One or more rows of scores, a column for each voxel. Higher is better, and rows take turns."""
        raise NotImplementedError

    def rank(self, training: Training, count: int) -> Ranking:
        """The scores, and at least the best `count` voxels in order."""
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics = np.atleast_2d(self.statistics(training))
        statistics[:, training.constant] = np.nan
        return take_turns(statistics, count)

    def best(self, training: Training, count: int) -> Ranking:
        """As `rank`, for where only the order and the highest scores matter. A method may leave the others out."""
        return self.rank(training, count)

    def check(self, training: Training) -> list[str]:
        """Raise `InputError` if the method cannot run on this data. Return what the analyst should be told."""
        return []

    def prepared(self, training: Training) -> "Selector":
        """The selector to use in every fold. It may take sizes from all the data, but never values."""
        return self

    def without_extras(self) -> "Selector":
        """The selector less any work that only its `variants` need."""
        return self

    def seconds(self, training: Training) -> float:
        """Roughly what one fit takes on one core, for the estimate of the time left."""
        return 2e-8 * training.n_voxels * training.design.n_classes

    @property
    def has_own_cut(self) -> bool:
        """Whether the selector has been given a cut of its own, to use instead of k."""
        return self.baseline or (self.cut is not None and getattr(self, self.cut) is not None)

    def own_count(self, ranking: Ranking) -> int:
        """How many voxels pass that cut."""
        if self.cut is None:
            return len(ranking.scores)
        return int(np.count_nonzero(ranking.scores >= getattr(self, self.cut)))

    def groups(self, training: Training) -> Array | None:
        """For a method that averages voxels into features, each voxel's group."""
        return None

    def variants(self, ranking: Ranking) -> Iterator[tuple[dict[str, Any], Array]]:
        """Further cuts whose accuracy the method's paper plots: (its settings, the voxels)."""
        return iter(())

    def describe(self, training: Training, ranking: Ranking) -> dict[str, Array]:
        """Details that are worth their cost once, on all the data, but not in every fold."""
        return {}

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
        ranking = self.rank(training, training.n_voxels)
        self.scores_, self.ranking_, self.details_ = ranking.finite_scores, ranking.ranks, ranking.details
        self.n_selected_ = self.own_count(ranking) if self.has_own_cut else self.k
        self.groups_ = self.groups(training)
        return self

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
        table = pd.DataFrame(samples).reset_index(drop=True) if samples is not None else pd.DataFrame()
        if samples is not None and len(table) != len(X):
            raise InputError(f"samples has {len(table)} rows for the {len(X)} rows of X.")
        target = y.astype(float) if y.dtype.kind == "f" and (y != np.round(y)).any() else None
        if target is not None and not self.continuous:
            raise InputError(f"Unknown label type for {self.name}: it needs classes, and y holds fractions.")
        table = table.assign(label=y.astype(str) if target is None else np.full(len(y), SCORED))
        series = "time" in table and bool(table["time"].notna().all())
        design = make_design(table, (), None if self.rest is None else str(self.rest), series, target)
        if grid is not None and not isinstance(grid, Grid):
            grid = Grid.from_mask(np.asarray(grid, bool))
        if isinstance(regions, Regions):
            regions = regions.of(grid)
        elif regions is not None:
            names = np.asarray(regions)
            outside = np.isin(names.astype(str), ("0", "0.0", "", "unlabelled"))
            regions = np.where(outside, 0, np.unique(names, return_inverse=True)[1] + 1)
        for name, size in (("grid", grid and grid.n_voxels), ("regions", None if regions is None else len(regions))):
            if size not in (None, X.shape[1]):
                raise InputError(f"{name} has {size} voxels for the {X.shape[1]} columns of X.")
        training = Training(np.ascontiguousarray(X), design, grid, regions)
        if not np.isfinite(training.moments.variance).all():  # saves a pass over the data
            raise InputError("X contains NaN or infinity. Leave those voxels out.")
        return training

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "ranking_")
        return self.ranking_ <= self.n_selected_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit_key(self) -> str:
        """Everything that `rank` depends on. Selectors that differ only in their cut share a fit."""
        ignored = (self.cut, None if self.searches_k else "k")
        return repr((self.name, {name: value for name, value in self.parameters().items() if name not in ignored}))
