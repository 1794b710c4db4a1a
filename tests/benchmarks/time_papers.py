"""The heavy methods of Jin and Rondina."""

import numpy as np
import oracles
from joblib import Parallel, delayed
from making import analyse, maps_in_memory
from sklearn.feature_selection import RFE
from sklearn.linear_model import lars_path
from sklearn.svm import SVC, LinearSVC, OneClassSVM
from time_targets import PAIRED_LABELS, PAIRED_SUBJECTS
from timing import Row, case, noise, once, timed

from voxelsieve.analysis import selectors
from voxelsieve.analysis.core.parallel import CORES, serial_blas
from voxelsieve.analysis.selectors.bounds import bounds_of
from voxelsieve.analysis.selectors.scors import grid_subspaces


def _lars_loop(voxels, target, size, draws, seed):
    rng = np.random.default_rng(seed)
    for _ in range(draws):
        lars_path(voxels[rng.choice(len(voxels), size, replace=False)].T, target, method="lasso", return_path=False)


@case
def scors():
    """The 9,000 draws that give the paper's grid for one size. The peer's is scaled up from fewer."""
    for n, p in ((36, 27_752), (38, 171_601)):
        y = np.arange(n) % 2
        X = noise(n, p, y)
        voxels = np.ascontiguousarray(((X - X.mean(axis=0)) / X.std(axis=0) / n**0.5).T, float)
        times = []
        with Parallel(CORES) as parallel:
            for size in grid_subspaces(n, p):
                ours, _ = timed(lambda: selectors.create("scors", subspace=size, iterations=9000).fit(X, y), 0)
                each = max(8, min(150, 400_000 // size))
                jobs = [delayed(_lars_loop)(voxels, y - 0.5, size, each, seed) for seed in range(CORES)]
                times.append((ours, timed(lambda: parallel(jobs), 0)[0] * 9000 / (each * CORES)))
                yield Row(f"`scors`, {n} × {p:,}, 9,000 subspaces of {size:,}", ours, "`lars_path`", times[-1][1], "10")
        ours, peer = np.exp(np.log(times).mean(axis=0))
        yield Row(f"`scors`, {n} × {p:,}, geometric mean", ours, "`lars_path`", peer, "20")


@case
def relief_f():
    from fast_select import ReliefF

    y = np.arange(122) % 2
    X = noise(122, 65_166, y)
    ours, fitted = timed(lambda: selectors.create("relief-f").fit(X, y))
    peer, other = timed(lambda: ReliefF(50, n_neighbors=10, discrete_limit=0, backend="cpu", n_jobs=CORES).fit(X, y))
    assert np.corrcoef(fitted.scores_, other.feature_importances_)[0, 1] > 0.9999
    yield Row("`relief-f`, 122 × 65,166", ours, "fast-select", peer, "3")


def _peer_radius_margin(X, sign):
    gram = oracles.soft_gram(X)
    norm = np.abs(SVC(kernel="precomputed", C=1e9).fit(gram, sign).dual_coef_).sum()
    # With this kernel, whose diagonal is constant, the one-class SVM finds the smallest sphere.
    squared = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    sphere = OneClassSVM(kernel="precomputed", nu=1 / len(X)).fit(squared.max() - squared / 2)
    weights, support = sphere.dual_coef_[0] / sphere.dual_coef_.sum(), sphere.support_
    return weights @ squared[np.ix_(support, support)] @ weights / 2 * norm / len(X)


def _peer_jaakkola_haussler(X, sign):
    centred = X - X.mean(axis=0)
    model = LinearSVC(C=0.5, fit_intercept=False, tol=1e-3, max_iter=100_000, dual=False).fit(centred, sign)
    alpha = np.maximum(1 - sign * (centred @ model.coef_[0]), 0)
    return np.mean(alpha * ((centred**2).sum(axis=1) + 1) > 1)


@case
def bounds():
    sign, rng = np.tile([1.0, -1.0], 55), np.random.default_rng(0)
    X = noise(110, 20_000, sign).astype(float)
    pool = np.argsort(selectors.create("anova").fit(X, sign).ranking_)[:250]
    voxels = np.ascontiguousarray((X - X.mean(axis=0))[:, pool].T)
    subsets = np.array([rng.choice(250, 50, replace=False) for _ in range(100)])
    for name, peer_bound in (("R²W²", _peer_radius_margin), ("Jaakkola-Haussler", _peer_jaakkola_haussler)):
        with serial_blas():
            ours, found = timed(lambda: bounds_of(voxels, sign, subsets, 1.0, False, name == "R²W²"))
            peer, expected = timed(lambda: [peer_bound(voxels[subset].T, sign) for subset in subsets])
        assert np.median(np.abs(found[:, 0] / expected - 1)) < 0.05
        yield Row(
            f"One {name} bound, n = 110, k = 50, one core", ours / 100, "scikit-learn's solvers", peer / 100, "10"
        )


@case
def rfe():
    y = np.arange(122) % 2
    X = noise(122, 65_166, y)
    ours, fitted = timed(lambda: selectors.create("rfe", step=6516).fit(X, y))
    peer, other = timed(lambda: RFE(SVC(kernel="linear"), n_features_to_select=50, step=6516).fit(X, y))
    assert (fitted.get_support() & other.support_).sum() >= 40  # RFE's own tolerance moves as many voxels
    yield Row("`rfe`, 122 × 65,166 to 50, in steps of 6,516", ours, "`RFE`", peer, "10")
    yield Row("`rfe`, the same, dropping 10% of what is left", timed(lambda: selectors.create("rfe").fit(X, y))[0])


@case
def ensemble():
    X = noise(122, 65_166, PAIRED_LABELS)
    selectors.create("ensemble", folds=2).fit(X[:, :300], PAIRED_LABELS)
    yield Row(
        "Jin's ensemble, 122 × 65,166: the map",
        once(lambda: selectors.create("ensemble").fit(X, PAIRED_LABELS))[0],
        target="about 20 s",
    )
    dataset = maps_in_memory(X, PAIRED_LABELS, PAIRED_SUBJECTS)
    yield Row(
        "Jin's ensemble: the map and 10 folds",
        once(lambda: analyse(dataset, selectors=["ensemble"]))[0],
        target="about 3 min",
    )
