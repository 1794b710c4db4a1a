"""What a released version saved still opens whole. The archives were written by those versions, and never change."""

import json
from pathlib import Path

import nibabel as nib
import pandas as pd
import pytest
from archives import unpacked
from numpy.testing import assert_allclose, assert_array_equal

from voxelsieve.analysis.results.cohort import Cohort
from voxelsieve.analysis.run import save
from voxelsieve.analysis.store.project import read_project

ARCHIVES = {
    "format-1": ["runs", "scores", "subjects"],
    "format-1-methods": [
        "series",
        "covariates",
        "continuous",
        "each-subject",
        "scors-grid",
        "ensemble",
        "nested",
        "permuted",
        "coarse",
        "window",
    ],
}


@pytest.mark.parametrize(("archive", "name"), [(archive, name) for archive in ARCHIVES for name in ARCHIVES[archive]])
def test_saved_results_open_with_their_scores_masks_and_maps(archive, name, tmp_path):
    old = unpacked(archive, name, tmp_path)
    found = read_project(old)[0]
    members = {old: found}
    if isinstance(found, Cohort):
        members = dict(zip(sorted(old.glob("subjects/*")), found.members.values(), strict=True))
    for folder, results in members.items():
        entries = json.loads((folder / "summary.json").read_bytes())["results"]
        assert results.complete and entries
        for entry, evaluation in zip(entries, results.evaluations, strict=True):
            assert evaluation.key == (entry["selector"], entry["k"], entry["classifier"])
            assert evaluation.score == entry.get("r2", entry["balanced_accuracy"])
            assert (evaluation.p_value, evaluation.p_corrected) == (entry["p_value"], entry["p_corrected"])
        grid = results.dataset.grid
        images = {f"{cut.selector}_k{k}.nii.gz": grid.mask_image(cut.voxels(k)) for cut, k in results.cuts()}
        images |= {f"{stem}.nii.gz": grid.map_image(values()) for stem, _, values in results.maps()}
        for path in folder.glob("*/*.nii.gz"):
            assert_allclose(images[path.name].dataobj, nib.load(path).dataobj, rtol=1e-6, err_msg=path.name)


def test_the_view_of_the_window_is_kept(tmp_path):
    results, view, _ = read_project(unpacked("format-1-methods", "window", tmp_path))
    assert (view.k, view.cursor, view.pins, view.mode) == (7, (0, 2, 3), (5, 100), "Lightbox")
    assert (view.panel, view.choices) == ("Classification", {"Show": "Folds"})
    assert view.layer_styles == {"ANOVA: score": {"outline": True}}
    assert view.layer_files == (Path("/study/inputs/layer.nii.gz"),)
    assert results.dataset.holds(list(view.pins))


@pytest.mark.parametrize("name", ARCHIVES["format-1"])
def test_saved_results_give_the_same_masks_and_tables_again(name, tmp_path):
    old, new = unpacked("format-1", name, tmp_path), tmp_path / "new"
    found, view, _ = read_project(old)
    save(found, new, view=view)
    masks, tables = (list(old.rglob(pattern)) for pattern in ("*.nii.gz", "*.tsv"))
    assert masks and tables
    for path in masks:
        before, after = nib.load(path), nib.load(new / path.relative_to(old))
        assert_array_equal(before.dataobj, after.dataobj)
        assert_array_equal(before.affine, after.affine)
    for path in tables:
        before, after = (pd.read_csv(each, sep="\t") for each in (path, new / path.relative_to(old)))
        if path.name in ("overlap.tsv", "t_map_overlap.tsv", "regions.tsv"):
            # Format 1 took these from a formula for independent voxels, and kept no shuffled selections.
            by_formula = before.columns.intersection(["by_chance", "enrichment"])
            assert after[by_formula].isna().all(axis=None)
            before = before.drop(columns=by_formula)
        pd.testing.assert_frame_equal(before, after[before.columns], rtol=1e-4)
    for file, key in (("summary.json", "results"), ("project/view.json", "pins")):
        before, after = (json.loads((folder / file).read_bytes())[key] for folder in (old, new))
        assert len(before) == len(after)
