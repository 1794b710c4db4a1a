"""The results folder."""

import json
import shutil
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

import nibabel as nib
import pandas as pd

from ..core.errors import InputError, reading
from ..core.parallel import spread
from ..files.images import write_image
from ..files.safe_writing import finish_interrupted, new_file, new_folder, refuse_input
from ..files.tables import write_table
from . import tables
from .project import SavedView, project_files
from .results import Results

SUMMARY = "summary.json"
Content: TypeAlias = nib.Nifti1Image | pd.DataFrame | str | bytes
Files = Iterator[tuple[str, Callable[[], Content]]]


def _same(content: Content) -> Content:
    return content


def write_content(content: Content, path: Path) -> None:
    if isinstance(content, pd.DataFrame):
        write_table(content, path)
    elif isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        write_image(content, path)


def export(content: Content, path: Path, inputs: Collection[str]) -> None:
    """Write one file, never over an input."""
    with new_file(path, inputs) as draft:
        write_content(content, draft)


def result_files(results: Results) -> Files:
    """Each file's name in the folder, and how to make it."""
    grid = results.dataset.grid
    for selection, k in results.cuts():
        if selection.selector in results.analysis.selectors:
            stem = f"{selection.selector}_k{k}"
            yield f"masks/{stem}.nii.gz", partial(grid.mask_image, selection.voxels(k))
            yield f"tables/{stem}_voxels.tsv", partial(tables.voxel_table, results, selection, k)
            yield f"tables/{stem}_clusters.tsv", partial(tables.cluster_table, results, selection, k)
    for name, curves in results.curves.items():
        yield f"tables/{name}_curves.tsv", curves.copy
    if "scors" in results.selections:
        yield "tables/scors_survival.tsv", partial(tables.survival_table, results.selections["scors"])
    if results.t_map:
        yield "maps/t_map.nii.gz", partial(grid.map_image, results.t_map.values)
        yield (
            "tables/t_map_overlap.tsv",
            lambda: pd.concat([tables.t_overlap_table(results, k) for k in results.analysis.k]),
        )
    for name, selection in results.shown.items():
        yield f"maps/{name}_scores.nii.gz", partial(grid.map_image, selection.ranking.finite_scores)
    for (name, k), stability in results.frequencies().items():
        yield f"maps/{name}_k{k}_frequency.nii.gz", partial(grid.map_image, stability.map(grid.n_voxels))
    yield "tables/regions.tsv", partial(tables.region_table, results, results.analysis.k)
    yield "tables/overlap.tsv", lambda: pd.concat([tables.overlap_table(results, k) for k in results.analysis.k])
    yield "tables/accuracy.tsv", partial(tables.accuracy_table, results)
    yield "tables/predictions.tsv", partial(tables.prediction_table, results)


def _earlier_files(folder: Path) -> set[Path]:
    """The files of the results that the folder holds already."""
    with reading(folder / SUMMARY, "a summary of results"):
        return {folder / name for name in json.loads((folder / SUMMARY).read_bytes())["files"]}


def check_target(folder: Path, overwrite: bool, inputs: Collection[str] = ()) -> None:
    """Refuse a folder that saving would harm. Cheap, so that it can come before the work."""
    finish_interrupted(folder)
    if folder.is_file():
        raise InputError(f"{folder}: this is a file. Results go into a folder.")
    if folder.exists() and any(folder.iterdir()):
        if not (folder / SUMMARY).exists():
            raise InputError(f"{folder}: the folder is not empty, and holds no earlier results. Choose a new one.")
        if not overwrite:
            raise InputError(f"{folder}: the folder holds earlier results. Choose another, or add --overwrite.")
        for path in _earlier_files(folder):
            refuse_input(path, inputs)


def save_folder(results: Results, files: Files, view: SavedView, folder: Path, overwrite: bool = False) -> None:
    check_target(folder, overwrite, results.inputs)
    makers = dict(files) | {
        name: partial(_same, content) for name, content in project_files(results, view, folder).items()
    }
    summary = tables.summary(results) | {"files": [*makers, SUMMARY]}
    makers[SUMMARY] = partial(json.dumps, summary, indent=2, ensure_ascii=False, allow_nan=False)
    earlier = _earlier_files(folder) if (folder / SUMMARY).exists() else set()
    # Whatever the analyst added to the folder is theirs, and stays.
    added = [path for path in folder.rglob("*") if path not in earlier and (path.is_symlink() or path.is_file())]
    if clash := next((path for path in added if path.relative_to(folder).as_posix() in makers), None):
        raise InputError(f"{clash}: this file is not part of the earlier results, and saving would replace it.")
    with new_folder(folder) as draft:

        def place(name: str | Path) -> Path:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            return draft / name

        spread(lambda name: write_content(makers[name](), place(name)), list(makers), "")
        for path in added:
            shutil.copy2(path, place(path.relative_to(folder)), follow_symlinks=False)
