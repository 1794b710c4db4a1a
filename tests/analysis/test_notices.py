"""A notice goes out of date by its kind, whatever its words."""

import pickle

import numpy as np
import pytest
from making import AFFINE, SHAPE, analyse, event_runs, save_image

from voxelsieve.analysis.core.notices import kind_of
from voxelsieve.analysis.importing.load import with_atlas
from voxelsieve.analysis.run import open_data, open_results, save


@pytest.fixture
def source(tmp_path):
    """Runs in an unknown space, with a mask and an atlas that both need resampling."""
    finer = AFFINE @ [[0.5, 0, 0, -0.25], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    ones = np.ones(SHAPE).repeat(2, 0)
    mask, atlas = (str(save_image(tmp_path / name, ones, affine=finer)) for name in ("from_atlas.nii", "rois.nii"))
    return event_runs(tmp_path, 2, "sub-1_run-{}", code=2).replace(mask=mask, atlas=atlas)


def test_changing_the_atlas_or_space_drops_only_what_it_settles(source):
    dataset = open_data(source)
    by_kind = {kind_of(notice): notice for notice in dataset.notices}
    assert "from_atlas.nii was resampled" in by_kind[None] and "rois.nii was resampled" in by_kind["atlas"]
    source = source.replace(atlas=None)
    assert with_atlas(dataset, source).notices == (by_kind["space"], by_kind[None])
    assert with_atlas(dataset, source.replace(space="native")).notices == (by_kind[None],)


def test_kinds_survive_saving_and_pickling(source, tmp_path):
    results = analyse(source, k=[5])
    save(results, tmp_path / "out")
    for notices in (
        open_results(tmp_path / "out").dataset.notices,
        pickle.loads(pickle.dumps(results.dataset.notices)),
    ):
        assert notices == results.dataset.notices
        assert [kind_of(notice) for notice in notices] == ["space", "atlas", None]
