"""The two ways in which work ends early without being a bug."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """Something the analyst can put right. The message gives the file, the cause and the way out."""


class Question(InputError):
    """Something that only the analyst can tell. The window shows a button for each answer.

    `answers` gives each button's words, with the settings of the source that it changes. `options` says how to
    answer on the command line.
    """

    def __init__(self, text: str, answers: dict[str, dict[str, Any]], options: str) -> None:
        super().__init__(text, answers, options)
        self.text, self.answers, self.options = text, answers, options

    def __str__(self) -> str:
        return f"{self.text} {self.options}"


class Cancelled(Exception):
    """The analyst pressed Stop."""


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a library raises over a bad file into a message that names the file."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, not {what}.")
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty.")
    try:
        yield
    except (InputError, Cancelled, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: cannot be read as {what} ({error}).") from error
