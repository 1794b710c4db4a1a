"""A copy of unsaved results, which outlives a crash."""

import shutil
import uuid
from pathlib import Path

from PySide6.QtCore import QLockFile

from ..analysis.core.folders import home
from ..analysis.files.safe_writing import new_folder


def _lock(folder: Path) -> QLockFile:
    lock = QLockFile(f"{folder}.lock")
    lock.setStaleLockTime(0)  # Stale only once its process has gone, however old it is.
    return lock


def abandoned() -> list[Path]:
    """The copies that no running window owns, newest first."""
    found = [path.parent for path in (home() / "recovery").glob("[!.]*/analysis.toml")]
    return sorted((folder for folder in found if _lock(folder).tryLock(0)), key=lambda folder: -folder.stat().st_mtime)


def is_recovery(folder: Path) -> bool:
    return folder.parent == home() / "recovery"


class Recovery:
    """This window's copy."""

    def __init__(self) -> None:
        self.folder = home() / "recovery" / uuid.uuid4().hex
        self._lock = _lock(self.folder)

    def write(self, files: dict[str, bytes | str]) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        with new_folder(self.folder) as draft:
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.unlock()
