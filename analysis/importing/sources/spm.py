"""SPM's first-level models and conditions files."""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError, reading
from ...data.source import Source
from ...files.images import ImageFile
from .inputs import Inputs, Timing


def _read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to import, and seldom used

    opener: Any = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rb") as file:
            return loadmat(file, simplify_cells=True)
    except NotImplementedError:
        raise InputError(f"{path}: it is in MATLAB's v7.3 format. Save it again with save(..., '-v7').") from None


def _listed(value: Any) -> list[Any]:
    """MATLAB's arrays of one element arrive as that element."""
    return list(value) if isinstance(value, list | np.ndarray) and np.ndim(value) else [value]


def _events(conditions: Iterable[tuple[Any, Any, Any]]) -> pd.DataFrame:
    parts = []
    for name, onsets, durations in conditions:
        onset, duration = np.broadcast_arrays(np.ravel(onsets).astype(float), np.ravel(durations).astype(float))
        parts.append(pd.DataFrame({"onset": onset, "duration": duration, "label": str(_listed(name)[0]).strip()}))
    return pd.concat(parts, ignore_index=True)


def read_conditions(path: Path) -> pd.DataFrame:
    with reading(path, "an SPM conditions file"):
        content = _read_mat(path)
        if not {"names", "onsets", "durations"} <= content.keys():
            raise InputError(
                f"{path}: an SPM conditions file holds names, onsets and durations, and this one does not."
            )
        names = _listed(content["names"])
        onsets, durations = ([content[key]] if len(names) == 1 else content[key] for key in ("onsets", "durations"))
        return _events(zip(names, onsets, durations, strict=True))


def _betas(model: dict[str, Any], path: Path) -> Inputs:
    """One map for each condition and session: the first basis function, and no modulator or nuisance."""
    columns = {name: index for index, name in enumerate(_listed(model["xX"]["name"]))}
    rows = [
        (model["Vbeta"][columns[f"Sn({number}) {name}*bf(1)"]]["fname"], name.strip(), str(number))
        for number, session in enumerate(_listed(model["Sess"]), 1)
        for name in (_listed(condition["name"])[0] for condition in _listed(session["U"]))
    ]
    table = pd.DataFrame(rows, columns=["image", "label", "run"])
    files = [path.parent / PureWindowsPath(name).name for name in table["image"]]
    if missing := [file.name for file in files if not file.exists()]:
        raise InputError(f"{path}: {len(missing)} of its betas, such as {missing[0]}, are not in its folder.")
    return Inputs([ImageFile(file) for file in files], table, read=[path])


def _scans(model: dict[str, Any], path: Path, source: Source) -> Inputs:
    named: dict[str, int] = {}  # each file, with the first of its volumes that the model uses
    for scan in _listed(model["xY"].get("P", [])):
        name, *volume = re.split(r",(\d+)$", scan.strip())
        named.setdefault(name, int(volume[0]) if volume else 1)
    if source.images:
        inputs = Inputs.of(source.images)
    else:
        files = [Path(name) if Path(name).exists() else path.parent / PureWindowsPath(name).name for name in named]
        if missing := [name for name, file in zip(named, files, strict=True) if not file.exists()]:
            raise InputError(f"{path}: its scans, such as {missing[0]}, are not on this computer. Give them as images.")
        inputs = Inputs([ImageFile(file) for file in files])
    lengths, in_scans, tr = (
        np.ravel(model["nscan"]).astype(int),
        model["xBF"]["UNITS"] == "scans",
        float(model["xY"]["RT"]),
    )
    firsts = set(named.values())
    if len(firsts) == 1 and [image.n_volumes for image in inputs.images] == list(lengths + max(firsts) - 1):
        inputs.skipped = max(firsts) - 1
    # SPM reads each scan's regressors at the T0-th of T moments within it.
    inputs.start_time = tr * ((float(model["xBF"].get("T0", 1)) - 1) / model["xBF"].get("T", 16) - inputs.skipped)
    timings = [
        Timing(_events((u["name"], u["ons"], u["dur"]) for u in _listed(session["U"])), str(path), in_scans)
        for session in _listed(model["Sess"])
    ]
    inputs.table = pd.DataFrame(
        {"run": np.repeat(np.arange(1, len(lengths) + 1), lengths + inputs.skipped).astype(str)}
    )
    inputs.timings, inputs.tr, inputs.read = lambda runs: timings, tr, [path]
    return inputs


def from_spm(source: Source) -> Inputs:
    path = source.spm
    assert path
    with reading(path, "an SPM.mat"):
        model = _read_mat(path).get("SPM")
        if not model or "Sess" not in model:
            raise InputError(f"{path}: it holds no first-level SPM model. For a group's maps, give their folders.")
        scans = source.kind == "series" or source.images or source.samples != "volumes" or "Vbeta" not in model
        return _scans(model, path, source) if scans else _betas(model, path)
