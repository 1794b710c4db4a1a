"""The part of a results folder that reopens without recomputing: JSON and plain arrays, and never a pickle."""

import io
import json
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.errors import InputError, reading
from ..core.parameters import Settings
from ..data.covariates import covariate_names
from ..data.dataset import RUN_CONFOUND
from ..data.unused import kind_as_read
from ..files.safe_writing import finish_interrupted
from ..files.tables import column_key
from ..results.description import Analysis
from ..results.group import folder_name, subject_folders
from ..results.resolved import common_settings, resolved_settings, with_fixed_defaults
from ..results.results import Results, Selection
from ..results.versions import installed_versions
from ..results.voxel_means import mean_columns, voxel_means
from . import format_1, layout
from .description_file import (
    FILE_NAME,
    FORMAT_VERSION,
    InputFile,
    check_format_version,
    description_text,
    read_description,
    with_paths,
)
from .encoding import Arrays, check_keys

SUMMARY, SUBJECTS = "summary.json", "project/subjects.json"
RESULTS, ARRAYS, VIEW = "project/results.json", "project/arrays.npz", "project/view.json"


class SavedView(Settings):
    """Where the analyst was looking."""

    k: int | None = Field(None, ge=1)
    cursor: tuple[int, int, int] | None = None
    pins: tuple[int, ...] = ()
    choices: dict[str, str] = Field(default_factory=dict)
    mode: str = ""
    panel: str = ""
    layer_order: tuple[str, ...] = ()
    layer_styles: dict[str, dict[str, bool | float | str]] = Field(default_factory=dict)
    layer_files: tuple[Path, ...] = ()


def is_project(path: Path) -> bool:
    finish_interrupted(path)
    return (path / FILE_NAME).is_file() and (path / VIEW).is_file()


class _SubjectList(Settings):
    subjects: tuple[str, ...] = Field(min_length=1)
    failures: dict[str, str]
    complete: bool
    waiting: tuple[str, ...] = ()


def _used_columns(results: Results) -> pd.DataFrame:
    """The table of samples without the columns that the analysis left alone, which may hold names or notes."""
    samples = results.dataset.samples
    covariates = {column_key(name) for name in results.analysis.protocol.covariates}
    unused = [name for name in covariate_names(samples) if name not in covariates and not name.startswith(RUN_CONFOUND)]
    if not results.continuous and "target" in samples:
        unused.append("target")
    return samples.drop(columns=unused)


def _listed_baselines(results: Results) -> list[Selection]:
    """The baselines that were asked for by name. Their tables list every voxel."""
    return [
        selection
        for name, selection in results.selections.items()
        if name not in results.shown and selection.selector in results.analysis.selectors
    ]


def with_excerpt(results: Results, view: SavedView) -> Results:
    """What is saved of the results: the data of the selected and the pinned voxels, and the columns that were used."""
    if _listed_baselines(results):
        results = replace(results, saved_means=voxel_means(results, np.arange(results.dataset.n_voxels)))
    count = max(*results.analysis.k, view.k or 1)
    voxels = np.concatenate([np.array(view.pins, np.intp), *(found.voxels(count) for found in results.shown.values())])
    dataset = replace(results.dataset.excerpt(voxels), samples=_used_columns(results))
    return replace(results, dataset=dataset, search=None)


def project_files(results: Results, view: SavedView, folder: Path) -> dict[str, Any]:
    """The files' contents, by name. Of many subjects, each has a project of their own."""
    resolved = common_settings([resolved_settings(subject) for subject in results.subjects.values() or [results]])
    analysis = results.analysis
    if not results.subjects:  # Subjects may differ in voxel size, so only their own descriptions fix a radius.
        analysis = with_fixed_defaults(analysis, resolved)
    kind = kind_as_read(analysis.data, results.dataset.kind)
    description = description_text(analysis, results.inputs, folder, resolved, kind)
    files = {FILE_NAME: description, VIEW: view.model_dump_json()}
    if not results.subjects:
        return files | _write_results(with_excerpt(results, view))
    files[SUBJECTS] = _SubjectList(
        subjects=tuple(results.subjects), failures=results.failures, complete=results.complete, waiting=results.waiting
    ).model_dump_json()
    for subject, subfolder in subject_folders(results).items():
        for name, content in project_files(results.subjects[subject], SavedView(), folder / subfolder).items():
            files[f"{subfolder}/{name}"] = content
    return files


