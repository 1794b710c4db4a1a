"""The league's tasks: which real data, which classes, and which folds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import making
import numpy as np
import pandas as pd

from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.data.splits import Fold, split_unit
from voxelsieve.analysis.importing.sources.recognise import recognise
from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import make_study, open_data

# The default decoder's settings were chosen on the first kind. The two may share scans, but not a question.
DEVELOPMENT, HELD_OUT = "development", "held out"

_open_data = lru_cache(maxsize=4)(open_data)


@dataclass(frozen=True)
class Task:
    """One row of the league. Each source is analysed alone, and their predictions are pooled."""

    name: str
    title: str
    role: str
    sources: tuple[Callable, ...]  # each makes a Source from the folder of real data
    n_train: int  # runs or subjects; all the others are tested
    n_folds: int  # of each source
    classes: tuple[str, ...] = ()

    def studies(self, real):
        """Each source's study, with no sums left over from earlier work."""
        return [make_study(Analysis(classes=self.classes), _open_data(source(real))) for source in self.sources]

    def folds(self, study):
        """The runs or subjects stand in a ring, and each fold trains on a stretch that starts further round it."""
        design = study.design
        unit = getattr(design, split_unit(design))
        ring = _classes_in_turn(design, unit)
        folds = []
        for number in range(self.n_folds):
            start = number * len(ring) // self.n_folds
            train_mask = np.isin(unit, np.roll(ring, -start)[: self.n_train])
            test = design.class_rows[~train_mask[design.class_rows]]
            folds.append(Fold(str(number), train_mask, test))
        return folds


def _classes_in_turn(design, unit):
    """The units in order. Where each has one class, the classes alternate, so that any stretch is balanced."""
    rows = design.class_rows
    first_class = pd.Series(design.codes[rows]).groupby(unit[rows]).min()
    turn = first_class.groupby(first_class).cumcount()
    return first_class.index.to_numpy()[np.lexsort((first_class, turn))]


def _woo(real):
    return Source(labels=real / "woo2014-pain" / "labels.tsv")


def _wager(real):
    return recognise([real / "wager2008-emoreg"]).replace(label_column="Y_Reappraisal_Success", median_split=True)


def _connolly(subject, region, label_column, real):
    folder = real / "connolly2012-species"
    mask = folder / subject / f"{region}_mask.nii.gz"
    return Source(
        labels=folder / "labels.tsv", subjects=subject, mask=str(mask), label_column=label_column, kind="maps"
    )


def _haxby_tasks():
    sources = (making.haxby_slice,)
    for n_runs in (9, 3, 1):
        yield Task(f"haxby-8-{n_runs}", f"Haxby, 8 classes, {n_runs} of 12 runs", DEVELOPMENT, sources, n_runs, 4)
    for pair in (("face", "house"), ("cat", "face"), ("chair", "shoe"), ("bottle", "scissors")):
        for n_runs in (9, 3):
            title = f"Haxby, {' / '.join(pair)}, {n_runs} of 12 runs"
            yield Task(f"haxby-{'-'.join(pair)}-{n_runs}", title, HELD_OUT, sources, n_runs, 4, pair)


def _connolly_tasks():
    """A half of the data has one map of each species, and so two of each kind of animal."""
    groups = [
        ("vt", 1, 4, DEVELOPMENT),
        ("vt", 5, 8, HELD_OUT),
        ("ev", 1, 8, HELD_OUT),
        ("brain", 1, 4, DEVELOPMENT),
        ("brain", 5, 8, HELD_OUT),
    ]
    for noun, n_classes, column in (("species", 6, "label"), ("kinds", 3, "kind")):
        for region, first, last, role in groups:
            sources = tuple(partial(_connolly, f"s{number:02}", region, column) for number in range(first, last + 1))
            title = f"Connolly, {n_classes} {noun}, {region}, subjects {first} to {last}"
            yield Task(f"connolly-{noun}-{region}-{first}to{last}", title, role, sources, 1, 2)


_OBJECTS = (making.whole_brain,)
TASKS = [
    *_haxby_tasks(),
    Task("objects-3", "Objects, 3 classes, 1 of 2 runs", DEVELOPMENT, _OBJECTS, 1, 2),
    Task("objects-2", "Objects, living / non-living, 1 of 2 runs", HELD_OUT, _OBJECTS, 1, 2, ("living", "non_living")),
    Task("woo-47", "Woo, heat / warmth, 47 of 59 subjects", DEVELOPMENT, (_woo,), 47, 5),
    Task("woo-12", "Woo, heat / warmth, 12 of 59 subjects", DEVELOPMENT, (_woo,), 12, 4),
    Task("wager-24", "Wager, high / low success, 24 of 30 subjects", HELD_OUT, (_wager,), 24, 5),
    Task("wager-10", "Wager, high / low success, 10 of 30 subjects", HELD_OUT, (_wager,), 10, 3),
    *_connolly_tasks(),
]
