"""What every selector shares: the cut at k, and scikit-learn's interface."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parameters import Method, about
from ..data.design import make_design
from ..data.source import REST
from ..data.training import Training
from ..space.atlas import Regions
from ..space.grid import Grid
from .ranking import Ranking, take_turns


@dataclass(repr=False, eq=False)
class Selector(Method, SelectorMixin, BaseEstimator):
    """A way to rank voxels. A method defines `statistics`, or `rank` if it does more than sort them."""

    study: ClassVar[str] = "Common"  # the heading that it is listed under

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

    def check(self, training: Training) -> list[str]:
        """Raise `InputError` if the method cannot run on this data. Return what the analyst should be told."""
        return []

    def seconds(self, n_samples: int, n_voxels: int, n_classes: int) -> float:
        """Roughly what one fit takes on one core, for the estimate of the time left."""
        return 2e-8 * n_voxels * n_classes

    @property
    def has_own_cut(self) -> bool:
        """Whether the selector has been given a cut of its own, to use instead of k."""
        return False

    def own_count(self, ranking: Ranking) -> int:
        """How many voxels pass that cut."""
        raise NotImplementedError

    def passing(self, training: Training) -> Array:
        ranking = self.rank(training, training.n_voxels)
        return ranking.order[: self.own_count(ranking)]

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
        return self

    def _training(self, X: Any, y: Any, samples: Any, grid: Any, regions: Any) -> Training:
        X, y = validate_data(self, X, y, dtype=(np.float32, np.float64), ensure_min_samples=2, ensure_all_finite=False)
        table = pd.DataFrame(samples).reset_index(drop=True) if samples is not None else pd.DataFrame()
        if samples is not None and len(table) != len(X):
            raise InputError(f"samples has {len(table)} rows for the {len(X)} rows of X.")
        table = table.assign(label=y.astype(str))
        series = "time" in table and bool(table["time"].notna().all())
        design = make_design(table, (), None if self.rest is None else str(self.rest), series)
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


Seed = Annotated[int, about("The seed of the method's random choices.", "Seed", ge=0)]
