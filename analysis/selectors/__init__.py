"""The selectors, by name. A new one is a file here (a folder, if it needs several) and a line in this table."""

from typing import TYPE_CHECKING, Any

from ..core.parameters import look_up
from . import (
    activity,
    anova,
    denoised,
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
        sieve.Sieve,
        anova.Anova,
        denoised.Denoised,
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

GRADED_RANKING = denoised.Denoised.name  # what the graded decoder uses, unless it is given a selector


def named(name: str, **parameters: Any) -> Selector:
    """The selector as an analysis uses it, with its parameters checked."""
    return look_up(SELECTORS, name, "selector").checked(parameters)


def create(name: str, **parameters: Any) -> "Estimator":
    """A selector as a scikit-learn transformer.

    Parameters
    ----------
    name : str
        One of `SELECTORS`, such as "anova".
    **parameters
        `k`, the number of voxels to keep; `rest`, the label of rest; and those that `voxelsieve methods` lists.

    Returns
    -------
    Estimator
        Not yet fitted.

    Examples
    --------
    >>> create("three-way", k=50).fit(X, y).get_support()
    """
    from .estimator import estimator_class

    return estimator_class(look_up(SELECTORS, name, "selector")).checked(parameters)
