"""From pilot data to the model, and from the model to the samples that a study needs."""

from bisect import bisect_left
from typing import Annotated

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.parameters import Settings, about
from ..preprocessing.training import Training
from ..selectors.sieve import posterior
from .model import VoxelModel
from .theory import TESTS, Test, wrong_share

MAX_SAMPLES = 100_000


class Goal(Settings):
    """What a planned study must achieve."""

    error: Annotated[float, about("The share of wrong voxels to accept.", "Accepted error", gt=0, lt=1)] = 0.1


def estimate_model(training: Training) -> VoxelModel:
    """The model that gives these data's z-scores from as many samples, so that autocorrelation counts as noise."""
    if training.design.n_classes != 2 or not training.has_rest:
        raise InputError("The model has two tasks and rest: choose two conditions, in data that has rest.")
    voxels = posterior(training)
    n_task1, n_task2, n_rest = training.moments.count
    p_discriminative = voxels.probability
    if p_discriminative.max() < 0.5:
        raise InputError("No voxel is likely to tell these conditions apart, so there is no effect to plan for.")
    p_active = np.where(voxels.activity > 0, voxels.active * (1 - p_discriminative), 0)
    # A voxel's expected effect is about its probability times the size of a real effect.
    effect = (voxels.effect @ p_discriminative) / (p_discriminative @ p_discriminative)
    difference = effect * np.sqrt(1 / n_task1 + 1 / n_task2)
    activity = voxels.activity * np.sqrt(1 / n_rest + 1 / (n_task1 + n_task2))
    level = np.average(activity, weights=p_discriminative)
    n_discriminative = round(p_discriminative.sum())
    n_active = round(p_active.sum())
    return VoxelModel(
        n_rest=int(n_rest),
        n_task1=int(n_task1),
        n_task2=int(n_task2),
        n_silent=max(training.n_voxels - n_discriminative - n_active, 0),
        n_active=n_active,
        n_discriminative=max(n_discriminative, 1),
        sigma=1,
        mean_active=round(np.average(activity, weights=p_active + 1e-12), 3),
        mean_task1=round(level + difference / 2, 3),
        mean_task2=round(level - difference / 2, 3),
    )


def resized(model: VoxelModel, n_task: int) -> VoxelModel:
    """With this many samples of each task, and rest in the same proportion as before."""
    n_rest = round(2 * n_task * model.n_rest / (model.n_task1 + model.n_task2))
    return model.replace(n_task1=n_task, n_task2=n_task, n_rest=min(max(n_rest, 2), 10**6))


def samples_needed(model: VoxelModel, goal: Goal, k: int | None = None) -> pd.DataFrame:
    """The fewest samples with which each test meets the goal.

    Parameters
    ----------
    model : The voxels and their effects. Rest keeps its proportion to the tasks.
    goal : The error to accept.
    k : The voxels to select; by default as many as discriminate.

    Returns
    -------
    A row for each `test`, with the samples of `each_task` and of `rest`. They are None if no number is enough.
    """

    def row(test: Test) -> tuple[Test, int | None, int | None]:
        def enough(n: int) -> bool:
            return wrong_share(resized(model, n), test, model.to_select(k)) <= goal.error

        n_task = bisect_left(range(MAX_SAMPLES), True, lo=2, key=enough)
        if n_task == MAX_SAMPLES:
            return test, None, None
        return test, n_task, resized(model, n_task).n_rest

    return pd.DataFrame(map(row, TESTS), columns=["test", "each_task", "rest"], dtype=object)
