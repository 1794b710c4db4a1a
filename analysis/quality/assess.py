"""From the samples as read to their `Quality`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..data.quality import Finding, FindingKind, MotionSource, Quality
from ..data.source import Source
from ..space.grid import Grid
from . import outliers
from .following import LabelTest
from .measures import carpet_of, detrended, likeness, mean_sd_and_patterns, row_rms
from .motion import motion_in_confounds, motion_in_images
from .naming import Names, listed

_N_VOXELS = 1024  # A random subset measures a sample's mean to 3% of its SD, at a cost that no mask changes.
_MIN_VOXELS = 10  # for a single sample to be judged
_MAX_CONDITIONS = 50
_MIN_AGREEING = 0.7  # of the voxels change in the same direction, if a change is global
_UNCORRECTED = 1.0  # mm: realigned images still show about half of this
_MIN_TASK_MOTION = 0.03  # mm: activation alone shifts the estimate by less
_LARGE_MOVEMENT = 1.0  # mm from one volume to the next

_TEXTS: dict[FindingKind, str] = {
    "blank": "Blank, with one value in every voxel: {}.",
    "unsteady": "Brighter at the start of the run, as before the signal is steady: {}.",
    "spike": "A spike, far from the rest of its run: {}.",
    "outlier": "Unlike the other maps in mean, spread or pattern: {}.",
}


@dataclass
class _Assessment:
    values: Array  # samples x some voxels
    columns: dict[str, Array]  # of the table; a DataFrame would cost more than the measures do
    subjects: list[Array]  # the rows of each
    names: Names
    sound: Array  # which samples are neither left out nor faulty
    findings: list[Finding] = field(default_factory=list)

    def flag(self, kind: FindingKind, flagged: Array, text: str = "") -> None:
        """Record a finding, unless no sound sample is flagged. Those that are take no part in later tests."""
        rows = np.flatnonzero(flagged & self.sound).tolist()
        if rows:
            rules = self.names.rules(rows)
            self.findings.append(Finding(kind, (text or _TEXTS[kind]).format(listed(rules)), tuple(rows), rules))
            self.sound[rows] = False


def _scale_text(what: str, ratios: Array) -> str:
    ratio = ratios[np.abs(np.log(ratios)).argmax()]
    direction = "larger" if ratio > 1 else "smaller"
    return f"On another scale than the other {what}, up to {max(ratio, 1 / ratio):,.0f} times {direction}: {{}}."


def _assess_maps(work: _Assessment, patterns: Array) -> Array:
    """Flag the maps that stand out, and give the carpet."""
    work.columns["likeness"] = likeness(patterns)
    carpet = carpet_of(patterns - patterns.mean(axis=0))
    if patterns.shape[1] < _MIN_VOXELS:
        return carpet
    sizes = row_rms(work.values)
    off_scale = outliers.off_scale(sizes)
    if off_scale.any():
        work.flag("scale", off_scale, _scale_text("maps", outliers.size_ratios(sizes)[off_scale]))
    measures = np.column_stack([work.columns[name] for name in ("mean", "sd", "likeness")])
    outlying = np.zeros(len(sizes), bool)
    outlying[work.sound] = outliers.outlying_maps(measures[work.sound], work.columns["label"][work.sound])
    work.flag("outlier", outlying)
    return carpet


def _flag_runs(work: _Assessment, runs: list[Array], noise: Array) -> None:
    """Runs on another scale, or much noisier than the rest. Cleaning scales each run, so they stay sound."""
    sizes = np.array([row_rms(work.values[rows[len(rows) // 2], None])[0] for rows in runs])
    off_scale = outliers.off_scale(sizes)
    noisy = outliers.unusually_large(noise) & outliers.unusually_large(noise / np.maximum(sizes, 1e-30)) & ~off_scale
    for flagged in (off_scale, noisy):
        if not flagged.any():
            continue
        chosen = [runs[index] for index in np.flatnonzero(flagged)]
        rules = tuple(work.names.run_rule(rows[0]) or work.names.subject_rule(rows[0]) for rows in chosen)
        if not all(rules):
            continue
        kind: FindingKind = "outlier"
        text = "Much noisier than the other runs: {}."
        if flagged is off_scale:
            kind, text = "scale", _scale_text("runs", outliers.size_ratios(sizes)[off_scale])
        work.findings.append(Finding(kind, text.format(listed(rules)), tuple(np.concatenate(chosen).tolist()), rules))


def _assess_series(work: _Assessment, patterns: Array, runs: list[Array]) -> Array:
    """Flag the volumes and runs that stand out, and give the carpet. `runs` are the rows that are not blank."""
    n_samples, mean = len(patterns), work.columns["mean"]
    similarity, dvars = np.full((2, n_samples), np.nan)
    unsteady, spikes = np.zeros((2, n_samples), bool)
    carpet = np.zeros((len(carpet_of(patterns[:1])), n_samples), np.int8)
    noise = []
    for rows in work.subjects:
        similarity[rows] = likeness(patterns[rows])
    for rows in runs:
        run = work.values[rows]
        residuals = detrended(run, rows)
        change = row_rms(np.diff(run, axis=0))
        dvars[rows[1:]] = change
        noise.append(np.median(change))
        unsteady[rows[: outliers.n_unsteady(mean[rows])]] = True
        spikes[rows] = outliers.spikes(row_rms(residuals), change)
        carpet[:, rows] = carpet_of(residuals)
    work.columns["likeness"], work.columns["dvars"] = similarity, dvars
    work.flag("unsteady", unsteady)
    work.flag("spike", spikes)
    if runs:
        _flag_runs(work, runs, np.array(noise))
    return carpet


def _label_test(work: _Assessment, samples: pd.DataFrame, source: Source, runs: list[Array]) -> tuple[LabelTest, Array]:
    """The test, and its rows. Rest is left aside where it can be, because a task raises the global signal anyway."""
    labels = work.columns["label"]
    used = work.sound & (labels != "")
    if len(set(labels[used]) - {source.gap_label}) > 1:
        used &= labels != source.gap_label
    rows = np.flatnonzero(used)
    codes, conditions = pd.factorize(labels[rows])
    predictors = np.zeros((len(rows), 1))
    if source.continuous:
        predictors = samples["target"].to_numpy(float)[rows, None]
    elif len(conditions) <= _MAX_CONDITIONS:
        predictors = np.eye(len(conditions))[codes]

    if runs:
        groups = np.searchsorted([run[0] for run in runs], np.arange(len(labels)), side="right")
        units = np.r_[0, np.cumsum((labels[1:] != labels[:-1]) | (groups[1:] != groups[:-1]))]
        return LabelTest(predictors, units[rows], groups[rows]), rows
    subjects = pd.factorize(work.columns["subject"][rows])[0]
    first_rows = np.unique(subjects, return_index=True)[1]
    if np.array_equal(predictors, predictors[first_rows][subjects]):  # Each subject has one label.
        return LabelTest(predictors, subjects, np.zeros(len(rows))), rows
    return LabelTest(predictors, rows, subjects), rows


def _within_runs(measures: Array, sound: Array, runs: list[Array]) -> Array:
    """Samples x measures, less each run's trend, as cleaning leaves them."""
    measures = measures.astype(float)
    for rows in runs:
        kept = rows[sound[rows]]
        if len(kept):
            measures[kept] = detrended(measures[kept], kept)
    return measures


