"""The methods as their definitions read, in plain NumPy. Tests and benchmarks compare the product with these."""

import itertools

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, minimize
from sklearn.linear_model import lars_path


def _stats(X, y):
    return {name: (X[y == name].mean(axis=0), X[y == name].std(axis=0, ddof=1)) for name in np.unique(y)}


def _classes(y):
    return [name for name in np.unique(y) if name != "rest"]


def activity(X, y):
    s = _stats(X, y)
    return np.array([(s[c][0] - s["rest"][0]) / (0.5 * (s[c][1] + s["rest"][1])) for c in _classes(y)])


def discriminability(X, y):
    s = _stats(X, y)
    pairs = itertools.combinations(_classes(y), 2)
    return np.array([np.abs(s[a][0] - s[b][0]) / (0.5 * np.hypot(s[a][1], s[b][1])) for a, b in pairs])


def fisher(X, y):
    s = _stats(X, y)
    pairs = itertools.combinations(_classes(y), 2)
    return np.mean([(s[a][0] - s[b][0]) ** 2 / (s[a][1] ** 2 + s[b][1] ** 2) for a, b in pairs], axis=0)


def three_way(X, y, pooling=None, plain=False):
    names, codes = np.unique(y, return_inverse=True)
    mean, sd = np.array(list(_stats(X, y).values())).transpose(1, 0, 2)
    if pooling:
        sd = np.sqrt((sd**2).mean(axis=1 if pooling == "spatial" else 0, keepdims=True)) * np.ones_like(sd)
    right = np.argmin([np.abs(X - m) / s for m, s in zip(mean, sd, strict=True)], axis=0) == codes[:, None]
    return right.mean(axis=0) if plain else np.mean([right[codes == c].mean(axis=0) for c in range(len(names))], axis=0)


def turns(statistics):
    """Voxels in order of their best rank in any row, ties going to the earlier row."""
    ranks = (-statistics).argsort(axis=1).argsort(axis=1)
    return np.lexsort((ranks.argmin(axis=0), ranks.min(axis=0)))


def relief_f(X, y, n_neighbors=10):
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    names, sizes = np.unique(y, return_counts=True)
    prior, scores = dict(zip(names, sizes / len(y), strict=True)), np.zeros(X.shape[1])
    for i, own in enumerate(y):
        differences = np.abs(scaled - scaled[i])
        nearest = [j for j in np.argsort(differences.sum(axis=1)) if j != i]
        for name in names:
            mean = differences[[j for j in nearest if y[j] == name][:n_neighbors]].mean(axis=0)
            scores += -mean if name == own else prior[name] / (1 - prior[own]) * mean
    return scores / len(y)


def lasso_survivors(X, target):
    """The columns that are not zero at the end of scikit-learn's LASSO path."""
    centred = X - X.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=0)
    # lars_path stops at a fixed, small penalty. A large target puts the path's true end before that.
    coefficients = lars_path(unit, 1e4 * (target - target.mean()), method="lasso", return_path=False, max_iter=5000)[2]
    return np.flatnonzero(np.abs(coefficients) > 1e-6)


def _minimise(quadratic, linear, equality=None):
    """The least of ½ xᵀQx − cᵀx over x ≥ 0, by a general solver."""
    constraints = [LinearConstraint(equality[0], equality[1], equality[1])] if equality else []
    return minimize(
        lambda x: (x @ quadratic @ x / 2 - linear @ x, quadratic @ x - linear),
        np.full(len(linear), 1 / len(linear)),
        jac=True,
        method="SLSQP",
        bounds=Bounds(0, np.inf),
        constraints=constraints,
        options={"ftol": 1e-13, "maxiter": 1000},
    ).x


def soft_gram(X, cost=1.0):
    centred = X - X.mean(axis=0)
    return centred @ centred.T + np.eye(len(X)) / cost


def radius_margin(gram, sign):
    ones = np.ones(len(sign))
    alpha = _minimise(gram * np.outer(sign, sign), ones, (sign, 0))
    beta = _minimise(2 * gram, gram.diagonal(), (ones, 1))
    return (beta @ gram.diagonal() - beta @ gram @ beta) * alpha.sum() / len(sign)


def jaakkola_haussler(gram, sign):
    influence = _minimise(gram * np.outer(sign, sign), np.ones(len(sign))) * gram.diagonal()
    return np.mean(influence > 1), influence.sum()
