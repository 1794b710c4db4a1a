"""`analysis.toml`: a description on disk, with the checksums of its inputs."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from ..core.errors import InputError, reading
from ..core.parameters import parameters_of
from ..data.source import Source
from ..files.tables import read_text
from .description import Analysis

FILE_NAME = "analysis.toml"
FORMAT_VERSION = 1
_NAME_OR_PATH = ("mask", "atlas")


def with_paths(source: Source, change: Callable[[Path], Path]) -> Source:
    """The source with every path in it changed."""
    changes: dict[str, Any] = {}
    for name, parameter in parameters_of(Source).items():
        value = getattr(source, name)
        if value and parameter.kind is Path:
            changes[name] = tuple(map(change, value)) if parameter.many else change(value)
        elif value and name in _NAME_OR_PATH and Path(value).suffix:
            changes[name] = str(change(Path(value)))
    return source.but(**changes)


def description_text(analysis: Analysis, checksums: dict[str, str]) -> str:
    analysis = analysis.but(data=with_paths(analysis.data, Path.absolute))
    inputs = [{"path": path, "sha256": checksum} for path, checksum in checksums.items()]
    settings = analysis.model_dump(mode="json", exclude_none=True)
    return tomli_w.dumps({"format_version": FORMAT_VERSION, **settings, "inputs": inputs})


def read_description(path: Path) -> tuple[Analysis, dict[str, str]]:
    """The description, with paths taken as relative to the file, and the checksums by path."""
    with reading(path, "an analysis description"):
        settings = tomllib.loads(read_text(path))
        if (version := int(settings.pop("format_version", FORMAT_VERSION))) > FORMAT_VERSION:
            raise InputError(
                f"{path}: it was saved by a newer Voxelsieve (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade Voxelsieve to open it."
            )
        folder = path.absolute().parent
        checksums = {str(folder / item["path"]): str(item["sha256"]) for item in settings.pop("inputs", [])}
    try:
        analysis = Analysis.checked(settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return analysis.but(data=with_paths(analysis.data, folder.joinpath)), checksums
