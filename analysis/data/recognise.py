"""Sorting the files that an analyst drops on the window."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from natsort import natsorted

from ..core.errors import InputError
from ..files.images import image_stem, is_image
from ..files.tables import read_table
from .source import Source

TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".xlsx")


def _is_events(path: Path) -> bool:
    return {"onset", "duration"} <= set(read_table(path, ("onset", "duration")))


def recognise(paths: Sequence[Path], source: Source | None = None) -> Source:
    """`source` with each path put in the place that its name and content suggest."""
    source = source or Source()
    files = natsorted((file for path in paths for file in (path.iterdir() if path.is_dir() else [path])), key=str)
    images = [path for path in files if is_image(path)]
    masks = [path for path in images if re.search(r"(^|[_\W])(brain)?mask($|[_\W])", image_stem(path).lower())]
    tables = [path for path in files if path.suffix.lower() in TABLE_SUFFIXES and path.is_file()]
    events = [path for path in tables if _is_events(path)]
    others = [path for path in tables if path not in events]
    if not images and not tables:
        raise InputError(f"{paths[0]}: {'no images or tables found' if paths[0].exists() else 'no such file'}.")
    changes: dict[str, Any] = {"images": list(dict.fromkeys([*source.images, *(p for p in images if p not in masks)]))}
    if masks:
        changes["mask"] = str(masks[0])
    if events:
        changes |= {"events": list(dict.fromkeys([*source.events, *events])), "labels": None}
    elif others:
        changes |= {"labels": others[-1], "events": ()}
    return source.but(**changes)
