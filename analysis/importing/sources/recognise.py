"""Sorting the files and folders that an analyst drops on the window."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from ...core.errors import InputError
from ...data.source import Source
from ...files.images import is_image
from ...files.tables import has_header, read_table, to_numbers, with_header
from . import bids
from .naming import entities, visible
from .subjects import is_mask, labels_in_names, maps_in
from .tables import COLUMN_NAMES, KNOWN_COLUMNS

_TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".xlsx", ".par", ".1d")
_CONFOUNDS = re.compile(r"confounds|^rp_|moest|\.par$|\.1d$")
_CONDITIONS_FROM = ("labels", "events", "onsets", "bids", "spm", "groups", "participants")


def _table_role(path: Path) -> str:
    if _CONFOUNDS.search(path.name.lower()):
        return "confounds"
    if not path.stat().st_size:
        return "onsets"  # a condition that does not occur in a run
    table = read_table(path, {"onset", "duration", *KNOWN_COLUMNS})
    if {"onset", "duration"} <= set(table):
        return "events"
    if not has_header(table) and table.shape[1] == 3 and all(np.isfinite(to_numbers(table[c])).all() for c in table):
        return "onsets"
    by_subject = any(name in table for name in COLUMN_NAMES["subject"])
    return "participants" if by_subject and "image" not in table and "label" not in table else "labels"


def _role(path: Path, others: Collection[Path]) -> str | None:
    name = path.name.lower()
    if is_image(path):
        if name.endswith(".hdr") and path.with_suffix(".img") in others:
            return None
        return "mask" if is_mask(path) else "images"
    if name.endswith((".mat", ".mat.gz")):
        # Beside an Analyze image, a .mat holds that image's orientation.
        return "spm" if name.startswith("spm") else None if path.with_suffix(".img").exists() else "events"
    return _table_role(path) if name.endswith(_TABLE_SUFFIXES) else None


def _folder(folder: Path) -> dict[str, list[Path]]:
    if (folder / "SPM.mat").exists():
        return {"spm": [folder / "SPM.mat"]}
    if (folder / "dataset_description.json").exists() or bids.find_runs(folder):
        return {"bids": [folder]}
    inner = natsorted(visible(folder))
    groups = [path for path in inner if path.is_dir() and maps_in(path)]
    if len(groups) > 1 and not maps_in(folder):
        return {"groups": groups, "mask": [path for path in inner if is_image(path)]}
    # Removing confounds changes the results, so they are taken only when they were asked for by name.
    return _files([path for path in inner if path.is_file() and not _CONFOUNDS.search(path.name.lower())])


def _files(paths: Sequence[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    everything = set(paths)
    for path in paths:
        if role := _role(path, everything):
            found.setdefault(role, []).append(path)
    return found


def recognise(paths: Sequence[Path], source: Source | None = None) -> Source:
    """`source` with each path put in the place that its name and content suggest."""
    source = source or Source()
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: no such file or folder.")
    folders = [path for path in paths if path.is_dir()]
    found = _files(natsorted(path for path in paths if not path.is_dir()))
    parts = [_folder(folder) for folder in folders]
    # A folder of maps that was added before becomes a group when a second one comes.
    earlier = [folder for folder in {path.parent for path in source.images[:1]} - set(folders) if not source.origin]
    earlier = [folder for folder in earlier if set(source.images) <= set(maps_in(folder))]
    if folders and len({*earlier, *folders, *source.groups}) > 1 and all(p.keys() <= {"images", "mask"} for p in parts):
        parts, source = [{"groups": [*earlier, *folders]}], source.replace(images=())
    for part in parts:
        for role, files in part.items():
            found[role] = found.get(role, []) + files
    found = {role: files for role, files in found.items() if files}
    if not found:
        raise InputError(f"{paths[0]}: no images or tables were found.")
    kept = next(
        (role for role in ("bids", "spm", "groups", "events", "onsets", "labels", "participants") if role in found),
        None,
    )
    changes: dict[str, Any] = dict.fromkeys(_CONDITIONS_FROM if kept else ())
    for role in found.keys() - (changes.keys() - {kept}):
        before = getattr(source, role)
        changes[role] = (
            list(dict.fromkeys([*before, *found[role]])) if isinstance(before, tuple) else str(found[role][-1])
        )
    changes = {role: value or Source.model_fields[role].default for role, value in changes.items()}
    if "bids" in found:
        changes["each_subject"] = bids.apart(bids.find_runs(found["bids"][-1]))
    source = source.replace(edits=(), repeated_scans=None, **changes)
    return source if source.origin else source.replace(edits=labels_in_names(source.images))


def suggestions(source: Source) -> dict[str, list[str]]:
    """For the settings that name something in the files, what there is to choose from."""
    found: dict[str, list[str]] = {}
    tables: list[Path | None] = [*source.labels, source.participants, *source.events]
    if source.bids:
        runs = bids.find_runs(source.bids)
        found = bids.options(runs)
        tables = [
            bids.events_file(run)
            for run in [run for run in runs if source.task in (None, entities(run).get("task"))][:1]
        ]
    if path := next((table for table in tables if table and table.suffix != ".mat"), None):
        table = read_table(path, {"onset", *KNOWN_COLUMNS})
        if has_header(table) or not np.isfinite(to_numbers(table.iloc[0])).any():
            columns = list(table if has_header(table) else with_header(table, path))
            found |= dict.fromkeys(("label_column", "run_column", "subject_column"), columns)
    return found
