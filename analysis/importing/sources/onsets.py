"""Events from BIDS events files, SPM conditions files and FSL three-column files."""

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted

from ...core.errors import InputError
from ...data.source import Source
from ...files.tables import has_header, numbers, read_table
from .inputs import Inputs, Timing
from .naming import entities, natural_order, subject_in
from .pairing import pair
from .spm import read_conditions
from .tables import ask_for_column, chosen_column

_RUN = re.compile(r"(?<![a-z])(?:run|sess(?:ion)?)[-_]?(\d+)", re.IGNORECASE)
_BIDS_PARTS = re.compile(r"(?<![a-z])(?:sub|ses|task)-[a-z0-9]+", re.IGNORECASE)


def read_events(path: Path, label_column: str | None = None) -> pd.DataFrame:
    """A BIDS events file as onset, duration and label."""
    table = read_table(path, ("onset", "duration", "trial_type"))
    if not has_header(table) or not {"onset", "duration"} <= set(table):
        raise InputError(f"{path}: an events file needs a header with the columns onset and duration.")
    column = chosen_column(table, label_column, ("trial_type",), path)
    if column is None:
        raise ask_for_column(table, path, "trial_type")
    onset, duration = numbers(table, "onset", path), np.nan_to_num(numbers(table, "duration", path))
    if (duration < 0).any():
        raise InputError(f"{path}: row {np.argmax(duration < 0) + 1} has a negative duration.")
    return pd.DataFrame({"onset": onset, "duration": duration, "label": table[column]})


def timing_of(path: Path, source: Source) -> Timing:
    if path.suffix.lower() != ".mat":
        return Timing(read_events(path, source.label_column), str(path))
    events = read_conditions(path)
    if source.onset_units is None:
        raise InputError(
            f"{path}: SPM does not record here whether onsets are seconds or scans. Say which (--onset-units)."
        )
    return Timing(events, str(path), source.onset_units == "scans")


def read_three_columns(path: Path) -> pd.DataFrame:
    """An FSL onset file. Its condition is the file's name, less what names the run; rows of weight 0 are no events."""
    label = _BIDS_PARTS.sub("", _RUN.sub("", path.stem)).strip("_-. ") or path.stem
    if path.is_file() and not path.stat().st_size:
        return pd.DataFrame({"onset": [], "duration": [], "label": label})
    table = read_table(path, ("onset",))
    if table.shape[1] != 3:
        raise InputError(
            f"{path}: an FSL onset file has three columns (onset, duration, weight), not {table.shape[1]}."
        )
    onset, duration, weight = (numbers(table, name, path) for name in table)
    return pd.DataFrame({"onset": onset, "duration": np.nan_to_num(duration), "label": label})[weight != 0]


def _run_named(path: Path) -> tuple[str | None, ...]:
    """The subject, session and run that a file's name gives, or else its folder's."""
    numbers = _RUN.findall(path.name) or _RUN.findall(path.absolute().parent.name)
    return subject_in(path), entities(path).get("ses"), *(str(int(number)) for number in numbers)


def _onsets_by_run(paths: tuple[Path, ...], images: list[Path]) -> list[Timing]:
    """A run's files share a folder, or a run number in their names. Runs are paired by name, or else by order."""
    folders, runs = list(dict.fromkeys(path.parent for path in paths)), dict[Any, list[Path]]()
    # Listed condition by condition, a run that lacks the first would come late. So only two listings give an order.
    in_turn = len(list(itertools.groupby(path.parent for path in paths))) == len(folders)
    alike = len(paths) == len(folders) * len({path.name for path in paths})
    folders = natural_order(folders) if in_turn or alike else natsorted(folders, key=str)
    for path in paths:
        numbered = [str(int(number)) for number in _RUN.findall(path.name)]
        runs.setdefault((folders.index(path.parent), *_BIDS_PARTS.findall(path.name), *numbered), []).append(path)
    if len(runs) != len(images):
        raise InputError(
            f"{paths[0]}: the onset files make {len(runs)} runs, and the images {len(images)}. Put each run's files "
            "in a folder of their own, or name them such as face_run1.txt."
        )
    groups = [runs[key] for key in natsorted(runs)]
    for part in (slice(None), slice(2, None)):  # the whole names, or else the run numbers alone
        named = {_run_named(group[0])[part]: group for group in groups}
        if len(named) == len(groups) and named.keys() == set(wanted := [_run_named(image)[part] for image in images]):
            groups = [named[name] for name in wanted]
            break
    return [Timing(pd.concat(map(read_three_columns, group), ignore_index=True), str(group[0])) for group in groups]


def from_event_files(source: Source) -> Inputs:
    def timings(runs: list[Path]) -> list[Timing]:
        if source.onsets:
            return _onsets_by_run(source.onsets, runs)
        paired = [path for path in pair(runs, source.events, "events", source, inputs) if path]
        inputs.read += paired
        return [timing_of(path, source) for path in paired]

    inputs = Inputs.of(source.images)
    inputs.timings = timings
    inputs.read = [path for path in (*source.events, *source.onsets) if path.exists() and path.stat().st_size]
    return inputs
