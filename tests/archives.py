"""The results that released versions saved."""

import zipfile
from pathlib import Path


def unpacked(archive, name, folder):
    with zipfile.ZipFile(Path(__file__).parent / f"analysis/released/{archive}.zip") as packed:
        packed.extractall(folder, [member for member in packed.namelist() if member.startswith(f"{name}/")])
    return folder / name
