"""The two ways in which work ends early without being a bug."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """Something the analyst can put right.

    `text` gives the file, the cause and the way out, and quotes no option: it is all that the window shows. `hint`
    names the option for the command line. `str` gives both.
    """

    def __init__(self, text: str, hint: str = "") -> None:
        super().__init__(text)
        self.text = text
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.text} {self.hint}".rstrip()

    def prefixed(self, context: object) -> "InputError":
        """The same problem and hint, after some context such as a file's name."""
        return InputError(f"{context}: {self.text}", hint=self.hint)


class Question(InputError):
    """Something that only the analyst can tell. The window shows a button for each answer.

    `answers` gives each button's words, with the settings of the source that it changes. `hint` says how to
    answer on the command line.
    """

    def __init__(self, text: str, answers: dict[str, dict[str, Any]], hint: str) -> None:
        super().__init__(text, hint)
        self.args = (text, answers, hint)  # Unpickling calls the class with these.
        self.answers = answers


class Cancelled(Exception):
    """The analyst pressed Stop."""


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a library raises over a bad file into a message that names the file."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, not {what}.")
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path}: it links to a file that is not there. In a DataLad data set, get its content first.")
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
