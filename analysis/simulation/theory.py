"""How often the activity and the discriminability test pick a wrong voxel, in Pujara's model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from scipy.special import log_ndtr, ndtr

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parameters import look_up
from .model import VoxelModel

Test = Literal["activity", "discriminability"]
TESTS: tuple[Test, ...] = ("activity", "discriminability")
_POINTS = 600


def _populations(model: VoxelModel, test: Test, one_sided_null: bool) -> list[tuple[int, float, bool]]:
    """Discriminative voxels, then the others: their number, their statistic's mean in SEs, and if it is folded."""
    look_up(dict.fromkeys(TESTS), test, "test")
    if test == "activity":
        error = model.sigma * np.sqrt(1 / model.n_rest + 1 / model.n_task1)
        means = (model.mean_task1 / error, model.mean_active / error, 0.0)
        return [
            (n, mean, False)
            for n, mean in zip((model.n_discriminative, model.n_active, model.n_silent), means, strict=True)
        ]
    difference = abs(model.mean_task1 - model.mean_task2) / (
        model.sigma * np.sqrt(1 / model.n_task1 + 1 / model.n_task2)
    )
    return [(model.n_discriminative, difference, True), (model.n_active + model.n_silent, 0.0, not one_sided_null)]


def _log_below(level: Array, mean: float, folded: bool) -> Array:
    if not folded:
        return log_ndtr(level - mean)
    return np.log1p(-np.minimum(ndtr(mean - level) + ndtr(-mean - level), 1 - 1e-16))


def selection_error(model: VoxelModel, test: Test, one_sided_null: bool = False) -> float:
    """The probability that the best voxel is not a discriminative one.

    The thesis compares an absolute difference with a one-sided null. `one_sided_null` repeats that, which
    reproduces its figures but understates the error.
    """
    (count, mean, folded), *others = _populations(model, test, one_sided_null)
    edges = np.linspace(max(mean - 8, 0) if folded else mean - 8, mean + 9, _POINTS + 1)
    best_lies_here = np.diff(np.exp(count * _log_below(edges, mean, folded)))
    middles = (edges[1:] + edges[:-1]) / 2
    all_others_below = np.sum([n * _log_below(middles, own, fold) for n, own, fold in others], axis=0)
    return float(best_lies_here @ -np.expm1(all_others_below))


def wrong_share(model: VoxelModel, test: Test, k: int, one_sided_null: bool = False) -> float:
    """The expected share of wrong voxels among the best k. It is exact for 1, and the closer the larger k is."""
    if k > model.n_voxels:
        raise InputError(f"{k:,} voxels cannot be selected from the model's {model.n_voxels:,}.")
    if k == 1:
        return selection_error(model, test, one_sided_null)
    populations = _populations(model, test, one_sided_null)
    levels = np.sort(np.concatenate([mean + np.linspace(-7, 7, _POINTS) for _, mean, _ in populations]))[::-1]
    above = np.array([n * -np.expm1(_log_below(levels, mean, folded)) for n, mean, folded in populations])
    return float(np.interp(k, above.sum(axis=0), above[1:].sum(axis=0)) / k)


def curves(models: Sequence[VoxelModel], k: int | None = None, one_sided_null: bool = False) -> dict[str, Array]:
    """Each test's error under each model."""
    return {test: np.array([wrong_share(m, test, m.to_select(k), one_sided_null) for m in models]) for test in TESTS}


def crossing(values: Sequence[Any] | Array, errors: dict[str, Array]) -> float | None:
    """Where along `curves` one test first overtakes the other, if it does."""
    lead, values = errors["activity"] - errors["discriminability"], np.asarray(values, float)
    telling = np.flatnonzero(np.abs(lead) > 1e-5)
    for a, b in pairwise(telling):
        if lead[a] * lead[b] < 0:
            return float(values[a] + (values[b] - values[a]) * lead[a] / (lead[a] - lead[b]))
    return None
