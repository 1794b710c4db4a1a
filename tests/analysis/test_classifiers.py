import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import planted
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import ledoit_wolf
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from voxelsieve.analysis import classifiers
from voxelsieve.analysis.classifiers import interior
from voxelsieve.analysis.classifiers.features import Features
from voxelsieve.analysis.data.moments import moments


def fold(classes="ab", p=20, standardise=False):
    """Unequal classes, as the product and as scikit-learn take them."""
    X, y = planted(200, p, classes, effect=0.6)
    X, y = (3 * X + 100).astype(np.float32), np.unique(y, return_inverse=True)[1]
    train, test = np.flatnonzero((np.arange(200) < 150) & ((y > 0) | (np.arange(200) > 50))), np.arange(150, 200)
    features = Features(X, train, test, y[train], len(classes), None, standardise)
    plain = StandardScaler(with_std=standardise).fit(X[train].astype(float)).transform(X.astype(float))
    return features, plain[train], y[train], plain[test]


@pytest.mark.parametrize(("p", "standardise"), [(20, False), (20, True), (5000, True)])
def test_svm_margins_are_libsvms(p, standardise):
    features, X, y, test = fold(p=p, standardise=standardise)
    expected = SVC(kernel="linear", class_weight="balanced", tol=1e-6).fit(X, y).decision_function(test)
    assert_allclose(
        classifiers.create("svm").fit(features).predict_test(features).scores[:, 1], expected, atol=0.05
    )  # what LIBSVM's own tolerance leaves


def test_svm_votes_one_against_one():
    features, X, y, test = fold("abcd")
    expected = SVC(kernel="linear", C=0.1, class_weight="balanced", break_ties=True).fit(X, y).predict(test)
    assert_array_equal(classifiers.create("svm", C=0.1).fit(features).predict_test(features).labels, expected)


@pytest.mark.parametrize("voxels", [None, np.arange(20)])
def test_naive_bayes(voxels):
    features, X, y, test = fold("abc")
    features.voxels = voxels
    if voxels is None:
        features.shared_moments = lambda: moments(features.values[features.train], y, 3)
    expected = GaussianNB(priors=np.ones(3) / 3).fit(X, y).predict_joint_log_proba(test)
    assert_allclose(
        classifiers.create("gnb").fit(features).predict_test(features).scores,
        expected - expected.mean(axis=1)[:, None],
        atol=1e-4,
    )


@pytest.mark.parametrize(("neighbours", "oracle"), [(1, 1), (2, 1), (3, 3)])
def test_nearest_neighbours_and_the_nearest_breaks_a_tie(neighbours, oracle):
    features, X, y, test = fold()
    expected = KNeighborsClassifier(oracle).fit(X, y).predict(test)
    assert_array_equal(
        classifiers.create("knn", n_neighbors=neighbours).fit(features).predict_test(features).labels, expected
    )


@pytest.mark.parametrize("p", [20, 3000])
@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_the_other_classifiers_against_scikit_learn(classes, p):
    features, X, y, test = fold(classes, p, standardise=True)

    def ours(name):
        return classifiers.create(name).fit(features).predict_test(features)

    assert (
        ours("svm-rbf").labels == SVC(class_weight="balanced", break_ties=True).fit(X, y).predict(test)
    ).mean() > 0.95
    optimum = LogisticRegression(class_weight="balanced", tol=1e-12, max_iter=10_000).fit(X, y)
    assert_allclose(ours("logistic").scores[:, -1], optimum.decision_function(test).reshape(50, -1)[:, -1], atol=0.02)

    means = np.array([X[y == c].mean(axis=0) for c in range(len(classes))])
    weights = np.linalg.solve(ledoit_wolf(X - means[y], assume_centered=True)[0], means.T)
    expected = test @ weights - 0.5 * np.sum(means.T * weights, axis=0)
    assert_allclose(ours("lda").scores, expected - expected.mean(axis=1)[:, None], atol=2e-3)

    pls = PLSRegression(5, scale=False, tol=1e-14, max_iter=5000).fit(X, np.eye(len(classes))[y])
    nearest = NearestCentroid().fit(pls.predict(X), y).predict(pls.predict(test))
    assert_array_equal(ours("pls").labels, nearest)


def test_the_forest_learns_and_follows_its_seed():
    features, *_ = fold()
    first, second = (
        classifiers.create("forest", n_trees=50, random_state=1).fit(features).predict_test(features) for _ in range(2)
    )
    assert_array_equal(first.scores, second.scores)
    assert (first.labels == np.arange(150, 200) % 2).mean() > 0.6


@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize(("effect", "cost"), [(0.0, 1.0), (0.4, 0.01), (0.4, 1.0), (5.0, 1e4)])
def test_the_svm_for_many_samples_of_few_voxels(classes, effect, cost):
    X, y = planted(600, 12, classes, effect)
    X[:, 6], X[:, 7] = X[:, 0], 3.0
    X, y = X.astype(np.float32), np.unique(y, return_inverse=True)[1]
    train, test = np.flatnonzero((y > 0) | (np.arange(600) > 100))[:-30], np.arange(570, 600)
    assert interior.suits(2 * len(train) / len(classes), 12)
    features = Features(X, train, test, y[train], len(classes))
    fitted = classifiers.create("svm", C=cost).fit(features)
    margins = features.test_matrix @ fitted.coef.T + fitted.intercept
    oracle = SVC(kernel="linear", C=cost, class_weight="balanced", tol=1e-6, decision_function_shape="ovo")
    expected = oracle.fit(X[train], y[train]).decision_function(X[test]).reshape(30, -1)
    assert_allclose(margins, expected * (-1 if len(classes) == 2 else 1), atol=5e-3)


@given(st.integers(0, 99), st.sampled_from([1e-6, 1, 1e4]), st.sampled_from([1e-4, 1, 1e6]), st.integers(1, 40))
def test_the_interior_point_solver_copes_with_any_scale(seed, scale, cost, rank):
    rng = np.random.default_rng(seed)
    sign = np.where(np.arange(80) % 3, 1.0, -1.0)
    X = scale * (rng.standard_normal((80, rank)) + seed % 3 * sign[:, None]) @ rng.standard_normal((rank, 20))
    machine = interior.linear_machine(X, sign, np.full(80, cost))

    def objective(m):
        return m[:-1] @ m[:-1] / 2 + cost * np.maximum(0, 1 - sign * (X @ m[:-1] + m[-1])).sum()

    rivals = [machine * (1 + 0.01 * rng.standard_normal(21)) for _ in range(20)] + [0 * machine]
    assert objective(machine) <= 1.001 * min(map(objective, rivals))
