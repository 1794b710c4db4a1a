"""Data with a known truth, for judging selectors."""

import numpy as np
import pandas as pd
from scipy import ndimage, signal, stats

from voxelsieve.analysis.simulation.model import SECTION_4_5

SHAPE = (24, 24, 20)
SIXTEEN = [
    SECTION_4_5.replace(**change, n_rest=rest, n_task1=task, n_task2=task)
    for change in ({}, {"sigma": 5}, {"n_active": 500}, {"mean_task1": 2.0})
    for rest, task in ((300, 500), (100, 100), (60, 100), (30, 50))
]


def bayes_rule(model, X, y):
    """The log odds of being discriminative, for someone who knows the model but not each voxel's baseline."""
    means = np.column_stack([X[y == name].mean(axis=0) - X[y == "rest"].mean(axis=0) for name in ("task1", "task2")])
    covariance = model.sigma**2 * (np.diag([1 / model.n_task1, 1 / model.n_task2]) + 1 / model.n_rest)

    def log_mass(count, *truth):
        return np.log(count) + stats.multivariate_normal.logpdf(means, truth, covariance)

    others = np.logaddexp(log_mass(model.n_silent, 0, 0), log_mass(model.n_active, *[model.mean_active] * 2))
    return log_mass(model.n_discriminative, model.mean_task1, model.mean_task2) - others


def phantom(seed, radius, smoothness, effect=3.0, active=True, autocorrelation=0.0, n_true=150):
    """X, y, samples and the truth. Balls of `radius` voxels are discriminative, and three times as many merely active.

    `effect` is the task difference in standard errors, and `smoothness` the SD in voxels of the noise's blur.
    """
    rng, places = np.random.default_rng(seed), np.indices(SHAPE).reshape(3, -1).T
    kind, sign = np.zeros(len(places), int), np.zeros(len(places))
    for own, total in ((2, n_true), (1, 3 * n_true)):
        while (kind == own).sum() < total:
            ball = (np.linalg.norm(places - rng.integers(2, np.array(SHAPE) - 2), axis=1) <= radius) & (kind == 0)
            kind[ball], sign[ball] = own, rng.choice([-1, 1]) * (own == 2)
    y = np.concatenate([np.repeat(rng.permutation(["a", "b", "rest"]), 6) for _ in range(12)])
    noise = ndimage.gaussian_filter(
        rng.standard_normal((len(y), *SHAPE), np.float32), (0, *[smoothness] * 3), mode="wrap"
    )
    noise = signal.lfilter([1], [1, -autocorrelation], noise.reshape(len(y), -1), axis=0)
    noise /= (noise[y == "a"].mean(axis=0) - noise[y == "b"].mean(axis=0)).std()
    level = 1.3 * 3.0 * ((kind == 1) | ((kind == 2) & active)) * (y != "rest")[:, None]
    X = (noise + level + effect / 2 * sign * (1.0 * (y == "a") - (y == "b"))[:, None]) * rng.lognormal(
        0, 0.2, len(kind)
    )
    samples = pd.DataFrame(
        {"run": np.arange(len(y)) // 54} | ({"time": 2.0 * (np.arange(len(y)) % 54)} if autocorrelation else {})
    )
    return X.astype(np.float32), y, samples, (kind == 2) & (effect != 0)


def wrong(scores, truth):
    return 1 - truth[np.argsort(-scores)[: truth.sum()]].mean()
