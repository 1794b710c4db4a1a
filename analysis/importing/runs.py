"""The runs of a time series: where each starts, its clock, its events and its confounds."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError, reading
from ..data.dataset import RUN_CONFOUND
from ..data.source import Source
from ..files.images import ImageFile
from .events import check_fit, label_volumes
from .relabel import new_names
from .sources.confounds import NONE, read_confounds
from .sources.inheritance import sidecar
from .sources.inputs import Inputs, Timing
from .sources.pairing import corrected_values, pair

_MAX_TR = 30


@dataclass
class Run:
    """Consecutive volumes of one acquisition."""

    rows: slice
    image: ImageFile  # its first file
    tr: float | None = None
    timing: Timing | None = None
    confounds: Array | None = None  # volumes x regressors

    def __len__(self) -> int:
        return self.rows.stop - self.rows.start


def find_runs(samples: pd.DataFrame, images: list[ImageFile], one_run: bool) -> list[Run]:
    """Split the volumes into runs, and name the runs in `samples` where the table does not."""
    if any(image.n_volumes > 1 for image in images):
        series = samples["file"]
    elif "run" in samples or one_run:
        series = samples["file"] * 0
    else:
        # One file a volume: within a run, only the last number of the name changes.
        stems = [image.path.parent / re.sub(r"\d+(\D*)$", r"\1", image.path.name) for image in images]
        series = pd.Series(pd.factorize(np.array(stems, object))[0])
    keys = pd.concat([series, samples[[key for key in ("subject", "run") if key in samples]]], axis=1)
    numbers = (keys != keys.shift()).any(axis=1).cumsum()
    if "run" not in samples or samples["run"].nunique() == 1:
        samples["run"] = (numbers.groupby(samples["subject"]).rank(method="dense")).astype(int).astype(str)
    groups = numbers.groupby(numbers).indices.values()
    return [Run(slice(int(rows[0]), int(rows[-1]) + 1), images[samples["file"][rows[0]]]) for rows in groups]


def _header_tr(run: Run) -> float | None:
    image = run.image
    if not 0 < image.tr <= _MAX_TR:
        return None
    if image.tr == 1 and run.timing and not run.timing.in_scans:
        # 1 is what software writes when it does not know. Believe it only if the events then fill the run.
        end = (run.timing.events["onset"] + run.timing.events["duration"]).max()
        return 1.0 if end >= (0.5 if image.time_unit in ("sec", "msec") else 0.8) * len(run) else None
    return round(image.tr, 6)


def _even_clock(listed: object, n_volumes: int, path: Path) -> dict[str, float]:
    """With sparse sampling a sidecar gives each volume's time in place of a TR. Cleaning needs them evenly spaced."""
    with reading(path, "a JSON sidecar"):
        times = np.array(listed, float)
        even, step = np.linspace(times[0], times[-1], n_volumes, retstep=True)
        if times.shape != even.shape or not np.abs(times - even).max() < 0.05 * step:
            raise InputError(f"{path}: VolumeTiming must give an evenly spaced time for each of {n_volumes} volumes.")
    return {"RepetitionTime": float(step), "StartTime": float(times[0])}


def set_clock(run: Run, source: Source, inputs: Inputs) -> Array:
    """Settle the run's TR, and give the time of each volume."""
    metadata, files = sidecar(run.image.path, inputs.folders)
    inputs.read += files
    if "VolumeTiming" in metadata and not (source.tr or inputs.tr):
        metadata |= _even_clock(metadata["VolumeTiming"], len(run), files[-1])
    run.tr = source.tr or metadata.get("RepetitionTime") or inputs.tr or _header_tr(run)
    if run.tr and not 0 < run.tr <= _MAX_TR:
        raise InputError(
            f"{files[-1] if files else source.origin}: a TR of {run.tr:g} is not in seconds. Give the TR (--tr)."
        )
    if run.tr is None and (run.timing or source.lag or source.cleaning.high_pass):
        raise InputError(
            f"{run.image.path}: the header gives no believable TR (it says {run.image.tr:g}). "
            "Give the TR in seconds (--tr)."
        )
    if run.timing and run.timing.in_scans:
        run.timing.events[["onset", "duration"]] *= run.tr
    # A model that gives its own TR, as SPM's and FEAT's do, also keeps its own clock.
    if run.image.start_time and run.timing and not (inputs.tr or "StartTime" in metadata):
        metadata["StartTime"] = run.image.start_time
        inputs.notices.append(f"A run's first volume is at {run.image.start_time:g} s, as its header says (toffset).")
    return (inputs.start_time or metadata.get("StartTime", 0.0)) + np.arange(len(run)) * (run.tr or np.nan)


