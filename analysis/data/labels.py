"""Label tables: a row for each volume or map."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..files.tables import column_key, has_header, read_table, to_numbers, with_header
from .source import Source

# A subject column that went unnoticed would put one person on both sides of a split, so usual names count too.
_NAMES = {
    "label": ("label", "labels", "targets"),
    "run": ("run", "runs", "run_id", "run_number", "chunks", "chunk"),
    "session": ("session", "ses", "sess", "session_id"),
    "subject": ("subject", "subjects", "subject_id", "subjectid", "participant_id", "participant", "sub", "subj"),
    "image": ("image",),
}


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
    known = {name for names in _NAMES.values() for name in names} | {column_key(c) for c in choices.values() if c}
    table = read_table(path, known)
    if not has_header(table):
        table = _named(table, path)
    found = {role: chosen_column(table, choices.get(role), names, path) for role, names in _NAMES.items()}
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
    return table.drop(columns=[name for name in _NAMES if name in table]).assign(**roles)


def settle_case(labels: pd.Series, source: Source, origin: str) -> pd.Series:
    """Labels that differ only in case are ambiguous, until the analyst says whether they are one."""
    spellings: dict[str, list[str]] = {}
    for label in labels.value_counts().index:
        spellings.setdefault(label.casefold(), []).append(label)
    twins = [names for names in spellings.values() if len(names) > 1]
    if twins and source.letter_case is None:
        raise InputError(
            f"{origin}: '{twins[0][0]}' and '{twins[0][1]}' differ only in case. "
            "Say whether they are one condition (--letter-case merge) or two (--letter-case keep)."
        )
    if source.letter_case == "merge":
        return labels.replace({name: names[0] for names in twins for name in names[1:]})
    return labels
