"""The files that apply to a BIDS run: those beside it or above it, in its own data set or in the raw one."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import reading
from ...files.images import image_stem
from ...files.tables import read_text
from .matching import Match, describe_parts
from .naming import entities

VERSIONS = ("echo", "part", "rec", "space", "cohort", "res", "desc", "variant")  # tell copies of one acquisition apart
_MAX_LEVELS = 4  # the data set, the subject, the session and func
_RAW_PLACES = ("", "rawdata", "sourcedata", "sourcedata/raw")


@dataclass(frozen=True)
class FileKind:
    """The files whose names have one of these endings."""

    endings: tuple[str, ...]
    ignored: tuple[str, ...] = ()  # entities that name the kind, and say nothing of the run


EVENTS = FileKind(("events.tsv",))
SIDECARS = FileKind(("bold.json",))
CONFOUNDS = FileKind(("desc-confounds_timeseries.tsv", "desc-confounds_regressors.tsv", "confounds.tsv"), ("desc",))
MASKS = FileKind(("desc-brain_mask.nii.gz", "desc-brain_mask.nii", "brainmask.nii.gz", "brainmask.nii"), ("desc",))


_shared_names: ContextVar[dict[Path, list[str]]] = ContextVar("shared_names")


@contextmanager
def shared_listings() -> Iterator[None]:
    """Within the block all plans share one listing of each folder. Each subject's would list every subject."""
    token = _shared_names.set({})
    try:
        yield
    finally:
        _shared_names.reset(token)


class Folders:
    """Lists each folder once, since a data set's top folder is above every one of its runs."""

    def __init__(self) -> None:
        self._names = _shared_names.get({})
        self._files: dict[tuple[Path, FileKind], list[tuple[Path, dict[str, str]]]] = {}
        self._levels: dict[tuple[Path, bool], list[Path]] = {}
        self._raw: dict[Path, list[Path]] = {}
        self._sidecars: dict[Path, dict[str, Any]] = {}

    def names(self, folder: Path) -> list[str]:
        """Without hidden files, such as the ._ twin that macOS leaves for each file on other file systems."""
        if folder not in self._names:
            try:
                self._names[folder] = sorted(name for name in os.listdir(folder) if name[0] != ".")  # noqa: PTH208
            except OSError:
                self._names[folder] = []
        return self._names[folder]

    def files(self, folder: Path, kind: FileKind) -> list[tuple[Path, dict[str, str]]]:
        """A folder's files of one kind, with their entities."""
        if (folder, kind) not in self._files:
            endings = tuple(f"_{ending}" for ending in kind.endings)
            files = []
            for name in self.names(folder):
                if not name.endswith(endings) and name not in kind.endings:
                    continue
                stated = entities(folder / name)
                if stated or name in kind.endings:
                    files.append((folder / name, {key: stated[key] for key in stated if key not in kind.ignored}))
            self._files[folder, kind] = files
        return self._files[folder, kind]

    def own_levels(self, image: Path) -> list[Path]:
        """The image's folder and those above it, up to the top of its data set."""
        folders = list(image.absolute().parents[:_MAX_LEVELS])
        for depth, folder in enumerate(folders):
            if folder.name.startswith("sub-"):
                return folders[: depth + 2]
            if "dataset_description.json" in self.names(folder):
                return folders[: depth + 1]
        return folders[:1]

    def raw_roots(self, root: Path) -> list[Path]:
        """Where the raw data of a derivative may be. A data set that is none has only its own files."""
        if root not in self._raw:
            around = [above / place for above in (root, *root.parents[:3]) for place in _RAW_PLACES]
            self._raw[root] = [folder for folder in around if folder != root and self._is_raw(folder)][:1]
        return self._raw[root]

    def _is_raw(self, folder: Path) -> bool:
        if folder.name == "derivatives":
            return False
        names = self.names(folder)
        if any(name.startswith("sub-") and (folder / name).is_dir() for name in names):
            return True
        return "dataset_description.json" in names and bool(self.files(folder, EVENTS))

    def levels(self, image: Path) -> list[Path]:
        """The folders that the image inherits from, the most specific first, each followed by its raw twin."""
        derived = is_derived(image)
        key = (image.parent, derived)
        if key not in self._levels:
            folders = self.own_levels(image)
            raw_roots = self.raw_roots(folders[-1]) if derived else []
            self._levels[key] = []
            for folder in folders:
                self._levels[key] += [folder, *(raw / folder.relative_to(folders[-1]) for raw in raw_roots)]
        return self._levels[key]

    def metadata(self, path: Path) -> dict[str, Any]:
        """The content of one JSON sidecar."""
        if path not in self._sidecars:
            with reading(path, "a JSON sidecar"):
                content = dict(json.loads(read_text(path)))
                for key in content.keys() & {"RepetitionTime", "StartTime"}:
                    content[key] = float(content[key])
            self._sidecars[path] = content
        return self._sidecars[path]