def labels_from_events(runs: list[Run], times: Array, lag: float, source: Source) -> tuple[Array, list[str]]:
    """Each volume's label, and notices of what was dropped."""
    timings = [run.timing for run in runs if run.timing]
    names = new_names(
        pd.concat([*(timing.events["label"] for timing in timings), pd.Series([source.gap_label])]), source
    )
    labels, dropped = [], Counter[str]()
    for run, timing in zip(runs, timings, strict=True):
        assert run.tr
        check_fit(timing.events, times[run.rows], run.tr, timing.name)
        timing.events = timing.events.assign(label=timing.events["label"].map(names))
        own, lost = label_volumes(timing.events, times[run.rows], run.tr, lag, names[source.gap_label])
        labels.append(own)
        dropped += lost
    return np.concatenate(labels), [f"Left out: {what} ({count:,})." for what, count in dropped.items()]


def lagged(labels: Array, runs: list[Run], lag: float) -> Array:
    moved = np.full(len(labels), "", object)
    for run in runs:
        shift = min(int(np.ceil(lag / run.tr - 1e-6)), len(run)) if run.tr else 0
        moved[run.rows][shift:] = labels[run.rows][: len(run) - shift]
    return moved


def _confounds_tables(runs: list[Run], source: Source, inputs: Inputs) -> tuple[list[Path | None], bool]:
    """Each run's table, and whether it is one table for all the runs of a single file."""
    if inputs.confounds and not source.confounds:
        return inputs.confounds, False
    images = [run.image.path for run in runs]
    if not source.confounds and not corrected_values(source, "confounds", images):
        return [None] * len(runs), False
    if len(source.confounds) <= 1 and len(set(images)) == 1:
        return pair(images[:1], source.confounds, "confounds", source, inputs) * len(runs), True
    return pair(images, source.confounds, "confounds", source, inputs), False


def attach_confounds(runs: list[Run], samples: pd.DataFrame, source: Source, inputs: Inputs) -> None:
    """Read a table for each run, or one table for all the runs of a single file."""
    patterns = source.cleaning.confound_columns
    if patterns == NONE:
        return
    paired, whole = _confounds_tables(runs, source, inputs)
    if not any(paired):
        if patterns:
            raise InputError(
                "Confound columns were chosen, but there are no confounds tables.", hint="Use --confounds."
            )
        return
    columns: dict[str, Array] = {}
    for run, path in zip(runs, paired, strict=True):
        if path is None:
            inputs.notices.append(f"No confounds are removed from {run.image.path.name}, as the analyst chose.")
            continue
        values, names = read_confounds(path, patterns)
        expected = runs[-1].rows.stop if whole else len(run)
        if len(values) != expected:
            raise InputError(f"{path}: it has {len(values)} rows for the {expected} volumes of {run.image.path.name}.")
        run.confounds = values[run.rows] if whole else values
        for name, column in zip(names, run.confounds.T, strict=True):
            if name not in columns:
                columns[name] = np.full(len(samples), np.nan)
            columns[name][run.rows] = column
        inputs.read.append(path)
    samples[[RUN_CONFOUND + name for name in columns]] = np.column_stack(list(columns.values()))
    listed = ", ".join(names[:8])
    if len(names) > 8:
        listed += ", …"
    inputs.notices.append(f"{len(names)} confounds are removed from each run: {listed}.")
