"""The part that each sample plays in one analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.once import once

UNUSED = -1
GAP_SECONDS = 10.0  # the haemodynamic response links volumes that are closer than this


@dataclass(frozen=True, eq=False)
class Design:
    classes: tuple[str, ...]  # sorted
    rest: str | None
    codes: Array  # the index of each sample's class; len(classes) for rest; UNUSED for the others
    subject: Array  # numbers from 0, as are runs and blocks, which are counted across subjects
    run: Array
    block: Array  # consecutive volumes of one condition; each map is a block of its own
    time: Array  # seconds within the run
    series: bool
    subject_names: tuple[str, ...]
    run_names: tuple[str, ...]
    target: Array | None = None  # numbers to predict, if there are; all the samples are then of one class

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def conditions(self) -> tuple[str, ...]:
        return (*self.classes, self.rest) if self.rest else self.classes

    @once
    def class_rows(self) -> Array:
        """The samples that are classified. Rest is never one of them."""
        return np.flatnonzero((self.codes >= 0) & (self.codes < self.n_classes))

    @property
    def truth(self) -> Array:
        """What is predicted: each sample's class, or its number."""
        return self.codes if self.target is None else self.target

    def within(self, rows: Array) -> "Design":
        """The design with only the flagged rows in use."""
        return replace(self, codes=np.where(rows, self.codes, UNUSED))


def _blocks(labels: pd.Series, run: Array, time: Array) -> Array:
    """A few missing labels do not end a block. A long stretch of them, such as dropped rest, is a block of its own."""
    clock = pd.Series(time, labels.index).mask(labels == "")
    long = ~(clock.bfill() - clock.ffill()).between(0, GAP_SECONDS - 1e-6) & ~np.isnan(time)
    filled = labels.mask((labels == "") & ~long).ffill().fillna("").to_numpy()
    return np.cumsum(np.r_[False, (filled[1:] != filled[:-1]) | (run[1:] != run[:-1])])


def make_design(
    samples: pd.DataFrame, classes: Sequence[str], rest: str | None, series: bool, target: Array | None = None
) -> Design:
    """The design for a table with a label column, and optionally subject, run and time.

    No `classes` means every condition but rest. A `rest` that does not occur means that there is none.
    """
    labels = samples["label"]
    present = sorted(set(labels.unique()) - {""})
    if rest in classes:
        raise InputError(f"'{rest}' is the rest condition, so it cannot be a class too. Choose another rest, or none.")
    if unknown := [name for name in classes if name not in present]:
        raise InputError(f"There is no condition '{unknown[0]}'. The conditions are: {', '.join(present)}.")
    chosen = tuple(name for name in present if name != rest and (not classes or name in classes))
    if target is not None and len(np.unique(target[labels != ""])) < 3:
        raise InputError("The labels hold fewer than three different numbers. Treat them as classes instead.")
    if len(chosen) < 2 and target is None:
        found = f"only one class, '{chosen[0]}'" if chosen else "no class"
        raise InputError(f"There is {found}; telling conditions apart needs at least two besides rest.")
    rest = rest if rest in present else None
    codes = pd.Index([*chosen, rest] if rest else chosen).get_indexer(labels).astype(np.int64)
    blank = pd.Series("", samples.index)
    subjects, runs = samples.get("subject", blank).astype(str), samples.get("run", blank).astype(str)
    subject, subject_names = pd.factorize(subjects)
    run, pairs = pd.MultiIndex.from_arrays([subjects, runs]).factorize()
    time = samples["time"].to_numpy(float) if "time" in samples else np.full(len(samples), np.nan)
    block = _blocks(labels, run, time) if series else np.arange(len(samples))
    run_names = tuple(name for _, name in pairs)
    return Design(chosen, rest, codes, subject, run, block, time, series, tuple(subject_names), run_names, target)
