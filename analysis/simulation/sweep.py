"""Selectors on the model's data, as one of its parameters varies."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.parallel import parallel_map
from ..core.parameters import Settings, about, look_up, parameters_of
from ..selectors import SELECTORS, create
from .model import VoxelModel

_MOST_VALUES = 200_000_000  # in one simulated data set: 800 MB on each core
NON_SPATIAL_SELECTORS = tuple(name for name, s in SELECTORS.items() if not (s.baseline or s.uses_atlas or s.needs_grid))
_AS_IN_THEORY = {"activity": {"only_class": "task1"}}

Swept = Literal[
    "sigma",
    "n_rest",
    "n_task1",
    "n_task2",
    "n_silent",
    "n_active",
    "n_discriminative",
    "mean_active",
    "mean_task1",
    "mean_task2",
]


class Sweep(Settings):
    vary: Annotated[Swept, about("The parameter on the x axis.")] = "sigma"
    start: Annotated[float | None, about("Its first value; by default a fifth of the model's.", "From")] = None
    stop: Annotated[float | None, about("Its last value; by default three times the model's.", "To")] = None
    k: Annotated[
        int | None, about("The voxels to select; by default as many as discriminate.", "Voxels to select", ge=1)
    ] = None
    one_sided_null: Annotated[
        bool, about("Use the thesis's formula, which understates the error.", "One-sided null")
    ] = False

    def values(self, model: VoxelModel, steps: int) -> list[float]:
        own, parameter = getattr(model, self.vary) or 10, parameters_of(VoxelModel)[self.vary]
        start = max(own / 5, parameter.low or -np.inf) if self.start is None else self.start
        values = np.linspace(start, 3 * own if self.stop is None else self.stop, steps)
        return np.unique(np.rint(values).astype(int) if parameter.kind is int else values).tolist()


class Trials(Settings):
    selectors: Annotated[tuple[str, ...], about("The selectors to compare.")] = (
        "activity",
        "discriminability",
        "three-way",
        "sieve",
    )
    steps: Annotated[int, about("The values of the parameter.", ge=2, le=100)] = 10
    repeats: Annotated[int, about("The data sets at each value.", ge=2, le=100_000)] = 20
    seed: Annotated[int, about("The seed of the noise.", ge=0)] = 0


def simulate(model: VoxelModel, sweep: Sweep, trials: Trials) -> pd.DataFrame:
    """For each value and selector, the mean share of wrong voxels among those selected, and its standard error."""
    values = sweep.values(model, trials.steps)
    models = [model.replace(**{sweep.vary: value}) for value in values]
    if not trials.selectors:
        raise InputError("Choose at least one selector.")
    for name in trials.selectors:
        look_up(dict.fromkeys(NON_SPATIAL_SELECTORS), name, "selector for voxels with no place")
    if (size := max(m.n_voxels * (m.n_rest + m.n_task1 + m.n_task2) for m in models)) > _MOST_VALUES:
        raise InputError(f"That is {size:,} values in each data set; the limit is {_MOST_VALUES:,}.")

    def trial(job: tuple[int, int]) -> list[tuple[float, str, float]]:
        step, repeat = job
        X, y, truth = models[step].sample([trials.seed, step, repeat])
        k = models[step].to_select(sweep.k)
        chosen = {
            name: create(name, k=k, **_AS_IN_THEORY.get(name, {})).fit(X, y).get_support() for name in trials.selectors
        }
        return [(values[step], name, 1 - truth[support].mean()) for name, support in chosen.items()]

    jobs = [(step, repeat) for step in range(len(values)) for repeat in range(trials.repeats)]
    rows = [row for found in parallel_map(trial, jobs, "data set") for row in found]
    wrong = pd.DataFrame(rows, columns=[sweep.vary, "selector", "wrong"]).groupby([sweep.vary, "selector"], sort=False)
    return wrong["wrong"].agg(wrong_share="mean", standard_error="sem").reset_index()
