"""Finding out which samples a mask or atlas was made from."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.errors import reading
from ..core.parallel import parallel_map
from ..files.checksums import checksum
from ..files.images import ImageFile, is_header, is_image
from ..files.provenance import Provenance, read_provenance
from ..files.tables import read_text
from ..space.fingerprints import N_SUMS, file_fingerprints

Role = Literal["mask", "atlas"]
NO_FINGERPRINTS = np.empty((0, N_SUMS), np.float32)


@dataclass(frozen=True, eq=False)
class DerivedInput:
    """A mask or atlas that came out of an earlier analysis."""

    role: Role
    name: str
    made_from: Provenance
    recorded: bool = True  # False if only the results folder around it says so


def holds_voxels(path: Path) -> bool:
    """Whether a file has image data. The .hdr files of different images are often the same, byte for byte."""
    return is_image(path) and not is_header(path)


def provenance_of_files(checksums: dict[Path, str]) -> Provenance:
    """An earlier analysis's images. Those that are still in place are read, so that their copies are known too."""
    images = {path: value for path, value in checksums.items() if holds_voxels(path)}
    unchanged = [path for path, value in images.items() if path.is_file() and checksum(path) == value]
    fingerprints = parallel_map(lambda path: file_fingerprints(ImageFile(path)), unchanged, "")
    return Provenance(np.vstack([NO_FINGERPRINTS, *fingerprints]), tuple(images.values()))


def _from_results_folder(path: Path) -> Provenance | None:
    """Version 0.2.0 put no record in its images, but a results folder lists its inputs."""
    folder = path.resolve().parent
    if folder.name in ("masks", "maps"):
        folder = folder.parent
    description = folder / "analysis.toml"
    if not description.is_file() or not (folder / "summary.json").is_file():
        return None
    checksums = {}
    with reading(description, "an analysis description"):
        for file in tomllib.loads(read_text(description)).get("inputs", []):
            checksums[Path(file["path"])] = file["sha256"]
            if "relative" in file and not Path(file["path"]).exists():
                checksums[folder / file["relative"]] = file["sha256"]
    if checksum(path) in checksums.values():
        return None  # It went into that analysis, so it did not come out of it.
    return provenance_of_files(checksums)


def derived_inputs(role: Role, paths: list[Path]) -> tuple[DerivedInput, ...]:
    """Those of the images that an analysis made."""
    derived = []
    for path in paths:
        in_header = read_provenance(path)
        made_from = in_header or _from_results_folder(path)
        if made_from:
            derived.append(DerivedInput(role, path.name, made_from, recorded=in_header is not None))
    return tuple(derived)