def _global_signal_findings(work: _Assessment, test: LabelTest, rows: Array, runs: list[Array]) -> list[Finding]:
    link = test.link(_within_runs(work.columns["mean"][:, None], work.sound, runs)[rows])
    if link is None or work.values.shape[1] < _MIN_VOXELS:
        return []
    weights = np.zeros(len(work.values))
    weights[rows] = link.weights
    if (np.einsum("s,sv->v", weights, work.values) > 0).mean() < _MIN_AGREEING:  # A few strong voxels move a mean too.
        return []
    text = f"The mean of the mask's voxels follows the labels ({link}), which a classifier can use."
    return [Finding("follows-labels", text)]


def _task_motion_findings(
    work: _Assessment, test: LabelTest, rows: Array, motion: Array, runs: list[Array]
) -> list[Finding]:
    speed = np.nan_to_num(work.columns["framewise_displacement"])
    link = test.link(_within_runs(np.column_stack([motion, speed]), work.sound, runs)[rows])
    if link is None or link.difference < _MIN_TASK_MOTION:
        return []
    text = f"Head motion follows the labels, by {link.difference:.2f} mm ({link}), and can pass for brain activity."
    return [Finding("follows-labels", text)]


def _displacement(work: _Assessment, motion: Array) -> Array:
    """Each volume's distance from its subject's median position."""
    distance = np.empty(len(motion))
    for rows in work.subjects:
        distance[rows] = np.linalg.norm(motion[rows] - np.median(motion[rows], axis=0), axis=1)
    return distance


