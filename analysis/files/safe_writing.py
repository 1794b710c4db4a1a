"""Writing so that a crash, a kill or a full disk leaves the earlier file or folder whole."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import InputError


def _beside(target: Path, role: str) -> Path:
    return target.with_name(f".{role}-{target.name}")


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _explaining(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror or error}). Nothing was changed.") from error


def refuse_input(target: Path, inputs: Collection[str]) -> None:
    if target.exists() and any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{target}: this file is one of the inputs, and is never overwritten. Choose another name.")


@contextmanager
def new_file(target: Path, inputs: Collection[str] = ()) -> Iterator[Path]:
    """A path to write to, which replaces `target` once it is whole."""
    refuse_input(target, inputs)
    draft = _beside(target, "draft")
    with _explaining(target):
        try:
            yield draft
            _flush(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def finish_interrupted(target: Path) -> None:
    """Put the earlier folder back, if a save was killed in the instant between its two renames."""
    if not target.exists() and target.name and (earlier := _beside(target.absolute(), "earlier")).is_dir():
        earlier.rename(target)


def _remove(folder: Path) -> None:
    for path in folder.rglob("*") if os.name == "nt" else ():  # Windows will not delete what is read-only.
        if not path.is_symlink():
            path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A folder to fill, which replaces `target` once it is whole."""
    target = target.resolve()
    draft, earlier = _beside(target, "draft"), _beside(target, "earlier")
    with _explaining(target):
        finish_interrupted(target)
        for leftover in (draft, earlier):
            _remove(leftover)
        try:
            draft.mkdir(parents=True)
            yield draft
            for path in draft.rglob("*"):
                if path.is_file() and os.access(path, os.W_OK) and not path.is_symlink():
                    _flush(path)
            if target.exists() and not any(target.iterdir()):
                # An empty folder may be a mount point, or a terminal's working folder, so it stays in place.
                for path in list(draft.iterdir()):
                    shutil.move(path, target)
            else:
                if target.exists():
                    target.rename(earlier)
                draft.rename(target)
        finally:
            finish_interrupted(target)
            _remove(draft)
        _remove(earlier)
