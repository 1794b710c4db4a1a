"""Copies of results that could not be saved where they were meant to go."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from ..core.errors import InputError
from ..core.folders import recovery_root
from ..results.results import Results
from .folder import write_folder
from .project import SavedView, project_files


def keep_copy(results: Results, view: SavedView, folder: Path) -> None:
    """Write only what is needed to reopen the results. Their tables, maps and report can be made from that."""
    write_folder(project_files(results, view, folder), folder)


def rescue(results: Results) -> Path | None:
    """Keep a copy in the user's own folder or, if that disk is full too, among the temporary files. Say where."""
    with suppress(InputError):
        folder = recovery_root() / uuid.uuid4().hex
        keep_copy(results, SavedView(), folder)
        return folder
    with suppress(OSError):
        private = Path(tempfile.mkdtemp(prefix="voxelsieve-"))
        with suppress(InputError):
            keep_copy(results, SavedView(), private / "results")
            return private / "results"
        private.rmdir()
    return None
