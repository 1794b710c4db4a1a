"""What file names and sidecars say: their order, their BIDS entities, their timing."""

import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from natsort import natsorted

from ...core.errors import InputError, reading
from ...files.images import image_stem
from ...files.tables import read_text

_RUN_ENTITIES = ("sub", "ses", "task", "acq", "run")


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


def entities(path: Path) -> dict[str, str]:
    """The key-value pairs of a BIDS name. `run-01` and `run-1` are the same run."""
    found = dict(re.findall(r"(?:^|_)([a-z]+)-([A-Za-z0-9+]+)", image_stem(path)))
    if found.get("run", "").isdigit():
        found["run"] = str(int(found["run"]))
    return found


def applies_to(general: Path, image: Path) -> bool:
    """Whether every entity in the name of `general` is also the image's."""
    return entities(general).items() <= entities(image).items()


def pair_by_name(images: Sequence[Path], companions: Sequence[Path], what: str) -> list[Path]:
    """One companion file for each run's image: by BIDS name where names tell, else by order."""
    if len(companions) != len(images):
        raise InputError(f"{companions[0]}: there are {len(companions)} {what} for {len(images)} runs. Give one a run.")

    def fits(image: Path, companion: Path) -> bool:
        ours, theirs = entities(image), entities(companion)
        return all(ours[key] == theirs[key] for key in _RUN_ENTITIES if key in ours and key in theirs)

    ordered = natural_order(companions)
    if all(map(fits, images, ordered)):
        return ordered
    paired = []
    for image in images:
        options = {path for path in companions if fits(image, path)}
        if len(options) != 1:
            raise InputError(f"{image.name}: by their names, {len(options)} of the files given belong to this run.")
        paired.append(options.pop())
    return paired


def visible(folder: Path, pattern: str = "*") -> list[Path]:
    """Without hidden files, such as the ._ twin that macOS leaves for each file on other file systems."""
    return [path for path in folder.glob(pattern) if not path.name.startswith(".")]


def inherited(image: Path, pattern: str) -> list[Path]:
    """Files that apply to an image by BIDS inheritance, from the most general to the most specific."""
    folders = list(image.absolute().parents)[:4]
    root = next((n for n, folder in enumerate(folders) if (folder / "dataset_description.json").exists()), None)
    top = root if root is not None else next((n + 1 for n, f in enumerate(folders) if f.name[:4] == "sub-"), 0)
    return [
        path
        for folder in reversed(folders[: top + 1])
        for path in sorted(visible(folder, pattern), key=lambda path: len(entities(path)))
        if applies_to(path, image) and (entities(path) or path.name == pattern.lstrip("*"))
    ]


def sidecar(image: Path) -> tuple[dict[str, Any], list[Path]]:
    """An image's JSON metadata, and the files that it came from."""
    own = image.with_name(image_stem(image) + ".json")
    files = list(dict.fromkeys([*inherited(image, "*bold.json"), *([own.absolute()] if own.exists() else [])]))
    metadata: dict[str, Any] = {}
    for path in files:
        with reading(path, "a JSON sidecar"):
            metadata.update(json.loads(read_text(path)))
            for key in metadata.keys() & {"RepetitionTime", "StartTime"}:
                metadata[key] = float(metadata[key])
    return metadata, files


def matches(text: str, pattern: str) -> bool:
    """Whether `text` is `pattern`, in which only * is special."""
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL) is not None


def subject_in(path: Path) -> str | None:
    """The BIDS subject that a file's name, or else its folder, gives."""
    found = re.findall(r"(?:^|[_/])(sub-[A-Za-z0-9]+)", path.absolute().as_posix())
    return found[-1] if found else None
