import numpy as np
import pytest
from making import maps_in_memory

from voxelsieve.analysis.core.errors import InputError
from voxelsieve.analysis.results.description import Analysis
from voxelsieve.analysis.run import make_study
from voxelsieve.analysis.simulation import (
    Goal,
    Sweep,
    Trials,
    VoxelModel,
    crossing,
    estimate_model,
    samples_needed,
    selection_error,
    simulate,
    wrong_share,
)
from voxelsieve.analysis.simulation.planning import resized


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"mean_task1": 2.3, "n_active": 0}, (0, 0.3623, 0.4235)),
        ({"n_active": 1}, (0.0533, 0.0319, 0.0445)),
        ({"n_active": 55}, (0.4985, 0.0320, 0.0446)),
        ({"n_active": 1000, "mean_active": 1.45}, (0.0299, 0.0335, 0.0464)),
        ({"sigma": 4.5}, (0.5025, 0.4936, 0.5576)),
        ({"sigma": 7}, (0.6838, 0.9051, 0.9301)),
    ],
)
def test_the_six_cases_of_the_thesis(change, expected):
    model = VoxelModel(**change)
    found = [
        selection_error(model, "activity"),
        selection_error(model, "discriminability", True),
        selection_error(model, "discriminability"),
    ]
    assert found == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("test", ["activity", "discriminability"])
def test_simulation_agrees_with_theory(test):
    model = VoxelModel(n_silent=400, n_active=60, n_discriminative=30, n_rest=100, n_task1=100, n_task2=100)
    table = simulate(model, Sweep(start=2, stop=5), Trials(selectors=(test,), steps=2, repeats=30))
    expected = [wrong_share(model.replace(sigma=sigma), test, 30) for sigma in (2, 5)]
    assert table["wrong_share"].tolist() == pytest.approx(expected, abs=0.04)


def test_the_crossing_is_interpolated():
    assert crossing(
        [0, 1, 2], {"activity": np.array([0, 0.1, 0.6]), "discriminability": np.full(3, 0.2)}
    ) == pytest.approx(1.2)


def test_a_plan_is_the_fewest_samples_that_do():
    model = VoxelModel(mean_active=3)
    never, enough = samples_needed(model, Goal(error=0.05))["each_task"]
    assert never is None
    assert (
        selection_error(resized(model, enough), "discriminability")
        <= 0.05
        < selection_error(resized(model, enough - 1), "discriminability")
    )


def estimated(model):
    X, y, _ = model.sample(3)
    return estimate_model(make_study(Analysis(), maps_in_memory(X, y, run=np.arange(len(y)) % 2)).training)


def test_the_model_is_recovered_from_its_data():
    model = VoxelModel(n_silent=3000, n_active=150, n_discriminative=50)
    found = estimated(model)
    assert (found.n_active, found.n_discriminative) == pytest.approx((150, 50), rel=0.2)
    assert (found.mean_active, found.mean_task1, found.mean_task2) == pytest.approx((0.7, 2.6 / 3, 0.5), rel=0.15)
    with pytest.raises(InputError, match="no effect"):
        estimated(model.replace(mean_task1=1.5))
