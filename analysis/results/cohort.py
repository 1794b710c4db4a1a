"""The results of many subjects, analysed one by one."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from propcache import cached_property

from ..core.arrays import Array
from ..space.grid import Grid, Resampler
from . import tables
from .description import Analysis
from .methods import selectors_of
from .results import Results


def folder_name(number: int, subject: str) -> str:
    """Numbered, because two names may differ only in what a file name cannot hold."""
    safe = re.sub(r"[^\w-]", "_", subject)[:60]
    return f"subjects/{number:02}_{safe}"


@dataclass(frozen=True, eq=False)
class Cohort:
    analysis: Analysis
    members: dict[str, Results] = field(default_factory=dict)  # each with the data of its selected voxels only
    failures: dict[str, str] = field(default_factory=dict)
    complete: bool = False
    waiting: tuple[str, ...] = ()  # the subjects who have not finished; 0.2.0 and earlier did not record them

    @property
    def count_text(self) -> str:
        """Such as "20 subjects" or, while some have not finished, "Only 6 of 20 subjects"."""
        done = len(self.members)
        if self.waiting:
            return f"Only {done} of {done + len(self.failures) + len(self.waiting)} subjects"
        return f"{done} subjects" if self.complete else f"Only the first {done} subjects"

    @property
    def first(self) -> Results:
        return next(iter(self.members.values()))

    @property
    def inputs(self) -> dict[str, str]:
        return {path: value for results in self.members.values() for path, value in results.inputs.items()}

    @property
    def common_space(self) -> bool:
        return all(results.dataset.mni for results in self.members.values())

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Every subject's results, in one long table. `asked` is k, or 0 for a cut of the selector's own."""
        parts = []
        for name, results in self.members.items():
            table = tables.accuracy_table(results)
            cut_at_k = [s.name for s in selectors_of(self.analysis) if not s.has_own_cut]
            asked = table["k"].where(table["selector"].isin(cut_at_k), 0)
            parts.append(table.assign(subject=name, asked=asked, score=[found.score for found in results.evaluations]))
        return pd.concat(parts, ignore_index=True)

    def by_subject(self) -> pd.DataFrame:
        """Selectors by subjects, as in Pujara's Tables 7 to 9."""
        wide = self.scores.pivot_table("score", ["selector", "asked", "classifier"], "subject", sort=False)
        wide = wide.rename(columns=lambda name: f" {name}" if name in ("selector", "k", "classifier", "mean") else name)
        return (
            wide.assign(mean=wide.mean(axis=1))
            .rename_axis(["selector", "k", "classifier"])
            .reset_index()
            .rename_axis(columns=None)
        )

    def count_volume(self, selector: str, k: int, grid: Grid) -> Array:
        """How many subjects selected each place of `grid`."""
        whole, total = grid.whole(), np.zeros(grid.shape, np.float32)
        for results in self.members.values():
            own = results.dataset.grid
            mask = np.asarray(own.mask_image(results.at(k)[selector].voxels(k)).dataobj)
            total += whole.volume(Resampler(whole, own.geometry).nearest(mask))
        return total

    def region_counts(self, k: int) -> pd.DataFrame:
        """How many subjects selected some voxel in each region."""
        every = pd.concat([tables.region_table(results, [k]) for results in self.members.values()])
        counts = every.groupby(["selector", "region"], sort=False)["count"].agg(subjects="size", voxels="sum")
        return counts.reset_index().assign(k=k).sort_values(["subjects", "voxels"], ascending=False)

    def summary(self) -> dict[str, Any]:
        measure = "r2" if self.first.continuous else "balanced_accuracy"
        means = [
            {
                "selector": row.selector,
                "k": int(row.k) or None,
                "classifier": row.classifier,
                measure: row.mean,
                "p_value": None,
            }
            for row in self.by_subject()[["selector", "k", "classifier", "mean"]].itertuples()
        ]
        return {
            "subjects": {name: folder_name(number, name) for number, name in enumerate(self.members, 1)},
            "version": self.first.version,
            "failures": self.failures,
            "waiting": list(self.waiting),
            "complete": self.complete,
            "classes": list(self.first.design.classes),
            "results": means,
        }
