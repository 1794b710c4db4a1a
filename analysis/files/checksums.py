"""Telling whether a file is the one that an analysis used."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import reading
from ..core.parallel import parallel_map


def checksum(path: Path) -> str:
    """A file's SHA-256, in hexadecimal."""
    with reading(path, "a file"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksums(paths: Iterable[Path]) -> dict[str, str]:
    """Each file's SHA-256, by absolute path."""
    unique = list(dict.fromkeys(path.absolute() for path in paths))
    return dict(zip(map(str, unique), parallel_map(checksum, unique), strict=True))
