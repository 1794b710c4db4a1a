"""Each fold's predictions, kept between runs in VOXELSIEVE_LEAGUE_CACHE or else in the user's cache folder."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

FOLDER = Path(os.environ.get("VOXELSIEVE_LEAGUE_CACHE") or platformdirs.user_cache_dir("voxelsieve-league"))
OURS, NILEARN = "voxelsieve", f"nilearn-{version('nilearn')}"


class Record(NamedTuple):
    """What one contender made of one fold."""

    signature: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray  # settings x test samples; only the SVM with hindsight has several settings
    seconds: float
    refusal: str = ""  # why the contender cannot run, if so


def signature(study, fold):
    """Numbers that change with the fold's samples, their labels or their cleaning."""
    values, codes = study.fold_data(fold).training.values, study.design.codes
    size = np.abs(values).mean(axis=1, dtype=float)
    return np.concatenate([[values.shape[1]], fold.train_mask, fold.test, codes, size])


def same_fold(a, b):
    """Whether two signatures agree, but for rounding."""
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=0)


def _path(library, contender, task, number):
    return FOLDER / library / task.name / f"{contender}-{number}.npz"


def write(library, contender, task, number, record):
    """Keep a fold, whole or not at all. Folds are numbered across the task's sources."""
    path = _path(library, contender, task, number)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(unfinished, **record._asdict())
    unfinished.replace(path)


def read(library, contender, task, number):
    """The fold's record, or None."""
    path = _path(library, contender, task, number)
    if not path.exists():
        return None
    with np.load(path) as saved:
        return Record(*(saved[field][()] for field in Record._fields))


def read_task(library, contender, task):
    """The records of all the task's folds, or None if any is missing."""
    records = [read(library, contender, task, number) for number in range(task.n_folds * len(task.sources))]
    if any(record is None for record in records):
        return None
    return records
