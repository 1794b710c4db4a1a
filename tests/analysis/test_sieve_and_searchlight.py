import nibabel as nib
import numpy as np
import pytest
from benchmarks.phantoms import SHAPE, SIXTEEN, bayes_rule, phantom, wrong
from nilearn.decoding import SearchLight
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from voxelsieve.analysis.selectors import create

GRID = np.ones(SHAPE, bool)


def test_sieve_is_near_the_bayes_rule():
    model, gaps = SIXTEEN[1], []
    for seed in range(20, 25):
        X, y, truth = model.sample(seed)
        gaps.append(wrong(-create("sieve").fit(X, y).ranking_, truth) - wrong(bayes_rule(model, X, y), truth))
    assert np.mean(gaps) < 0.06


def test_sieve_uses_neighbours_and_keeps_its_false_discovery_rate():
    X, y, samples, truth = phantom(20, 2, 0, effect=2.5)
    sieve = create("sieve", fdr=0.1).fit(X, y, samples=samples, grid=GRID)
    assert wrong(-sieve.ranking_, truth) < 0.6 * wrong(-create("sieve").fit(X, y).ranking_, truth) + 0.03
    assert truth[sieve.get_support()].mean() > 0.82
    assert sieve.get_support()[truth].mean() > 0.6


def test_sieve_finds_nothing_in_smooth_autocorrelated_noise():
    X, y, samples, _ = phantom(21, 2, 1.2, effect=0, autocorrelation=0.5)
    assert create("sieve", fdr=0.1).fit(X, y, samples=samples, grid=GRID).n_selected_ == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "oracle", "tolerance"),
    [("gnb", GaussianNB(), 1e-9), ("svm", make_pipeline(StandardScaler(), SVC(kernel="linear")), 0.02)],
)
def test_searchlight_scores_are_nilearns(name, oracle, tolerance):
    rng, mask = np.random.default_rng(0), np.ones((4, 4, 3), bool)
    mask[0, :2] = False
    y, run = np.tile(list("abc"), 20), np.arange(60) // 15
    volumes = rng.standard_normal((*mask.shape, 60)).astype(np.float32)
    volumes[2, 2, 1] += 2 * (y == "a") - 2 * (y == "b")
    peer = SearchLight(
        nib.Nifti1Image(mask.astype(np.uint8), np.eye(4)), radius=1.5, estimator=oracle, cv=LeaveOneGroupOut()
    )
    expected = peer.fit(nib.Nifti1Image(volumes, np.eye(4)), y, groups=run).scores_[mask]
    ours = create("searchlight", k=5, radius=1.5, classifier=name).fit(
        volumes[mask].T, y, samples={"run": run}, grid=peer.mask_img
    )
    assert np.abs(ours.scores_ - expected).mean() < tolerance
