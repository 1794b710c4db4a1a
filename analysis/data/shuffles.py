"""Shuffling labels as the design allows: whole subjects between groups, else whole runs, else blocks within a run."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from .design import Design
from .splits import presence


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Labels move between units of one stratum, and a unit's samples keep one label."""

    design: Design
    unit_name: str
    rows: Array
    unit_of_row: Array
    label: Array  # for each unit; units are sorted by stratum
    stratum: Array

    @classmethod
    def of(cls, design: Design, with_rest: bool = False) -> "Shuffler":
        """Rest stays where it is, unless `with_rest` exchanges it with the tasks, to test for activity."""
        roles = replace(design, classes=design.conditions, rest=None) if with_rest else design
        rows = roles.class_rows
        levels = {"subject": 0 * design.subject, "run": design.subject, "block": design.run}
        name = next(name for name in levels if presence(roles, getattr(design, name)).sum(axis=1).max() == 1)
        units, strata = getattr(design, name)[rows], levels[name][rows]
        _, first, unit_of_row = np.unique(strata * len(design.codes) + units, return_index=True, return_inverse=True)
        return cls(design, name, rows, unit_of_row, design.codes[rows[first]], strata[first])

    def shuffled(self, rng: np.random.Generator) -> Design:
        order = np.argsort(self.stratum + rng.random(len(self.stratum)))
        codes = self.design.codes.copy()
        codes[self.rows] = self.label[order][self.unit_of_row]
        return replace(self.design, codes=codes)

    def log_labellings(self) -> float:
        """The logarithm of the number of different labellings."""
        cells = np.unique(self.stratum * (self.label.max() + 1) + self.label, return_counts=True)[1]
        strata = np.unique(self.stratum, return_counts=True)[1]
        return sum(math.lgamma(n + 1) for n in strata) - sum(math.lgamma(n + 1) for n in cells)
