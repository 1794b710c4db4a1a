"""Only data that fits the MNI template gets its region names."""

import numpy as np
import pytest
from making import haxby_slice, save_image, whole_brain
from nibabel.affines import from_matvec
from nilearn.datasets import load_mni152_brain_mask

from voxelsieve.analysis.core.errors import InputError
from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.importing.load import with_atlas
from voxelsieve.analysis.run import open_data


@pytest.fixture(scope="module")
def template():
    image = load_mni152_brain_mask()
    return image.get_fdata()[::4, ::4, ::4], image.affine @ np.diag([4, 4, 4, 1])


def noise_in(brain):
    return brain * np.random.default_rng(0).standard_normal(brain.shape)


def scan_of(brain):
    return 1000 * brain + np.random.default_rng(0).uniform(1, 30, brain.shape)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, :, 16:22], np.s_[:, :20], np.s_[12:16, 18:22, 14:18]])
def test_a_normalised_brain_fits_whole_or_in_part(part, template, tmp_path):
    brain, affine = template
    covered = np.zeros(brain.shape)
    covered[part] = brain[part]
    path = save_image(tmp_path / "a.nii", noise_in(covered), affine)
    assert open_data(Source(images=[path], space="mni")).regions.atlas == "AAL3"


@pytest.mark.parametrize("fill", [noise_in, scan_of])
@pytest.mark.parametrize("move", [from_matvec(np.eye(3), [0, 25, 15]), from_matvec(0.85 * np.eye(3))])
def test_a_head_that_is_elsewhere_or_smaller_gets_no_names_whoever_says_mni(fill, move, template, tmp_path):
    brain, affine = template
    source = Source(images=[save_image(tmp_path / "a.nii", fill(brain), move @ affine, code=4)])
    dataset = open_data(source)
    assert not dataset.mni
    assert dataset.regions is None
    assert any("do not fit the template" in notice for notice in dataset.notices)
    with pytest.raises(InputError, match="do not fit the MNI template"):
        open_data(source.replace(space="mni"))
    with pytest.raises(InputError, match="do not fit the MNI template"):
        with_atlas(dataset, source.replace(space="mni"))


def test_real_normalised_maps_fit(real):
    for path in ("woo2014-pain/sub-01_heat.nii.gz", "wager2008-emoreg/con_00810001.hdr"):
        assert open_data(Source(images=[real / path], space="mni")).regions


def test_real_scans_in_their_own_space_do_not(real):
    head = Source(images=[real / "objects-whole-head/run-1_first-16.nii.gz"])
    for source in (head, whole_brain(real), haxby_slice(real)):
        with pytest.raises(InputError, match="do not fit the MNI template"):
            open_data(source.replace(space="mni"))
