import numpy as np
import pytest
from making import analyse, maps_in_memory
from scipy import stats

from voxelsieve.analysis.core.errors import InputError
from voxelsieve.analysis.selectors import create

PAIRED = ["anova", "fisher", "discriminability", "activity", "layered-ad", "layered-da"]


def subjects(conditions, n=10, n_voxels=200):
    """Subjects x conditions x voxels, with X, y and samples. Five voxels differ, far less than the subjects do."""
    rng = np.random.default_rng(0)
    cells = rng.standard_normal((n, len(conditions), n_voxels))
    cells[:, :, :5] += 30 * rng.standard_normal((n, 1, 5)) - 3 * np.arange(len(conditions))[:, None]
    samples = {"subject": np.repeat(np.arange(n), len(conditions))}
    return cells, cells.reshape(-1, n_voxels), np.tile(conditions, n), samples


@pytest.mark.parametrize("name", ["anova", "fisher", "discriminability", "activity"])
def test_two_conditions_give_the_paired_t(name):
    cells, X, y, samples = subjects(["a", "b", "rest"])
    t = stats.ttest_rel(cells[:, 0], cells[:, 1]).statistic
    expected = {"anova": t**2, "fisher": t**2 / 10, "discriminability": 2 * np.abs(t) / 10**0.5}
    if name != "activity":
        assert create(name, paired=True).fit(X, y, samples=samples).scores_ == pytest.approx(expected[name])
        return
    # Where b is midway between a and rest, a subject's mean is that of a and rest.
    cells[:, 1] = (cells[:, 0] + cells[:, 2]) / 2
    scores = create(name, paired=True, only_class="a").fit(X, y, samples=samples).scores_
    assert np.corrcoef(scores, stats.ttest_rel(cells[:, 0], cells[:, 2]).statistic)[0, 1] == pytest.approx(1)


def test_three_classes_give_the_repeated_measures_f():
    _, X, y, samples = subjects(["a", "b", "c"])
    by_subject = np.eye(10)[samples["subject"]]
    full = np.column_stack([by_subject, y == "a", y == "b"])
    without_classes, residual = (np.linalg.lstsq(model, X)[1] for model in (by_subject, full))
    expected = (without_classes - residual) / 2 / (residual / 18)
    assert create("anova", paired=True).fit(X, y, samples=samples).scores_ == pytest.approx(expected)


def test_repeats_are_averaged_and_subjects_with_one_class_are_left_out():
    cells, X, y, samples = subjects(["a", "a", "b"])
    X, y = np.vstack([X, 50 + X[:2]]), np.r_[y, ["a", "b"]]
    scores = create("anova", paired=True).fit(X, y, samples={"subject": np.r_[samples["subject"], 10, 11]}).scores_
    assert scores == pytest.approx(stats.ttest_rel(cells[:, :2].mean(axis=1), cells[:, 2]).statistic ** 2)


@pytest.mark.parametrize("name", PAIRED)
def test_pairing_finds_what_the_differences_between_subjects_hide(name):
    _, X, y, samples = subjects(["a", "b", "rest"])
    assert create(name, k=5, paired=True).fit(X, y, samples=samples).get_support()[:5].all()
    assert not create(name, k=5).fit(X, y, samples=samples).get_support()[:5].any()


@pytest.mark.parametrize("name", PAIRED)
def test_pairing_is_refused_without_pairs(name):
    _, X, y, _ = subjects(["a", "b", "rest"])
    for samples in (None, {"subject": np.arange(len(y))}):
        with pytest.raises(InputError, match="two training subjects"):
            create(name, paired=True).fit(X, y, samples=samples)


def test_every_fold_of_an_analysis_is_paired():
    cells, X, y, samples = subjects(["a", "b"], n=12)
    results = analyse(maps_in_memory(X, y, samples["subject"]), k=5, parameters={"anova": {"paired": True}})
    t = stats.ttest_rel(cells[:, 0], cells[:, 1]).statistic
    assert results.selections["anova"].ranking.scores == pytest.approx(t**2, rel=1e-3, abs=1e-5)
    assert (results.evaluation("anova", 5, "svm").stability.frequency[:5] > 0.8).all()
