"""What a released version saved still opens whole. The archives were written by those versions, and never change."""

import json
import zipfile
from pathlib import Path

import nibabel as nib
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from voxelsieve.analysis.results.project import read_project
from voxelsieve.analysis.run import save


@pytest.fixture(params=sorted(Path(__file__).with_name("released").glob("*.zip")), ids=lambda path: path.stem)
def released(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


@pytest.mark.parametrize("name", ["runs", "scores", "subjects"])
def test_saved_results_give_the_same_masks_and_tables_again(released, name, tmp_path):
    old, new = released / name, tmp_path / "new"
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
        pd.testing.assert_frame_equal(before, after[before.columns], rtol=1e-4)
    for file, key in (("summary.json", "results"), ("project/view.json", "pins")):
        before, after = (json.loads((folder / file).read_bytes())[key] for folder in (old, new))
        assert len(before) == len(after)
