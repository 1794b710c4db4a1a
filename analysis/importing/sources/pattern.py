"""Images given by a pattern, such as study/{label}/{subject}/con_*.nii."""

import glob
import re
from pathlib import Path

import pandas as pd
from natsort import natsorted

from ...core.errors import InputError
from ...files.images import is_image
from .subjects import without_twins

_FIELDS = ("label", "subject", "run")
_SPECIAL = re.compile(r"(\*\*/|\*|\{\w*\})")


def is_pattern(path: Path) -> bool:
    """Whether a path stands for several files."""
    return bool(_SPECIAL.search(path.as_posix())) and not path.exists()


def _translate(pattern: Path) -> tuple[str, str]:
    """The pattern as a glob, which finds the files, and as a regular expression, which reads their fields."""
    wildcards, expression, seen = "", "", set()
    for part in _SPECIAL.split(pattern.as_posix()):
        field = part.strip("{}")
        if part == "**/":
            wildcards += part
            expression += "(?:.*/)?"
        elif not _SPECIAL.fullmatch(part):
            wildcards += glob.escape(part)
            expression += re.escape(part)
        elif part == "*":
            wildcards += part
            expression += "[^/]*"
        elif field in _FIELDS:
            wildcards += "*"
            expression += f"(?P={field})" if field in seen else f"(?P<{field}>[^/]+?)"
            seen.add(field)
        else:
            raise InputError(f"{pattern}: a pattern may hold {{label}}, {{subject}} and {{run}}, but not {part}.")
    return wildcards, expression


def pattern_maps(pattern: Path) -> pd.DataFrame:
    """A row for each image that fits: its `path`, and the pattern's fields."""
    wildcards, expression = _translate(pattern)
    paths = natsorted(map(Path, glob.glob(wildcards, recursive=True)), key=str)  # noqa: PTH207 - it may be absolute
    rows = []
    for path in without_twins([path for path in paths if is_image(path)]):
        match = re.fullmatch(expression, path.as_posix())
        if match:
            rows.append({"path": path, **match.groupdict()})
    if not rows:
        raise InputError(f"{pattern}: no image fits this pattern.")
    return pd.DataFrame(rows)
