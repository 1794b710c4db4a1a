"""Finding a saved analysis's inputs again, by their content."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath

from ..core import progress
from ..core.errors import InputError
from ..core.parallel import parallel_map
from ..files.checksums import checksum
from ..files.in_memory import CANNOT_REPEAT, is_in_memory
from ..results.description import Analysis
from .description_file import InputFile, with_paths


def _portable(path: str | Path) -> PurePosixPath:
    """A path that may have been saved on another system."""
    return PurePosixPath(PureWindowsPath(path).as_posix())


def _by_name(root: Path, names: set[str]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for folder, _, files in os.walk(root):
        progress.checkpoint()
        for name in names.intersection(files):
            found.setdefault(name, []).append(Path(folder, name).absolute())
    return found


def locate(analysis: Analysis, inputs: list[InputFile], folder: Path, search: Path | None = None) -> Analysis:
    """The description with its paths leading to the same files as before: where they were, or under `search`.

    An input that is gone or has changed is an error.
    """
    elsewhere = _by_name(search, {_portable(file.path).name for file in inputs}) if search else {}

    def places(file: InputFile) -> list[Path]:
        moved_along = [Path(os.path.normpath(folder.absolute() / file.relative))] if file.relative else []
        options = [Path(file.path), *moved_along, *elsewhere.get(_portable(file.path).name, [])]
        return [path for path in dict.fromkeys(options) if path.is_file()]

    def find(file: InputFile) -> Path | None:
        return next((path for path in places(file) if path.stat().st_size and checksum(path) == file.sha256), None)

    found = parallel_map(find, inputs, "")
    lost = [file for file, path in zip(inputs, found, strict=True) if path is None]
    if changed := next((places(file)[0] for file in lost if places(file)), None):
        raise InputError(f"{changed}: the file has changed since the analysis was saved.")
    if any(is_in_memory(file.path) for file in lost):
        raise InputError(f"{CANNOT_REPEAT} Run the Python code that made it again.")
    if lost:
        others = f", nor {len(lost) - 1} other inputs" * (len(lost) > 1)
        raise InputError(f"{lost[0].path}: this input was not found{others}.")
    moves = {
        _portable(file.path): path for file, path in zip(inputs, found, strict=True) if path and path != Path(file.path)
    }

    def moved(path: Path) -> Path:
        """A folder goes where the files in it went."""
        for old, new in moves.items():
            if old.is_relative_to(_portable(path)):
                return (new, *new.parents)[min(len(old.relative_to(_portable(path)).parts), len(new.parents))]
        return path

    return with_paths(analysis, moved)
