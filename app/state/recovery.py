"""A copy of unsaved results, which outlives a crash. The welcome page needs this, so it imports nothing slow."""

import shutil
import uuid
from pathlib import Path

from PySide6.QtCore import QLockFile

from ...analysis.core.folders import recovery_root


def _lock(folder: Path) -> QLockFile:
    lock = QLockFile(f"{folder}.lock")
    lock.setStaleLockTime(0)  # Stale only once its process has gone, however old it is.
    return lock


def abandoned() -> list[Path]:
    """The copies that no running window owns, newest first."""
    folders = [path.parent for path in recovery_root().glob("[!.]*/analysis.toml")]
    unlocked = [folder for folder in folders if _lock(folder).tryLock(0)]
    return sorted(unlocked, key=lambda folder: folder.stat().st_mtime, reverse=True)


def is_recovery(folder: Path) -> bool:
    """Whether a folder is such a copy."""
    return folder.parent == recovery_root()


class Recovery:
    """This window's copy."""

    def __init__(self) -> None:
        self.folder = recovery_root() / uuid.uuid4().hex
        self._lock = _lock(self.folder)

    def claim(self) -> None:
        """Lock the copy against other windows. Call this before writing it."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)

    def discard(self) -> None:
        """Delete the copy."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self._lock.unlock()
