"""The selectors, by name. A new one is a file in this folder and a line in this table."""

from typing import TYPE_CHECKING, Any

from ..core.parameters import look_up
from . import (
    activity,
    anova,
    discriminability,
    ensemble,
    fisher,
    genetic,
    layered,
    none,
    relief_f,
    rfe,
    roi_activity,
    scors,
    searchlight,
    sieve,
    three_way,
)
from .base import Selector

if TYPE_CHECKING:
    from .estimator import Estimator

SELECTORS: dict[str, type[Selector]] = {
    method.name: method
    for method in (
        anova.Anova,
        sieve.Sieve,
        searchlight.Searchlight,
        none.AllVoxels,
        activity.Activity,
        discriminability.Discriminability,
        three_way.ThreeWay,
        three_way.SpatialThreeWay,
        three_way.TemporalThreeWay,
        layered.ActivityFirst,
        layered.DiscriminabilityFirst,
        roi_activity.RoiActivity,
        roi_activity.RoiActivityMean,
        fisher.Fisher,
        relief_f.ReliefF,
        genetic.RadiusMarginSearch,
        genetic.JaakkolaHausslerSearch,
        ensemble.Ensemble,
        none.CoarseVoxels,
        scors.Scors,
        rfe.RecursiveElimination,
    )
}
# Those that the simulation lab compares, unless it is given others.
LAB_DEFAULTS = (
    activity.Activity.name,
    discriminability.Discriminability.name,
    three_way.ThreeWay.name,
    sieve.Sieve.name,
)


def named(name: str, **parameters: Any) -> Selector:
    return look_up(SELECTORS, name, "selector").checked(parameters)


def create(name: str, **parameters: Any) -> "Estimator":
    """A scikit-learn selector, such as `create("three-way", k=50)`."""
    from .estimator import estimator_class

    return estimator_class(look_up(SELECTORS, name, "selector")).checked(parameters)
