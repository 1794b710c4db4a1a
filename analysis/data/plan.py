"""What a load will do, from headers and tables alone: the pairing of files and the table of samples."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..files.images import MNI_CODE, ImageFile
from .events import DEFAULT_LAG, check_fit, label_volumes, read_events
from .labels import read_labels, settle_case
from .naming import entities, natural_order, pair_by_name, sidecar
from .source import Kind, Source

SERIES_LENGTH = 50  # a run with this many volumes is taken for a time series
MAX_SAMPLES = 20_000
_MAX_TR = 30


@dataclass
class Run:
    """Consecutive volumes of one acquisition."""

    rows: slice
    image: ImageFile  # its first file
    tr: float | None = None
    events: pd.DataFrame | None = None
    events_name: str = ""


@dataclass
class Plan:
    source: Source
    images: list[ImageFile]
    samples: pd.DataFrame  # a row for each volume of each image
    kind: Kind
    runs: list[Run] = field(default_factory=list)  # for series only
    notices: list[str] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)  # every input that is not an image

    @property
    def files(self) -> list[Path]:
        mask = ImageFile(Path(self.source.mask)).files if self.source.mask else []
        return [*(path for image in self.images for path in image.files), *self.tables, *mask]

    @property
    def mni(self) -> bool:
        if self.source.space:
            return self.source.space == "mni"
        first = self.images[0]
        return first.geometry.sform_code == MNI_CODE or entities(first.path).get("space", "").startswith("MNI")

    @property
    def lag(self) -> float:
        default = DEFAULT_LAG if any(run.events is not None for run in self.runs) else 0.0
        return default if self.source.lag is None else self.source.lag


def make_plan(source: Source) -> Plan:
    if source.labels and source.events:
        raise InputError("Give either a label table or events files, not both.")
    if not source.labels and not source.events:
        raise InputError("The images need conditions: give a label table (--labels) or events files (--events).")
    table = read_labels(source.labels, source) if source.labels else pd.DataFrame()
    images = _open_images(source, table)
    samples = _volume_table(images)
    if source.labels:
        if len(table) != len(samples):
            where = images[0].path.name if len(images) == 1 else f"the {len(images)} images"
            raise InputError(f"{source.labels}: it has {len(table)} labels for the {len(samples)} volumes of {where}.")
        samples = samples.assign(**{name: table[name] for name in table if name not in ("image", "volume", "file")})
    plan = Plan(
        source, images, samples, _kind(source, images, samples), tables=[source.labels] if source.labels else []
    )
    if "image" not in table and [image.path for image in images] != list(source.images):
        plan.notices.append("The images were put in natural order (2 before 10).")
    _name_subjects(plan)
    if plan.kind == "series":
        _plan_series(plan)
    else:
        _plan_maps(plan)
    _finish_labels(plan)
    return plan


def _open_images(source: Source, table: pd.DataFrame) -> list[ImageFile]:
    if source.labels and "image" in table:
        # Tables written on Windows use backslashes. A 4-D file has a row for each volume.
        listed = [source.labels.parent / PureWindowsPath(name).as_posix() for name in table["image"]]
        repeats = [(ImageFile(path), len(list(rows))) for path, rows in itertools.groupby(listed)]
        images = [image for image, count in repeats for _ in range(count if image.n_volumes == 1 else 1)]
    else:
        opened = [ImageFile(path) for path in natural_order(source.images)]
        # A glob over Analyze pairs names each image by both of its files.
        named = {image.path for image in opened}
        images = [image for image in opened if image.path == image.data_path or image.data_path not in named]
    if not images:
        raise InputError("No images were given: choose some (--images), or add an image column to the label table.")
    for path, count in Counter(image.data_path.resolve() for image in images).items():
        if count > 1:
            raise InputError(f"{path}: the image is listed twice, so it would sit on both sides of a split.")
    if (total := sum(image.n_volumes for image in images)) > MAX_SAMPLES:
        raise InputError(f"{images[0].path}: the images hold {total:,} volumes; the limit is {MAX_SAMPLES:,}.")
    return images


def _volume_table(images: list[ImageFile]) -> pd.DataFrame:
    counts = [image.n_volumes for image in images]
    return pd.DataFrame(
        {
            "file": np.repeat(np.arange(len(images)), counts),
            "image": np.repeat([image.path.name for image in images], counts),
            "volume": np.concatenate([np.arange(1, count + 1) for count in counts]),
        }
    )


def _kind(source: Source, images: list[ImageFile], samples: pd.DataFrame) -> Kind:
    if source.events and source.kind == "maps":
        raise InputError("Events describe time series, so the kind cannot be maps.")
    if source.kind or source.events:
        return source.kind or "series"
    if all(image.n_volumes == 1 for image in images):
        return "maps"
    if "subject" in samples and (samples.groupby("file")["subject"].nunique() > 1).any():
        return "maps"
    keys = [key for key in ("subject", "run") if key in samples]
    if "run" in samples and samples.groupby(keys).size().min() >= SERIES_LENGTH:
        return "series"
    raise InputError(
        f"{images[0].path.name}: is this a time series or a stack of maps, such as betas? "
        "Cleaning suits one and ruins the other, so choose the kind (--kind series or --kind maps)."
    )


def _name_subjects(plan: Plan) -> None:
    if "subject" in plan.samples:
        return
    names = [re.findall(r"(?:^|[_/])(sub-[A-Za-z0-9]+)", image.path.absolute().as_posix()) for image in plan.images]
    if all(names):
        plan.samples["subject"] = np.array([found[-1] for found in names])[plan.samples["file"]]
        if plan.samples["subject"].nunique() > 1 and plan.source.labels:
            plan.notices.append("The table has no subject column, so subjects were taken from the file names.")


def _plan_maps(plan: Plan) -> None:
    samples = plan.samples
    if plan.source.lag:
        raise InputError("A lag applies to time series, and these images are maps.")
    if "run" not in samples and "subject" not in samples:
        samples["subject"] = [f"map {number + 1}" for number in range(len(samples))]
        plan.notices.append(
            "The table has neither runs nor subjects, so each map counts as one subject. "
            "If some maps share a subject or a run, add that column: accuracy is otherwise too high."
        )
    for missing in {"run", "subject"} - set(samples):
        samples[missing] = ""
    samples["time"] = np.nan


def _acquisitions(plan: Plan) -> pd.Series:
    """A number for each volume that changes where a new acquisition starts."""
    samples = plan.samples
    if any(image.n_volumes > 1 for image in plan.images):
        series = samples["file"]
    elif "run" in samples or len(plan.source.events) == 1:
        series = samples["file"] * 0
    else:
        # One file a volume: within a run, only the last number of the name changes.
        stems = [image.path.parent / re.sub(r"\d+(\D*)$", r"\1", image.path.name) for image in plan.images]
        series = pd.Series(pd.factorize(np.array(stems, object))[0])
    keys = pd.concat([series, samples[[key for key in ("subject", "run") if key in samples]]], axis=1)
    return (keys != keys.shift()).any(axis=1).cumsum()


def _plan_series(plan: Plan) -> None:
    samples, numbers = plan.samples, _acquisitions(plan)
    if "subject" not in samples:
        samples["subject"] = ""
    if "run" not in samples or samples["run"].nunique() == 1:
        samples["run"] = (numbers - numbers.groupby(samples["subject"]).transform("min") + 1).astype(str)
    for rows in numbers.groupby(numbers).indices.values():
        plan.runs.append(Run(slice(int(rows[0]), int(rows[-1]) + 1), plan.images[samples["file"][rows[0]]]))
    if plan.source.events:
        _attach_events(plan)
    times = [_time_run(plan, run) for run in plan.runs]
    samples["time"] = np.concatenate(times)
    labels, dropped = [], Counter[str]()
    for run, run_times in zip(plan.runs, times, strict=True):
        if run.events is not None and run.tr:
            check_fit(run.events, run_times, run.tr, run.events_name)
            run_labels, lost = label_volumes(run.events, run_times, run.tr, plan.lag, plan.source.gap_label)
            dropped += lost
        else:
            run_labels = samples["label"].to_numpy(object)[run.rows]
            shift = min(int(np.ceil(plan.lag / run.tr - 1e-6)), len(run_labels)) if run.tr else 0
            run_labels = np.concatenate([[""] * shift, run_labels[: len(run_labels) - shift]])
        labels.append(run_labels)
    samples["label"] = np.concatenate(labels)
    plan.notices += [f"{count} {what}, and are left out." for what, count in dropped.items()]


def _attach_events(plan: Plan) -> None:
    files = plan.source.events
    if len(files) != len(plan.runs):
        raise InputError(f"{files[0]}: there are {len(files)} events files for {len(plan.runs)} runs. Give one a run.")
    for run, path in zip(plan.runs, pair_by_name([run.image.path for run in plan.runs], files), strict=True):
        run.events, run.events_name = read_events(path, plan.source.label_column), str(path)
    plan.tables += files


def _header_tr(run: Run) -> float | None:
    image = run.image
    if not 0 < image.tr <= _MAX_TR:
        return None
    if image.tr == 1 and image.time_unit not in ("sec", "msec", "usec") and run.events is not None:
        # 1 is what software writes when it does not know. Believe it only if the events then fill the run.
        end = (run.events["onset"] + run.events["duration"]).max()
        return 1.0 if 0.8 <= end / (run.rows.stop - run.rows.start) <= 1.05 else None
    return round(image.tr, 6)


def _time_run(plan: Plan, run: Run) -> np.ndarray:
    """Settle the run's TR, and give the time of each volume."""
    metadata, files = sidecar(run.image.path)
    plan.tables += files
    run.tr = plan.source.tr or metadata.get("RepetitionTime") or _header_tr(run)
    if run.tr and not 0 < run.tr <= _MAX_TR:
        raise InputError(f"{files[-1]}: a RepetitionTime of {run.tr:g} is not in seconds. Give the TR (--tr).")
    if run.tr is None and (run.events is not None or plan.lag):
        raise InputError(
            f"{run.image.path}: the header gives no believable TR (it says {run.image.tr:g}). "
            "Give the TR in seconds (--tr)."
        )
    return metadata.get("StartTime", 0.0) + np.arange(run.rows.stop - run.rows.start) * (run.tr or np.nan)


def _finish_labels(plan: Plan) -> None:
    source, samples = plan.source, plan.samples
    origin = str(source.labels or plan.runs[0].events_name)
    samples["label"] = settle_case(samples["label"].astype(str), source, origin)
    missing = int((samples["label"] == "").sum())
    if missing == len(samples):
        raise InputError(f"{origin}: no sample has a label.")
    if missing and source.labels:
        plan.notices.append(f"{missing} samples have no label, and are left out.")
