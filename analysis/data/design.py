"""The part that each sample plays in one analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from propcache import cached_property

from ..core.arrays import Array
from ..core.errors import InputError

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

    @cached_property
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


def _blocks(label: Array, missing: Array, run: Array, time: Array) -> Array:
    """A few missing labels do not end a block. A long stretch of them, such as dropped rest, is a block of its own."""
    rows = np.arange(len(label))
    before = np.maximum.accumulate(np.where(missing, 0, rows))
    after = np.minimum.accumulate(np.where(missing, rows[-1], rows)[::-1])[::-1]
    long = (time[after] - time[before] > GAP_SECONDS - 1e-6) | (run[after] != run[before])
    filled = np.where(long, -1, label[before])
    return np.cumsum(np.r_[False, (filled[1:] != filled[:-1]) | (run[1:] != run[:-1])])


def _numbered(samples: Any, column: str) -> tuple[Array, list[str]]:
    """Each sample's number, in order of first appearance, and the numbers' names."""
    if column not in samples:
        return np.zeros(len(samples["label"]), np.intp), [""]
    numbers, names = pd.factorize(np.asarray(samples[column]), use_na_sentinel=False)
    return numbers, [str(name) for name in names]


def make_design(
    samples: pd.DataFrame | Mapping[str, Array],
    classes: Sequence[str],
    rest: str | None,
    series: bool,
    target: Array | None = None,
) -> Design:
    """The design for a table with a label column, and optionally subject, run and time.

    No `classes` means every condition but rest. A `rest` that does not occur means that there is none.
    """
    label, names = _numbered(samples, "label")
    present, missing = sorted(set(names) - {""}), np.array([not name for name in names])[label]
    if rest in classes:
        raise InputError(f"'{rest}' is the rest condition, so it cannot be a class too. Choose another rest, or none.")
    if unknown := [name for name in classes if name not in present]:
        raise InputError(f"There is no condition '{unknown[0]}'. The conditions are: {', '.join(present)}.")
    chosen = tuple(name for name in present if name != rest and (not classes or name in classes))
    if target is not None and len(np.unique(target[~missing])) < 3:
        raise InputError("The labels hold fewer than three different numbers. Treat them as classes instead.")
    if len(chosen) < 2 and target is None:
        found = f"only one class, '{chosen[0]}'" if chosen else "no class"
        raise InputError(f"There is {found}; telling conditions apart needs at least two besides rest.")
    rest = rest if rest in present else None
    code_of = {name: code for code, name in enumerate((*chosen, rest))}
    codes = np.array([code_of.get(name, UNUSED) for name in names], np.int64)[label]
    (subject, subject_names), (own_run, own_names) = _numbered(samples, "subject"), _numbered(samples, "run")
    run, pairs = pd.factorize(subject * len(own_names) + own_run)
    time = np.asarray(samples["time"], float) if "time" in samples else np.full(len(label), np.nan)
    block = _blocks(label, missing, run, time) if series else np.arange(len(label))
    run_names = tuple(own_names[pair % len(own_names)] for pair in pairs)
    return Design(chosen, rest, codes, subject, run, block, time, series, tuple(subject_names), run_names, target)
