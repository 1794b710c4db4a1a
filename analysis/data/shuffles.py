"""Shuffling labels as the design allows: whole subjects between groups, else whole runs, else blocks within a run."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array
from .design import Design


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Labels move between units of one stratum, and a unit's samples keep one label."""

    design: Design
    description: str
    rows: Array
    unit_of_row: Array
    label: Array  # for each unit; units are sorted by stratum
    stratum: Array

    @classmethod
    def of(cls, design: Design, with_rest: bool = False) -> "Shuffler":
        """Rest stays where it is, unless `with_rest` exchanges it with the tasks, to test for activity."""
        rows = np.flatnonzero(design.codes >= 0) if with_rest else design.class_rows
        within = "runs" if len(set(design.run_names)) > 1 or design.series else "subjects"
        levels = {
            "whole subjects": (design.subject, 0 * design.subject),
            "whole runs within subjects": (design.run, design.subject),
            f"{'whole blocks' if design.series else 'maps'} within {within}": (design.block, design.run),
        }
        truth = design.truth[rows]
        for description, (units, strata) in levels.items():
            keys = strata[rows] * len(design.codes) + units[rows]
            _, first, unit_of_row = np.unique(keys, return_index=True, return_inverse=True)
            if (truth == truth[first][unit_of_row]).all():
                return cls(design, description, rows, unit_of_row, truth[first], strata[rows[first]])
        raise AssertionError("a block has one label")

    def shuffled(self, rng: np.random.Generator) -> Design:
        order = np.argsort(self.stratum + rng.random(len(self.stratum)))
        truth = self.design.truth.copy()
        truth[self.rows] = self.label[order][self.unit_of_row]
        return replace(self.design, codes=truth) if self.design.target is None else replace(self.design, target=truth)

    def least_p(self) -> float:
        """The least p of endless permutations. Swapping the names of like-sized classes changes no score."""
        names, label = np.unique(self.label, return_inverse=True)
        counts = np.zeros((len(names), self.stratum.max() + 1), int)
        np.add.at(counts, (label, self.stratum), 1)
        alike = Counter(map(tuple, counts)).values() if self.design.target is None else ()
        ways = sum(math.lgamma(n + 1) for n in counts.sum(axis=0)) - sum(math.lgamma(n + 1) for n in counts[counts > 1])
        return min(1.0, math.exp(sum(math.lgamma(n + 1) for n in alike) - ways))
