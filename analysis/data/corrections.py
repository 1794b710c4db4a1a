"""Cells of the plan's table that the analyst has set by hand, each written as IMAGE:COLUMN=VALUE.

IMAGE is the end of the image's path, as the table shows it. A file is given by the end of its path if it is among the
inputs, and otherwise from the image's folder or in full. An empty value means none.
"""

import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from ..core.errors import InputError

COLUMNS = ("subject", "run", "events", "confounds", "mask")
FILE_COLUMNS = ("events", "confounds", "mask")
_FORM = re.compile(rf"(.+):({'|'.join(COLUMNS)}|labels)=(.*)", re.DOTALL)


def parse_correction(text: str) -> tuple[str, str, str]:
    """The image, the column and the value."""
    parsed = _FORM.fullmatch(text)
    if not parsed:
        raise InputError(f"'{text}' is not of the form IMAGE:COLUMN=VALUE. The columns are {', '.join(COLUMNS)}.")
    return parsed[1], parsed[2], parsed[3]


def with_correction(corrections: Iterable[str], image: str, column: str, value: object) -> tuple[str, ...]:
    """The corrections with one cell set, in place of any earlier value."""
    others = [text for text in corrections if parse_correction(text)[:2] != (image, column)]
    return (*others, f"{image}:{column}={value}")


def ends_with(path: Path, tail: str) -> bool:
    """Whether `tail` is the path's name, with any number of its folders."""
    parts = PureWindowsPath(tail).parts
    return PureWindowsPath(path.absolute()).parts[-len(parts) :] == parts
