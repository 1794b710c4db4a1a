"""Label tables: a row for each volume or map."""

import itertools
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...data.source import Source
from ...files.images import ImageFile
from ...files.in_memory import is_in_memory
from ...files.tables import column_key, has_header, read_table, to_numbers, with_header
from .inputs import Inputs

# A subject column that went unnoticed would put one person on both sides of a split, so usual names count too.
COLUMN_NAMES = {
    "label": ("label", "labels", "targets"),
    "run": ("run", "runs", "run_id", "run_number", "chunks", "chunk"),
    "session": ("session", "ses", "sess", "session_id"),
    "subject": ("subject", "subjects", "subject_id", "subjectid", "participant_id", "participant", "sub", "subj"),
    "image": ("image",),
}


KNOWN_COLUMNS = {name for names in COLUMN_NAMES.values() for name in names}


def chosen_column(table: pd.DataFrame, choice: str | None, usual: Iterable[str], path: Path) -> str | None:
    """The analyst's column, or else the first usual one that the table has."""
    if choice and column_key(choice) not in table:
        raise InputError(f"{path}: there is no column '{choice}'. It has: {', '.join(map(str, table))}.")
    return column_key(choice) if choice else next((name for name in usual if name in table), None)


def ask_for_column(table: pd.DataFrame, path: Path, usual: str) -> InputError:
    return InputError(
        f"{path}: there is no '{usual}' column. Choose the column of conditions (--label-column) "
        f"from: {', '.join(map(str, table))}."
    )


def _named(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Give a table that has no known header its columns' names."""
    numbered_runs = table.shape[1] == 2 and np.isfinite(to_numbers(table[1].head(1)))[0]
    named_runs = table.shape[1] == 2 and (table[1] == table[1].iloc[0]).sum() > 1
    if table.shape[1] == 1 or numbered_runs or named_runs:
        return table.set_axis(["label", "run"][: table.shape[1]], axis=1)
    return with_header(table, path)


def read_labels(path: Path, source: Source) -> pd.DataFrame:
    """The table, with whichever of label, run, subject and image it has under those names, and its other columns."""
    choices = {"label": source.label_column, "run": source.run_column, "subject": source.subject_column}
    known = KNOWN_COLUMNS | {column_key(choice) for choice in choices.values() if choice}
    table = read_table(path, known)
    if not has_header(table):
        table = _named(table, path)
    found = {role: chosen_column(table, choices.get(role), names, path) for role, names in COLUMN_NAMES.items()}
    if not found["label"]:
        raise ask_for_column(table, path, "label")
    roles = {role: table[name] for role, name in found.items() if name and (role == "label" or name != found["label"])}
    if "session" in roles:
        session = roles.pop("session")
        roles["run"] = session + "/" + roles["run"] if "run" in roles else session
    for role in roles.keys() & {"run", "subject", "image"}:
        blank = (roles[role] == "").to_numpy()
        if blank.all():
            del roles[role]
        elif (needed := np.flatnonzero(blank & ((roles["label"] != "").to_numpy() | (role == "image")))).size:
            raise InputError(f"{path}: row {needed[0] + 1} has no {role}.")
        else:
            roles[role] = roles[role].mask(blank).ffill().bfill()
    return table.drop(columns=[name for name in COLUMN_NAMES if name in table]).assign(**roles)


def from_labels(source: Source) -> Inputs:
    path = source.labels[0]
    table = read_labels(path, source)
    if "image" in table:
        if any(map(is_in_memory, source.images)):
            raise InputError(f"{path}: its image column would replace the images in memory. Leave one of them out.")
        if source.subjects and "subject" in table and not source.edits:
            # Other subjects' files are left unopened, so that a bad one stops nobody else.
            wanted = (
                table["subject"].str.removeprefix("sub-").isin([name.removeprefix("sub-") for name in source.subjects])
            )
            table = table[wanted] if wanted.any() else table
        # Tables written on Windows use backslashes. A 4-D file has a row for each volume.
        listed = [path.parent / PureWindowsPath(name).as_posix() for name in table["image"]]
        repeats = [(ImageFile(file), len(list(rows))) for file, rows in itertools.groupby(listed)]
        inputs = Inputs([image for image, count in repeats for _ in range(count if image.n_volumes == 1 else 1)])
    else:
        # A table in memory was built beside the list of images, so its rows follow that list as it is.
        inputs = Inputs.of(source.images, keep_order=is_in_memory(path))
    inputs.table, inputs.read = table, [path]
    return inputs
