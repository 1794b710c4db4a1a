"""The activity test with a quota for each region, as Pujara describes it from Mitchell and colleagues."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..preprocessing.training import Training
from .activity import Activity
from .ranking import Ranking


@dataclass(repr=False, eq=False)
class RoiActivity(Activity):
    """The most active voxels of every atlas region: the regions take turns, so each gets an equal quota."""

    name = "roi-activity"
    title = "Activity by region"
    ordered_by = "the regions take turns"
    uses_atlas, p_map = True, None

    def check(self, training: Training) -> list[str]:
        if training.regions is None or not training.regions.any():
            raise InputError("A quota for each region needs an atlas. Say that the data is in MNI space, or give one.")
        n_regions = int(np.count_nonzero(np.bincount(training.regions)[1:]))
        short = [f"{self.name} has {self.k} voxels for {n_regions} regions, so the least active regions get none."]
        return super().check(training) + short * (self.k < n_regions)

    def rank(self, training: Training, count: int) -> Ranking:
        assert training.regions is not None
        activity = super().rank(training, training.n_voxels)
        region = training.regions[activity.order]
        grouped = np.argsort(region, kind="stable")
        turn = np.empty(len(region), np.intp)
        turn[grouped] = np.arange(len(region)) - np.searchsorted(region[grouped], region[grouped])
        turn[region == 0] = len(region)
        turn[np.isnan(activity.scores[activity.order])] = len(region) + 1
        return Ranking(activity.scores, activity.order[np.argsort(turn, kind="stable")])


@dataclass(repr=False, eq=False)
class RoiActivityMean(RoiActivity):
    """The same voxels, averaged to one feature for each region."""

    name = "roi-activity-mean"
    title = "Activity by region, averaged"

    def groups(self, training: Training) -> Array | None:
        return training.regions
