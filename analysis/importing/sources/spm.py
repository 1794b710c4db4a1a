"""An SPM first-level model: its betas or, for time series, its scans."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError, Question, reading
from ...data.source import Source
from ...files.images import ImageFile
from ...files.matlab import read_mat
from .inputs import Inputs
from .spm_files import condition_name, listed, runs_of_onsets, scan_table
from .spm_scans import scans_of_model

_USE_SCANS = {"Use the scans instead": {"kind": "series"}}


def _basis_function(model: dict[str, Any], path: Path, source: Source) -> int:
    """Which basis function's betas are the samples. Only in the canonical set does the first stand for the response."""
    basis = model.get("xBF", {})
    name, order = str(basis.get("name", "hrf")), int(basis.get("order", 1))
    if source.spm_basis:
        return source.spm_basis
    if name.startswith("hrf") or order == 1:
        return 1
    answers: dict[str, dict[str, Any]] = {}
    for number in range(1, order + 1):
        words = f"Basis function {number}"
        if name.startswith("Finite") and "length" in basis:
            width = float(basis["length"]) / order
            words = f"Bin {number}: {(number - 1) * width:.3g} to {number * width:.3g} s"
        answers[words] = {"spm_basis": number}
    raise Question(
        f"{path}: each condition has {order} betas ({name}). Which bin or basis function gives the samples? "
        "A response peaks about 5 s after its onset. Choose before you see any accuracy.",
        answers | _USE_SCANS,
        hint=f"Give its number (--spm-basis 1 to {order}), or use the scans (--kind series).",
    )


def _condition_table(model: dict[str, Any], path: Path, basis_function: int) -> pd.DataFrame:
    """A row for each condition of each session: its column of the design, and why it is no sample, if it is none."""
    columns = defaultdict(list)  # Trials often share one name. Their columns are then in the conditions' order.
    for index, name in enumerate(listed(model["xX"]["name"])):
        columns[" ".join(name.split()).replace(" *bf", "*bf")].append(index)
    scans = scan_table(model, path) if "nscan" in model else None
    matrix, rows = model["xX"].get("X"), []
    for session_index, session in enumerate(listed(model["Sess"])):
        for condition in listed(session["U"]):
            label = condition_name(condition["name"])
            name = " ".join(f"Sn({session_index + 1}) {label}*bf({basis_function})".split())
            if not columns[name]:
                raise InputError(f"{path}: its design has no column '{name}'.")
            column, run, problem = columns[name].pop(0), session_index, ""
            onsets = np.ravel(condition.get("ons", 0)).astype(float)
            onsets = onsets[np.isfinite(onsets)]
            if not len(onsets) or (np.ndim(matrix) == 2 and not np.any(matrix[:, column])):
                problem = "has no event within its session"
            elif scans is not None:
                runs, _ = runs_of_onsets(onsets, scans[scans["session"] == session_index], model)
                run = runs[0]
                if np.ptp(runs):
                    problem = "spans several concatenated runs"
            rows.append((column, label, run + 1, onsets.min(initial=np.inf), len(onsets), problem))
    return pd.DataFrame(rows, columns=["column", "label", "run", "onset", "n_events", "problem"])


def _betas(model: dict[str, Any], path: Path, source: Source) -> Inputs:
    """One map for each condition and session, and none for a modulator, a derivative or a nuisance regressor."""
    basis_function = _basis_function(model, path, source)
    conditions = _condition_table(model, path, basis_function)
    files = [path.parent / PureWindowsPath(beta["fname"]).name for beta in listed(model["Vbeta"])]
    table = conditions[conditions["problem"] == ""]
    if table.empty:
        raise Question(
            f"{path}: no beta is of one condition in one run, so none can be tested on another run. "
            "That is so when sessions were concatenated.",
            _USE_SCANS,
            hint="Use the scans (--kind series).",
        )
    if (table["n_events"] == 1).mean() > 0.5:
        table = table.sort_values(["run", "onset"])  # The checks on a design need single trials in time order.
    missing = [files[column].name for column in table["column"] if not files[column].exists()]
    if missing:
        raise InputError(f"{path}: {len(missing)} of its betas, such as {missing[0]}, are not in its folder.")
    samples = pd.DataFrame({"label": table["label"], "run": table["run"].astype(str)})
    inputs = Inputs([ImageFile(files[column]) for column in table["column"]], samples, read=[path])
    inputs.how["run"] = "the SPM model"
    problems = dict(zip(conditions["column"], conditions["problem"], strict=True))
    for column, (name, file) in enumerate(zip(listed(model["xX"]["name"]), files, strict=False)):
        problem = problems.get(column, f"is not basis function {basis_function} of a condition")
        if problem and file.exists():
            inputs.left_out.append((file, f"'{name}' {problem}"))
    for problem, count in conditions["problem"].value_counts().drop("", errors="ignore").items():
        inputs.notices.append(f"Betas left out because their condition {problem}: {count:,}.")
    return inputs


def from_spm(source: Source) -> Inputs:
    """The betas of an estimated model, unless images or a time series were asked for."""
    path = source.spm
    assert path
    with reading(path, "an SPM.mat"):
        model = read_mat(path).get("SPM")
        if not model or "Sess" not in model:
            raise InputError(f"{path}: it holds no first-level SPM model. For a group's maps, give their folders.")
        if not any(listed(session["U"]) for session in listed(model["Sess"])):
            raise InputError(f"{path}: the model has regressors but no conditions. Give the runs with their events.")
        if source.kind == "series" or source.images or source.samples != "volumes" or "Vbeta" not in model:
            return scans_of_model(model, path, source)
        return _betas(model, path, source)
