"""The computed mask is the brain, on a made-up head whose parts are known and on a real one."""

import nibabel as nib
import numpy as np
import pytest
from making import save_image, save_table
from scipy import ndimage

from voxelsieve.analysis.data.source import Source
from voxelsieve.analysis.importing.default_mask import computed_mask
from voxelsieve.analysis.importing.load import mask_follows_space
from voxelsieve.analysis.run import open_data
from voxelsieve.analysis.space.grid import Grid


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def head(size=(3, 3, 4), bias=1.0):
    """A head with a dark skull, a scalp, bright eyes on their nerves and noisy air; then its brain and its eyes."""
    x, y, z = np.meshgrid(*map(np.arange, (-96, -108, -72), (96, 120, 72), size), indexing="ij")
    radius = np.sqrt((x / 66) ** 2 + (y / 80) ** 2 + (z / 54) ** 2)
    brain = radius < 1
    eyes = np.sqrt((abs(x) - 30) ** 2 + (y - 92) ** 2 + (z + 24) ** 2) < 12
    nerves = (np.hypot(abs(x) - 30, z + 24) < 4) & (y > 0) & (y < 92)
    volume = np.select([eyes, brain | nerves, (radius > 1.1) & (radius < 1.2)], [1500, 1000, 650], 0)
    noise = np.abs(np.random.default_rng(0).normal(0, 25, volume.shape))
    return volume * bias ** (y / 200) + noise, brain, eyes


def mask_of(volume, size, **settings):
    grid = Grid.from_mask(np.ones(volume.shape, bool), np.diag([*size, 1]))
    return computed_mask(volume[..., None], grid, Source(**settings), True, False, [])


@pytest.mark.parametrize(("size", "bias"), [((3, 3, 4), 1), ((3, 3, 4), 4), ((2, 2, 2), 0.25), ((4, 4, 6), 1)])
def test_the_brain_is_found_without_eyes_or_scalp(size, bias):
    volume, brain, eyes = head(size, bias)
    mask = mask_of(volume, size)
    assert dice(mask, brain) > 0.98
    assert not (mask & eyes).any()


@pytest.mark.parametrize("part", [np.s_[:, :, 10:15], np.s_[:, :, 12:13], np.s_[42:43]])
def test_slabs_and_single_slices_keep_their_brain(part):
    volume, brain, eyes = (array[part] for array in head())
    mask = mask_of(volume, (3, 3, 4))
    assert eyes.any() and not (mask & eyes).any()
    assert dice(mask, brain) > 0.97


def test_masked_demeaned_and_tiny_data_lose_nothing():
    volume, brain, eyes = head()
    noise = np.random.default_rng(1).standard_normal(volume.shape)
    assert np.array_equal(mask_of(volume * (brain | eyes), (3, 3, 4)), brain | eyes)
    assert mask_of(noise, (3, 3, 4)).all()
    assert mask_of(1000 + noise[:8, :8, :8], (3, 3, 4)).all()


def test_it_can_be_turned_off():
    volume, _, eyes = head()
    assert mask_of(volume, (3, 3, 4), auto_mask="head")[eyes].all()
    assert mask_of(volume, (3, 3, 4), auto_mask="all").all()


def unmasked_maps(folder, origin):
    affine = nib.affines.from_matvec(6 * np.eye(3), origin)
    maps = save_image(folder / "maps.nii", np.random.default_rng(0).normal(size=(27, 32, 23, 4)), affine, code=2)
    return Source(images=[maps], labels=save_table(folder / "t.tsv", label=list("abab"), subject=range(4)))


def test_unmasked_maps_on_a_template_grid_are_cut_to_its_brain(tmp_path):
    source = unmasked_maps(tmp_path, (-78, -112, -50))
    dataset = open_data(source)
    assert 1.7 < dataset.n_voxels * 6**3 / 1e6 < 2.0
    assert not dataset.mni and any("template's brain" in notice for notice in dataset.notices)
    assert np.array_equal(open_data(source.replace(space="mni")).grid.ijk, dataset.grid.ijk)
    assert not mask_follows_space(dataset, source.replace(space="mni"))
    assert mask_follows_space(dataset, source.replace(space="native"))
    for changes in ({"space": "native"}, {"auto_mask": "all"}):
        assert open_data(source.replace(**changes)).n_voxels == 27 * 32 * 23


def test_maps_on_a_scanners_grid_are_not(tmp_path):
    assert open_data(unmasked_maps(tmp_path, (-78, -93, -66))).n_voxels == 27 * 32 * 23


def test_a_real_head(real):
    images = list((real / "objects-whole-head").glob("*.nii.gz"))
    dataset = open_data(Source(images=images, labels=list("ab") * 8, kind="series"))
    given = nib.load(real / "objects-whole-brain" / "sub-1_desc-brain_mask.nii.gz")
    brain, mask = nib.as_closest_canonical(given).get_fdata() > 0, dataset.grid.columns >= 0
    assert dice(mask, brain) > 0.9
    eyes = (dataset.mean_image > 600) & ~ndimage.binary_dilation(brain, iterations=2)
    eyes[:, :50] = eyes[:, :, 11:] = False
    assert eyes.sum() > 100 and not (mask & eyes).any()
