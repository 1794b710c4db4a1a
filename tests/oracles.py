"""The methods as their definitions read, in plain NumPy. Tests and benchmarks compare the product with these."""

import itertools

import numpy as np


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
