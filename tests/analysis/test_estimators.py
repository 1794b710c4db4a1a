"""The selectors as scikit-learn estimators, beside nilearn's masker."""

import nibabel as nib
import numpy as np
import pytest
from making import planted
from nibabel.affines import apply_affine
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform
from nilearn.maskers import NiftiMasker
from sklearn.utils.estimator_checks import check_estimator

from voxelsieve.analysis import InputError, selectors
from voxelsieve.analysis.selectors import estimator
from voxelsieve.analysis.space.grid import Grid

AFFINE = np.array([[2.0, 0, 0, -7], [0, 3, 0, 10], [0, 0, 5, -20], [0, 0, 0, 1]])
SHAPE, MARKER, MARKER_MM = (7, 6, 5), (5, 1, 3), (3, 13, -5)
Y = np.array(["a", "b"] * 15)


def image_of(data, orientation="RAS"):
    image = nib.Nifti1Image(data, AFFINE)
    return image.as_reoriented(ornt_transform(io_orientation(AFFINE), axcodes2ornt(orientation)))


def volumes(labels=Y, seed=0):
    data = np.random.default_rng(seed).standard_normal((*SHAPE, len(labels))).astype(np.float32)
    data[MARKER] += 4 * (labels == labels[0])
    return data


def mask_volume():
    mask = np.ones(SHAPE, np.uint8)
    mask[:2, :3], mask[3, :, 0] = 0, 0
    return mask


def positions(image):
    """The sorted millimetres of an image's non-zero voxels."""
    return sorted(map(tuple, apply_affine(image.affine, np.argwhere(image.get_fdata())).tolist()))


def failed_checks(checked, exceptions=None):
    rows = check_estimator(checked, expected_failed_checks=exceptions, on_fail=None, on_skip=None)
    return [(row["check_name"], row["exception"]) for row in rows if row["status"] == "failed"]


# scikit-learn's data has no rest, so activity is tested against zero. The searches are cut short.
PARAMETERS = {
    "activity": {"against_zero": True},
    "layered-ad": {"against_zero": True},
    "layered-da": {"against_zero": True},
    "roi-activity": {"against_zero": True},
    "roi-activity-mean": {"against_zero": True},
    "ga-r2w2": {"generations": 1, "population": 4},
    "ga-jh": {"generations": 1, "population": 4},
    "ensemble": {"members": ("fisher",), "folds": 2},
    "scors": {"iterations": 4},
}


@pytest.mark.parametrize("name", selectors.SELECTORS)
def test_selectors_pass_scikit_learns_checks(name, monkeypatch):
    make_training = estimator.make_training

    def with_positions(X, y, rest, samples, grid, regions):
        """The checks call fit(X, y) alone, so the methods that need a grid or an atlas get a row of voxels here."""
        row = Grid.from_mask(np.ones((X.shape[1], 1, 1), bool))
        return make_training(X, y, rest, samples, row, np.ones(X.shape[1], int))

    method = selectors.SELECTORS[name]
    if method.needs_grid or method.uses_atlas:
        monkeypatch.setattr(estimator, "make_training", with_positions)
    assert failed_checks(selectors.create(name, k=1, **PARAMETERS.get(name, {}))) == []


@pytest.mark.parametrize("orientation", ["RAS", "LPS", "SLA", "PIR"])
def test_columns_follow_niftimasker(orientation):
    masker = NiftiMasker(image_of(mask_volume(), orientation), standardize=None, reports=False).fit()
    X = masker.transform(image_of(volumes(), orientation))
    # A sphere of 3 mm reaches the next voxel along x and along y, but not along z.
    fitted = selectors.create("searchlight", k=5, radius=3).fit(X, Y, grid=masker.mask_img_)
    steps = [(0, 0, 0), (2, 0, 0), (-2, 0, 0), (0, 3, 0), (0, -3, 0)]
    selection = masker.inverse_transform(fitted.get_support().astype(float))
    assert positions(selection) == sorted(tuple(np.add(MARKER_MM, step)) for step in steps)

    atlas = np.zeros(SHAPE, np.int16)
    atlas[MARKER] = 7
    by_region = selectors.create("roi-activity", k=1, against_zero=True)
    by_region.fit(-X, Y, grid=masker.mask_img_, regions=image_of(atlas, "LAI"))
    assert positions(masker.inverse_transform(by_region.get_support().astype(float))) == [MARKER_MM]


@pytest.mark.parametrize(
    ("name", "parameters"), [("searchlight", {}), ("coarse", {}), ("ensemble", {"members": ["searchlight"]})]
)
def test_a_bare_array_is_refused_where_millimetres_matter(name, parameters):
    with pytest.raises(InputError, match="no voxel size"):
        selectors.create(name, k=2, **parameters).fit(*planted(p=24), grid=np.ones((2, 3, 4), bool))
