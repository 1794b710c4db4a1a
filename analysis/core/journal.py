"""The finished tasks of a long run, kept in the user's cache so that an interrupted run can resume.

It is only a saving of time, so a disk that cannot be written or read is no error.
"""

import hashlib
import os
import pickle
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .folders import home

_SECONDS_KEPT = 30 * 24 * 3600


class Page:
    """The outcomes of one group of tasks, a file each."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, number: int) -> Any:
        """None if the task did not finish."""
        with suppress(Exception):  # A kill may have cut the file short.
            return pickle.loads((self._folder / str(number)).read_bytes())

    def write(self, number: int, outcome: Any) -> None:
        """Keep a finished task's outcome."""
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / str(number)).write_bytes(pickle.dumps(outcome))


@dataclass
class _Section:
    """The part of a run that is under way."""

    folder: Path | None  # None if the run keeps no journal
    used_names: set[str] = field(default_factory=set)


_section: ContextVar[_Section | None] = ContextVar("section", default=None)
_opened: ContextVar[list[Path] | None] = ContextVar("journals", default=None)


def _claim(name: str) -> Path | None:
    """The folder for `name` in the current section. It is checked in short runs too, so that a clash shows at once."""
    current = _section.get()
    if current is None:
        return None
    if name in current.used_names:
        raise ValueError(f"Two groups of tasks are called '{name}'. Put each in a journal.section of its own.")
    current.used_names.add(name)
    if current.folder is None:
        return None
    # Two names may differ only in what a file name cannot hold.
    readable = re.sub(r"\W+", "-", name)[:30]
    return current.folder / f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def page(name: str) -> Page | None:
    """Where the tasks called `name` are kept, if the run keeps a journal."""
    folder = _claim(name)
    return Page(folder) if folder else None


@contextmanager
def _inside(section: _Section | None) -> Iterator[None]:
    token = _section.set(section)
    try:
        yield
    finally:
        _section.reset(token)


def section(name: str) -> AbstractContextManager[None]:
    """Name a part of a run, such as a step or a region. Names of tasks need to be unique only within it."""
    return _inside(_Section(_claim(name)))


def suspended() -> AbstractContextManager[None]:
    """Keep none of the block's tasks."""
    return _inside(None)


@contextmanager
def until_done() -> Iterator[list[Path]]:
    """Journals are deleted once the outermost of these blocks has ended well."""
    opened = _opened.get()
    if opened is not None:
        yield opened
        return
    opened = []
    token = _opened.set(opened)
    try:
        yield opened
    finally:
        _opened.reset(token)
    for folder in opened:
        shutil.rmtree(folder, ignore_errors=True)


def _forget_abandoned(root: Path) -> None:
    for folder in root.iterdir():
        last_written = max((Path(inner).stat().st_mtime for inner, _, _ in os.walk(folder)), default=0)
        if time.time() - last_written > _SECONDS_KEPT:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def journal(name: str) -> Iterator[None]:
    """Keep the tasks of the block under `name`, which must change with anything that their outcomes depend on."""
    root = home(cache=True) / "unfinished"
    with suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
        _forget_abandoned(root)
    with until_done() as opened, _inside(_Section(root / name)):
        opened.append(root / name)
        yield
