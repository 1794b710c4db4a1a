import pickle
from unittest.mock import patch

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import box_mask, planted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import f_classif
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from voxelsieve.analysis import selectors
from voxelsieve.analysis.core.errors import InputError
from voxelsieve.analysis.core.parallel import batch_slices
from voxelsieve.analysis.data.design import make_design
from voxelsieve.analysis.data.moments import moments
from voxelsieve.analysis.preprocessing.training import Training
from voxelsieve.analysis.selectors.anova import all_folds
from voxelsieve.analysis.selectors.ranking import best_first

RANKING = [name for name, method in selectors.SELECTORS.items() if not method.baseline]


@pytest.fixture(params=["ab", "abcd"])
def data(request):
    X, y = planted(150, 700, request.param, effect=0.5, rest=True)
    y[-20:] = "rest"
    return X * np.linspace(0.5, 3, 700) + 5, y


@pytest.mark.parametrize("name", ["activity", "discriminability"])
def test_the_classes_rankings_are_interleaved(name, data):
    statistics = getattr(oracles, name)(*data)
    fitted = selectors.create(name, k=20).fit(*data)
    assert_allclose(fitted.scores_, statistics.max(axis=0), rtol=1e-9)
    assert_array_equal(np.argsort(fitted.ranking_), oracles.turns(statistics))
    assert fitted.get_support().sum() == 20


def test_fisher_and_anova_ignore_rest(data):
    X, y = data
    assert_allclose(selectors.create("fisher").fit(X, y).scores_, oracles.fisher(X, y), rtol=1e-8)
    assert_allclose(
        selectors.create("anova").fit(X, y).scores_, f_classif(X[y != "rest"], y[y != "rest"])[0], atol=1e-8
    )


@pytest.mark.parametrize("pooling", [None, "spatial", "temporal"])
@pytest.mark.parametrize("plain", [False, True])
def test_three_way(pooling, plain, data):
    fitted = selectors.create("three-way" + (f"-{pooling}" if pooling else ""), plain_accuracy=plain).fit(*data)
    assert_allclose(fitted.scores_, oracles.three_way(*data, pooling, plain), atol=1e-9)


@pytest.mark.parametrize("name", ["layered-ad", "layered-da"])
def test_layered(name, data):
    first, second = (oracles.activity(*data), oracles.discriminability(*data))[:: 1 if name == "layered-ad" else -1]
    pool = oracles.turns(first)[:70]
    expected = pool[oracles.turns(second[:, pool])[:15]]
    assert set(selectors.create(name, k=15).fit(*data).get_support(indices=True)) == set(expected)


def test_options_of_activity(data):
    X, y = data
    printed = selectors.create("activity", only_class="b", two_sided=True).fit(X, y)
    assert_allclose(printed.scores_, np.abs(oracles.activity(X, y)[1]))
    plain = selectors.create("activity", only_class="a", plain_difference=True).fit(X, y)
    assert_allclose(plain.scores_, X[y == "a"].mean(axis=0) - X[y == "rest"].mean(axis=0))
    zero = selectors.create("activity", only_class="a", against_zero=True).fit(X[y != "rest"], y[y != "rest"])
    assert_allclose(zero.scores_, X[y == "a"].mean(axis=0) / X[y == "a"].std(axis=0, ddof=1))


def test_a_large_baseline_costs_no_precision():
    X, y = planted(120, 5000, effect=0)
    X = (10_000 + 10 * X).astype(np.float32)
    exact = np.argsort(-f_classif(X.astype(float) - 10_000, y)[0])[:100]
    assert set(selectors.create("anova", k=100).fit(X, y).get_support(indices=True)) == set(exact)


