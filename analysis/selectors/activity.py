"""Pujara's activity test: each class against rest."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import kernel
from ..core.parameters import about
from ..preprocessing.training import Training
from .base import Selector
from .pairing import Paired, check_pairing, paired_moments

AgainstZero = Annotated[bool, about("Test against zero, for maps that are already contrasts against a baseline.")]
PlainDifference = Annotated[bool, about("Use the difference of the means alone, in the input's units.")]


@kernel
def _rise(mean: Array, variance: Array, rest_mean: Array, rest_variance: Array) -> Array:
    statistic = np.empty(mean.shape)
    for c in range(len(mean)):
        for v in range(len(rest_mean)):
            statistic[c, v] = 2 * (mean[c, v] - rest_mean[v]) / (np.sqrt(variance[c, v]) + np.sqrt(rest_variance[v]))
    return statistic


@dataclass(repr=False, eq=False)
class Activity(Selector):
    """Voxels that rise above rest. The classes' rankings are interleaved; classes are never compared."""

    name = "activity"
    title = "Activity"
    colour = "#E69F00"
    study = "Pujara 2005"
    p_map: ClassVar[Literal["active", "discriminative"] | None] = "active"

    only_class: Annotated[str | None, about("Test this class alone.")] = None
    two_sided: Annotated[bool, about("Count a fall below rest as activity too.")] = False
    plain_difference: PlainDifference = False
    against_zero: AgainstZero = False
    paired: Paired = False

    @classmethod
    def lab_parameters(cls, first_task: str) -> dict[str, Any]:
        """The theory compares the first task alone with rest."""
        return {"only_class": first_task}

    def check(self, training: Training) -> list[str]:
        if self.only_class is not None and self.only_class not in training.design.classes:
            raise InputError(f"{self.name}.only_class: '{self.only_class}' is not one of the classes.")
        if self.against_zero and training.fits:
            raise InputError(f"{self.name}.against_zero is for contrast maps; a cleaned series has no true zero.")
        if not self.against_zero and not training.has_rest:
            raise InputError(
                "An activity test compares each class with rest, and there are no rest samples. Choose the rest "
                "condition or, for contrast maps, set the selector to test against zero.",
                hint=f"Use --rest, or --set {self.name}.against_zero=true.",
            )
        if self.paired and self.against_zero:
            raise InputError(f"{self.name}: a contrast against zero is already within its subject. Turn paired off.")
        if self.paired:
            check_pairing(training, with_rest=True, plain_difference=self.plain_difference)
        return []

    def statistics(self, training: Training) -> Array:
        Activity.check(self, training)  # A fold may have lost all its rest.
        classes = training.design.classes
        tested: slice | list[int] = slice(len(classes))
        if self.only_class is not None:
            tested = [classes.index(self.only_class)]
        conditions = training.moments
        if self.paired:
            conditions = paired_moments(training, with_rest=True)
        means, variances = conditions.mean, conditions.variance
        if self.plain_difference:
            statistic = training.unscaled.mean[tested].copy()
            if not self.against_zero:
                statistic -= training.unscaled.mean[-1]
        elif self.against_zero:
            statistic = means[tested] / np.sqrt(variances[tested])
        else:
            statistic = _rise(means[tested], variances[tested], means[-1], variances[-1])
        if self.two_sided:
            return np.abs(statistic)
        return statistic