def _check(results: Results, view: SavedView) -> None:
    """A damaged folder should fail here, by name, rather than in a panel."""
    dataset, held = results.dataset, results.held_out
    assert dataset.saved_voxels is not None
    sizes = {
        dataset.n_voxels,
        *(len(a) for s in results.selections.values() for a in (s.ranking.scores, s.ranking.order)),
        *(len(values) for answer in results.answers.values() for values in answer.maps.values()),
    }
    lengths = {len(held.truth), *(len(found.predicted) for found in results.evaluations)}
    fitting = (
        dataset.values.shape == (len(dataset.samples), len(dataset.saved_voxels))
        and dataset.mean_image.shape == dataset.grid.shape
    )
    if len(sizes) > 1 or len(lengths) > 1 or not fitting or not all(0 <= pin < dataset.n_voxels for pin in view.pins):
        raise ValueError("its parts do not fit together")


def _read_subjects(folder: Path, analysis: Analysis) -> Results:
    with reading(folder / SUBJECTS, "saved results"):
        listed = _SubjectList.model_validate_json((folder / SUBJECTS).read_bytes())
    subjects = {}
    for number, subject in enumerate(listed.subjects, 1):
        subjects[subject] = _read_results(folder / folder_name(number, subject), SavedView())
    return Results.of_subjects(analysis, subjects, listed.failures, listed.waiting, listed.complete)


def read_project(folder: Path) -> tuple[Results, SavedView, list[InputFile]]:
    if not is_project(folder):
        raise InputError(f"{folder}: this is not a Voxelsieve results folder.")
    analysis, inputs = read_description(folder / FILE_NAME)
    with reading(folder / VIEW, "a saved view"):
        view = SavedView.model_validate_json((folder / VIEW).read_bytes())
    if (folder / SUBJECTS).exists():
        return _read_subjects(folder, analysis), view, inputs
    return _with_whole_paths(_read_results(folder, view), analysis), view, inputs


def _with_whole_paths(results: Results, described: Analysis) -> Results:
    """The results may name files relative to wherever they were run. The description, unless edited, has them whole."""
    used = {place for file in map(PureWindowsPath, results.inputs) for place in (file, *file.parents)}

    def name(path: Path) -> Path:
        return Path(PureWindowsPath(path.absolute()).name)

    own = with_paths(results.analysis, name)
    whole = with_paths(described, lambda path: name(path) if PureWindowsPath(path) in used else path)
    if (own.data, own.reporting) != (whole.data, whole.reporting):
        return results
    analysis = results.analysis.replace(data=described.data, reporting=described.reporting)
    return replace(results, analysis=analysis, dataset=replace(results.dataset, source=described.data))


def _write_results(results: Results) -> dict[str, str | bytes]:
    arrays: dict[str, Any] = {}
    document = {
        "format_version": FORMAT_VERSION,
        "written_by": installed_versions()["voxelsieve"],
        "results": layout.RESULTS.write(results, "", arrays),
    }
    npz = io.BytesIO()
    np.savez(npz, **arrays)
    return {RESULTS: json.dumps(document, allow_nan=False), ARRAYS: npz.getvalue()}


def _entries_in_format_2(document: dict[str, Any], path: Path) -> dict[str, Any]:
    if "results" in document or "format_version" in document:
        check_format_version(document.get("format_version", FORMAT_VERSION), path)
        check_keys(document, ("format_version", "written_by", "results"), "")
        return document["results"]
    try:
        format_1.upgrade_results(document)
    except KeyError as error:
        raise ValueError(f"{error} is missing") from None
    return document


def _read_results(folder: Path, view: SavedView) -> Results:
    with reading(folder / RESULTS, "saved results"):
        entries = _entries_in_format_2(json.loads((folder / RESULTS).read_bytes()), folder / RESULTS)
        with reading(folder / ARRAYS, "saved results"), np.load(folder / ARRAYS, allow_pickle=False) as npz:
            arrays: Arrays = dict(npz)
        results = layout.RESULTS.read(entries, "", arrays)
        if arrays:
            raise InputError(f"{folder / ARRAYS}: the array '{next(iter(arrays))}' is not part of these results.")
        _check(results, view)
    if results.saved_means is None:
        return replace(results, saved_means=_means_in_tables(results, folder))
    return results


def _means_in_tables(results: Results, folder: Path) -> pd.DataFrame | None:
    """Version 0.2.0 kept the means of a baseline's voxels only in their table, in the order of the voxels."""
    for selection in _listed_baselines(results):
        path = folder / f"tables/{selection.selector}_k{results.dataset.n_voxels}_voxels.tsv"
        if path.is_file():
            columns = mean_columns(results)
            with reading(path, "a table of voxels"):
                table = pd.read_csv(path, sep="\t").sort_values("rank")
                means = table.iloc[:, -len(columns) :].to_numpy(float)
                return pd.DataFrame(means, index=range(results.dataset.n_voxels), columns=columns)
    return None
