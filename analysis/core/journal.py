"""The finished tasks of a long run, kept in the user's cache so that an interrupted run can resume.

It is only a saving of time, so a disk that cannot be written or read is no error.
"""

import itertools
import pickle
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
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
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / str(number)).write_bytes(pickle.dumps(outcome))


# A run makes its groups of tasks in the same order every time, so each takes the next page.
pages: ContextVar[Iterator[Page] | None] = ContextVar("pages", default=None)
_opened: ContextVar[list[Path] | None] = ContextVar("journals", default=None)


@contextmanager
def until_done() -> Iterator[list[Path]]:
    """Journals are deleted once the outermost of these blocks has ended well."""
    if (opened := _opened.get()) is not None:
        yield opened
        return
    token = _opened.set(opened := [])
    try:
        yield opened
    finally:
        _opened.reset(token)
    for folder in opened:
        shutil.rmtree(folder, ignore_errors=True)


def _forget_abandoned(root: Path) -> None:
    for folder in root.iterdir():
        if time.time() - max(path.stat().st_mtime for path in [folder, *folder.glob("*")]) > _SECONDS_KEPT:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def journal(name: str) -> Iterator[None]:
    """Keep the tasks of the block under `name`, which must change with anything that their outcomes depend on."""
    root = home(cache=True) / "unfinished"
    with suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
        _forget_abandoned(root)
    token = pages.set(Page(root / name / str(number)) for number in itertools.count())
    try:
        with until_done() as opened:
            opened.append(root / name)
            yield
    finally:
        pages.reset(token)
