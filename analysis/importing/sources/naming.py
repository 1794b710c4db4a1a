"""The order of file names, and their BIDS entities as they are written."""

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from natsort import natsorted


def _in_text_order(paths: list[Path]) -> bool:
    """Whether a shell could have produced this order; most locales ignore case and punctuation."""
    names = [str(path) for path in paths]
    letters = [re.sub(r"[\W_]", "", name).casefold() for name in names]
    return names == sorted(names) or letters == sorted(letters)


def natural_order(paths: Sequence[Path]) -> list[Path]:
    """Put beta_2 before beta_10 where a glob left them in text order. Any other order is the analyst's own."""
    paths = list(paths)
    if paths == natsorted(paths, key=str):
        return paths
    alike = [list(group) for _, group in itertools.groupby(paths, lambda path: re.sub(r"\d+", "#", str(path)))]
    groups = [paths] if _in_text_order(paths) else alike
    return [path for group in groups for path in (natsorted(group, key=str) if _in_text_order(group) else group)]


@lru_cache(maxsize=65536)
def _entities_of(name: str) -> dict[str, str]:
    pairs = dict(re.findall(r"(?:^|_)([a-z]+)-([A-Za-z0-9+]+)", name))
    if pairs.get("run", "").isdigit():
        pairs["run"] = str(int(pairs["run"]))
    return pairs


def entities(path: Path) -> dict[str, str]:
    """The key-value pairs of a BIDS name. `run-01` and `run-1` are the same run."""
    return dict(_entities_of(path.name))


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    """Without hidden files, such as the ._ twin that macOS leaves for each file on other file systems."""
    return [path for path in folder.glob(pattern) if not path.name.startswith(".")]


def matches(text: str, pattern: str) -> bool:
    """Whether `text` is `pattern`, in which only * is special."""
    if "*" not in pattern:
        return text == pattern
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL) is not None


def subject_in(path: Path) -> str | None:
    """The BIDS subject that a file's name, or else its folder, gives."""
    names = re.findall(r"(?:^|[_/])(sub-[A-Za-z0-9]+)", path.absolute().as_posix())
    return names[-1] if names else None
