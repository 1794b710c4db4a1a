"""The part of a results folder that reopens without recomputing: JSON and plain arrays, and never a pickle."""

import io
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, TypeAdapter

from ..core.errors import InputError, reading
from ..core.parameters import Settings
from ..files.safe_writing import finish_interrupted
from .description_file import FILE_NAME, InputFile, description_text, read_description
from .results import Results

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


@cache
def _codec() -> TypeAdapter[Results]:
    return TypeAdapter(Results)


def is_project(path: Path) -> bool:
    finish_interrupted(path)
    return (path / FILE_NAME).is_file() and (path / RESULTS).is_file()


def project_files(results: Results, view: SavedView, folder: Path) -> dict[str, bytes | str]:
    """The files' contents. Of the data, they hold the selected voxels only."""
    counts = max(*results.analysis.k, view.k or 1)
    voxels = np.concatenate([np.array(view.pins, np.intp), *(found.voxels(counts) for found in results.shown.values())])
    arrays: dict[str, Any] = {}
    text = _codec().dump_json(replace(results, dataset=results.dataset.excerpt(voxels), search=None), context=arrays)
    np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
    description = description_text(results.analysis, results.inputs, folder)
    return {FILE_NAME: description, RESULTS: text, ARRAYS: packed.getvalue(), VIEW: view.model_dump_json()}


def _check(results: Results, view: SavedView) -> None:
    """A damaged folder should fail here, by name, rather than in a panel."""
    dataset, held = results.dataset, results.held_out
    assert dataset.held is not None
    sizes = {
        dataset.n_voxels,
        *(len(a) for s in results.selections.values() for a in (s.ranking.scores, s.ranking.order)),
    }
    lengths = {len(held.truth), *(len(found.predicted) for found in results.evaluations)}
    fitting = (
        dataset.values.shape == (len(dataset.samples), len(dataset.held))
        and dataset.mean_image.shape == dataset.grid.shape
    )
    if len(sizes) > 1 or len(lengths) > 1 or not fitting or not all(0 <= pin < dataset.n_voxels for pin in view.pins):
        raise ValueError("its parts do not fit together")


def read_project(folder: Path) -> tuple[Results, SavedView, list[InputFile]]:
    if not is_project(folder):
        raise InputError(f"{folder}: this is not a Voxelsieve results folder.")
    _, inputs = read_description(folder / FILE_NAME)
    with reading(folder / VIEW, "a saved view"):
        view = SavedView.model_validate_json((folder / VIEW).read_bytes())
    with reading(folder / ARRAYS, "saved results"), np.load(folder / ARRAYS, allow_pickle=False) as stored:
        arrays = dict(stored)
    with reading(folder / RESULTS, "saved results"):
        results = _codec().validate_json((folder / RESULTS).read_bytes(), context=arrays)
        _check(results, view)
    return results, view, inputs
