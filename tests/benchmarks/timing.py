"""Timing the product beside its peer, and the data that both work on."""

import time
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

CASES = {}


@dataclass
class Row:
    work: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    target: str = ""
    floor: float | None = None


def case(function):
    """Register a generator of rows under its own name."""
    CASES[function.__name__] = function
    return function


def timed(work, budget=1.5):
    """The best time, and the outcome. Quick work is repeated, so that compiling and cold caches do not count."""
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 30):
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
        if times[0] > 5:
            break
    return min(times), outcome


def once(work):
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


def noise(n, p, y=None, smooth=False, seed=1):
    """Noise, white or smooth along the voxels, with a weak signal in 30 voxels if there are labels."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p), np.float32)
    if smooth:
        X = ndimage.uniform_filter1d(X, 5, axis=1) * np.float32(5**0.5)
    if y is not None:
        names, codes = np.unique(y, return_inverse=True)
        X[:, :30] += 0.5 * rng.standard_normal((len(names), 30), np.float32)[codes]
    return X