def _assess_motion(work: _Assessment, motion: Array, in_images: Array | None, runs: list[Array]) -> None:
    speed = np.full(len(motion), np.nan)
    for rows in runs:
        speed[rows[1:]] = np.abs(np.diff(motion[rows], axis=0)).sum(axis=1)
    work.columns["framewise_displacement"] = speed
    work.columns["displacement"] = _displacement(work, motion)
    if in_images is not None and work.sound.any():
        reach = 2 * np.percentile(_displacement(work, in_images)[work.sound], 95)
        if reach > _UNCORRECTED:
            text = (
                f"The head's position in the images varies by roughly {reach:.0f} mm, so they seem not to be "
                "motion-corrected. Realign them first."
            )
            work.findings.append(Finding("motion", text))
    after_sound = np.r_[False, work.sound[:-1]]  # A spike or a blank volume spoils an estimate from the images.
    text = f"The head moves by over {_LARGE_MOVEMENT:g} mm from the volume before: {{}}."
    work.flag("motion", (speed > _LARGE_MOVEMENT) & after_sound, text)


def assess(
    values: Array,
    samples: pd.DataFrame,
    left_out: Array,
    runs: list[slice],
    grid: Grid,
    mean_image: Array,
    source: Source,
) -> Quality:
    """Measure samples x voxels before cleaning. Maps have no `runs`. `left_out` marks the censored volumes."""
    n_voxels = values.shape[1]
    voxels = np.sort(np.random.default_rng(0).choice(n_voxels, min(n_voxels, _N_VOXELS), replace=False))
    values = values.take(voxels, axis=1)
    mean, sd, patterns = mean_sd_and_patterns(values)
    columns = {name: samples[name].to_numpy() for name in ("subject", "run", "image", "volume", "label")}
    columns |= {"mean": np.where(left_out, np.nan, mean.astype(float)), "sd": np.where(left_out, np.nan, sd)}
    subjects = list(samples.groupby("subject").indices.values())
    work = _Assessment(values, columns, subjects, Names(samples, bool(runs), bool(source.subjects)), ~left_out)
    if n_voxels >= _MIN_VOXELS:
        work.flag("blank", values.min(axis=1) == values.max(axis=1))

    run_rows = [np.arange(run.start, run.stop)[work.sound[run]] for run in runs]
    run_rows = [rows for rows in run_rows if len(rows) > 1]
    motion: Array | None = None
    motion_from: MotionSource = ""
    if runs:
        unmeasured = ~work.sound
        patterns[unmeasured] = 0
        carpet = _assess_series(work, patterns, run_rows)
        in_images = motion_in_images(values, voxels, grid, mean_image)
        motion, motion_from = _best_motion(motion_in_confounds(samples), in_images)
        if motion is not None:
            _assess_motion(work, motion, in_images, run_rows)
        for name in columns.keys() & {"likeness", "displacement"}:
            columns[name][unmeasured] = np.nan
    else:
        carpet = _assess_maps(work, patterns)

    if (work.sound & (columns["label"] != "")).any():
        test, rows = _label_test(work, samples, source, run_rows)
        work.findings += _global_signal_findings(work, test, rows, run_rows)
        if motion is not None:
            work.findings += _task_motion_findings(work, test, rows, motion, run_rows)
    return Quality(pd.DataFrame(columns), carpet, bool(runs), motion_from, tuple(work.findings))


def _best_motion(in_confounds: Array | None, in_images: Array | None) -> tuple[Array | None, MotionSource]:
    if in_confounds is not None:
        return in_confounds, "confounds"
    if in_images is not None:
        return in_images, "images"
    return None, ""