def fit(name, X, y, k=5):
    grid, regions = box_mask((X.shape[1] // 20, 5, 4)), np.ones(X.shape[1], int)
    return selectors.create(name, k=k, **({"set_size": 5, "folds": 3} if name == "ensemble" else {})).fit(
        X, y, grid=grid, regions=regions
    )


@pytest.mark.parametrize("name", RANKING)
def test_every_selector_finds_planted_voxels_and_ranks_a_constant_last(name):
    X, y = planted(120, 100, effect=2.0, rest=True)
    X[:, 50] = 7.0
    fitted = fit(name, X, y)
    # A searchlight credits a voxel's neighbours too.
    assert fitted.get_support()[:5].sum() >= (3 if name == "searchlight" else 4)
    assert fitted.ranking_[50] == 100
    assert sorted(fitted.ranking_) == list(range(1, 101))
    assert np.isfinite(fitted.scores_).all()
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(X), fitted.transform(X))
    assert clone(fitted).get_params() == fitted.get_params()


def test_works_in_a_pipeline():
    assert cross_val_score(make_pipeline(selectors.create("fisher", k=5), SVC()), *planted(effect=2.5)).mean() > 0.9


def test_ties_favour_no_corner():
    assert 0.4 < best_first(np.ones(10_000), 200).mean() / 10_000 < 0.6


@given(st.integers(1, 3000), st.integers(1, 40), st.integers(0, 100), st.sampled_from([0, 0.5, 0.999]))
def test_the_quick_top_is_the_start_of_the_whole_order(size, count, seed, missing):
    rng = np.random.default_rng(seed)
    scores = np.where(rng.random(size) < missing, np.nan, rng.integers(0, 1 + seed**2, size))
    whole = best_first(scores, size)
    assert_array_equal(scores[whole], -np.sort(-scores))
    assert_array_equal(best_first(scores, count), whole[:count])


def test_a_folds_moments_equal_those_of_its_own_rows():
    X, y = planted(90, 3000, "abc")
    X, codes = (X + 5000).astype(np.float32), np.unique(y, return_inverse=True)[1]
    X[15:, 7] = 0
    kept = np.where(np.arange(90) < 15, -1, codes)
    fold = moments(X, kept, 3, (moments(X, codes, 3), codes))
    for code in range(3):
        assert_allclose(fold.mean[code], X[kept == code].mean(axis=0, dtype=float), rtol=1e-12)
        assert_allclose(fold.variance[code], X[kept == code].var(axis=0, dtype=float, ddof=1), rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("activity", {}, "no rest"),
        ("anova", {"k": 301}, "301"),
        ("anova", {"colour": 1}, "no parameter"),
        ("layered-ad", {"pool": 2}, "pool"),
        ("magic", {}, "no selector"),
    ],
)
def test_refusals(name, parameters, cause):
    with pytest.raises(InputError, match=cause):
        selectors.create(name, **parameters).fit(*planted())


@given(st.integers(0, 99), st.integers(2, 4), st.booleans(), st.booleans())
def test_all_folds_at_once_lead_with_the_voxels_of_each_alone(seed, n_classes, overlapping, split):
    rng = np.random.default_rng(seed)
    X, y = planted(48, 1300, "abcd"[:n_classes], seed=seed, rest=True)
    X[:, 5], X[8:, 6], X[:, 7] = X[:, 0], 2.0, np.unique(y, return_inverse=True)[1] + 9 * (np.arange(48) < 8)
    whole = Training((X + 1000).astype(np.float32), make_design({"label": y}, (), "rest", False))
    seen = np.array([np.arange(48) // 8 != fold for fold in range(7)])
    seen[1:6] &= rng.random((5, 48)) > 0.15 * overlapping
    with patch.object(all_folds, "voxel_batches", lambda n, p, cells: batch_slices(p, 700 if split else p)):
        voxels, scores = all_folds.top_voxels_by_fold(whole, seen, 20)
    for fold, own in enumerate(seen):
        expected = selectors.named("anova").rank(Training(whole.values, whole.design.within(own)), 20)
        assert_array_equal(voxels[fold], expected.order)
        assert_allclose(scores[fold], expected.scores[expected.order], rtol=1e-7)


def test_fit_hands_on_regions_and_samples_whatever_the_selector():
    X, y = planted(rest=True)
    ensemble = selectors.create("ensemble", k=5, members=["roi-activity"], set_size=5, folds=3)
    assert ensemble.fit(X, y, regions=np.ones(300, int)).get_support()[:5].sum() >= 4
    with pytest.raises(InputError, match="regions has 2 voxels"):
        selectors.create("anova").fit(X, y, regions=[1, 2])
    with pytest.raises(InputError, match="samples has 3 rows"):
        selectors.create("anova").fit(X, y, samples=[{"run": 1}] * 3)