def is_derived(image: Path) -> bool:
    """Whether the name or the place is that of a processed run."""
    if entities(image).keys() & {"desc", "space"} or "_preproc." in image.name:
        return True
    return "derivatives" in image.absolute().parts[-_MAX_LEVELS - 3 :]


def _applies(stated: dict[str, str], run: dict[str, str]) -> bool:
    return stated.items() <= run.items()


def _applies_to_a_version(stated: dict[str, str], run: dict[str, str]) -> bool:
    """Combined echoes no longer state the echo that their events or confounds are named after."""
    return _applies({key: stated[key] for key in stated if key in run or key not in ("echo", "part")}, run)


def inherited_match(image: Path, kind: FileKind, folders: Folders) -> Match:
    """The file that applies from the lowest level, and there the most specific."""
    run = entities(image)
    for depth, folder in enumerate(folders.levels(image)):
        files = folders.files(folder, kind)
        if kind is MASKS:
            files = [(path, stated) for path, stated in files if stated.get("space") == run.get("space")]
        fitting = [(path, stated) for path, stated in files if _applies(stated, run)]
        if not fitting and is_derived(image):
            fitting = [(path, stated) for path, stated in files if _applies_to_a_version(stated, run)]
        if not fitting:
            continue
        keys = [stated.keys() for _, stated in fitting]
        best = [(path, stated) for path, stated in fitting if not any(stated.keys() < other for other in keys)]
        how = describe_parts(best[0][1].items()) or "its folder"
        if depth and folder.name != image.absolute().parent.name:
            how += ", inherited"
        return Match(tuple(path for path, _ in best), how)
    return Match((), "")


def files_near(images: list[Path], kind: FileKind, folders: Folders) -> list[Path]:
    """Every file of one kind at the images' levels that is for one of their tasks."""
    tasks = defaultdict(set)
    for image in images:
        for folder in folders.levels(image):
            tasks[folder].add(entities(image).get("task"))
    return [
        path
        for folder, its_tasks in tasks.items()
        for path, stated in folders.files(folder, kind)
        if "task" not in stated or stated["task"] in its_tasks
    ]


def sidecar(image: Path, folders: Folders | None = None) -> tuple[dict[str, Any], list[Path]]:
    """An image's JSON metadata, and the files that it came from, the most general first."""
    folders = folders or Folders()
    run = entities(image)

    def applying(levels: list[Path]) -> list[Path]:
        paths = []
        for folder in reversed(levels):
            by_detail = sorted(folders.files(folder, SIDECARS), key=lambda file: len(file[1]))
            paths += [path for path, stated in by_detail if _applies(stated, run)]
        return paths

    def merged(paths: list[Path]) -> dict[str, Any]:
        return {key: value for path in paths for key, value in folders.metadata(path).items()}

    own_levels = folders.own_levels(image)
    files = applying(own_levels)
    beside = image.absolute().with_name(image_stem(image) + ".json")
    if beside not in files and beside.exists():
        files.append(beside)
    metadata = merged(files)
    if not metadata.keys() & {"RepetitionTime", "VolumeTiming"}:
        # Older fMRIPrep wrote no sidecars. Of the raw run's timing, only the TR outlasts preprocessing.
        raw_files = applying([folder for folder in folders.levels(image) if folder not in own_levels])
        tr = merged(raw_files).get("RepetitionTime")
        if tr is not None:
            return {**metadata, "RepetitionTime": tr}, [*files, *raw_files]
    return metadata, files
