"""Jin's wrappers: a genetic search (CHC) for the k voxels with the least bound on an SVM's error."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from ..core import progress
from ..core.arrays import Array
from ..core.parallel import batch_slices, kernel, parallel_map
from ..core.parameters import Seed, about
from ..preprocessing.training import Training
from .anova import Anova
from .base import Selector
from .bounds import bounds_of
from .ranking import Ranking, without_repeats

_POOL_PER_VOXEL = 5
_RESTART_CHANGE = 0.35  # the share of the best set that a restart replaces, as in Eshelman's CHC
Bounds = Callable[[Array], Array]


@kernel
def _cross(couples: Array, chances: Array, pool_size: int) -> Array:
    """Swap a random half of the voxels that each couple does not share, in place. Returns how many those are."""
    differences, holders = np.zeros(couples.shape[1], np.intp), np.zeros(pool_size, np.int8)
    for couple in range(couples.shape[1]):
        first, second = couples[0, couple], couples[1, couple]
        for place in range(len(first)):
            holders[first[place]] += 1
            holders[second[place]] += 1
        own_first, own_second = np.flatnonzero(holders[first] == 1), np.flatnonzero(holders[second] == 1)
        order_first, order_second = (
            np.argsort(chances[0, couple][own_first]),
            np.argsort(chances[1, couple][own_second]),
        )
        for place in range(len(first)):
            holders[first[place]] = holders[second[place]] = 0
        differences[couple] = len(own_first)
        for turn in range(len(own_first) // 2):
            a, b = own_first[order_first[turn]], own_second[order_second[turn]]
            first[a], second[b] = second[b], first[a]
    return differences


def _mate(parents: Array, pool_size: int, min_difference: int, rng: np.random.Generator) -> Array:
    """Children keep the voxels that their parents share, and split the rest. Near twins do not mate."""
    couples = parents[rng.permutation(len(parents))[: len(parents) // 2 * 2]].reshape(2, -1, parents.shape[1])
    mating = _cross(couples, rng.random(couples.shape), pool_size) > max(min_difference, 1)
    return couples[:, mating].reshape(-1, parents.shape[1])


def _around(best: Array, pool_size: int, count: int, change: float, rng: np.random.Generator) -> Array:
    others = np.setdiff1d(np.arange(pool_size), best)
    changed = min(max(1, round(change * len(best))), len(others))
    return np.array(
        [np.r_[rng.permutation(best)[changed:], rng.choice(others, changed, replace=False)] for _ in range(count)]
    )


def search(bounds: Bounds, pool_size: int, k: int, size: int, generations: int, seed: int) -> tuple[Array, Array]:
    """The last population of sets of k places in the pool, best first, and the best bound by generation."""
    rng = np.random.default_rng(seed)
    population, fitness = np.empty((0, k), np.intp), np.empty((0, 2))
    newcomers = np.array([np.arange(k), *(rng.choice(pool_size, k, replace=False) for _ in range(size - 1))])
    min_difference, history = k // 2, []
    for generation in range(generations):
        with progress.part(1 / generations, f"generation {generation + 1}"):
            n_old = len(population)
            population = np.concatenate([population, np.sort(newcomers, axis=1)])
            fitness = np.concatenate([fitness, bounds(population[n_old:])])
            survivors = np.lexsort((fitness[:, 1], fitness[:, 0].round(12)))[:size]
            population, fitness = population[survivors], fitness[survivors]
            history.append(fitness[0, 0])
            progress.report_partial(np.array(history))
            if (survivors < n_old).all():
                min_difference -= max(1, k // 10)
            if min_difference >= 0 or generation == generations - 1:
                newcomers = _mate(population, pool_size, min_difference, rng)
            else:
                population, fitness, min_difference = population[:1], fitness[:1], k // 4
                newcomers = _around(population[0], pool_size, size - 1, _RESTART_CHANGE, rng)
    return population, np.array(history)


@dataclass(repr=False, eq=False)
class RadiusMarginSearch(Selector):
    """A genetic search for the k voxels that together give an SVM the least radius-margin bound on its error."""

    name = "ga-r2w2"
    title = "Genetic, R²W²"
    study = "Jin 2009"
    ordered_by = "the best set is chosen as a whole"
    slow = searches_k = True
    use_radius: ClassVar[bool] = True

    population: Annotated[int, about("The sets of voxels in each generation.", ge=4, le=2000)] = 60
    generations: Annotated[int, about("The generations of the search.", ge=1, le=10_000)] = 100
    pool: Annotated[int | None, about("Search among this many voxels of highest F; by default five times k.", ge=1)] = (
        None
    )
    whole_brain: Annotated[bool, about("Search among all the voxels.")] = False
    kernel: Annotated[Literal["linear", "rbf"], about("The SVM's kernel.")] = "linear"
    C: Annotated[float, about("The SVM's cost.", "C", gt=0, le=1e6)] = 1.0
    random_state: Seed = 0

    def check(self, training: Training) -> list[str]:
        if self.pool is not None and self.pool < self.k and not self.whole_brain:
            return [f"{self.name}'s pool of {self.pool} is smaller than k, and was raised to it: nothing is searched."]
        return []

    def resolved(self, training: Training) -> dict[str, bool | str]:
        values: dict[str, bool | str] = {"block_means": training.n_independent < len(training.rows)}
        if self.pool is None and not self.whole_brain:
            values["pool"] = f"{_POOL_PER_VOXEL} × k"
        return values

    def seconds(self, training: Training) -> float:
        pair = 2 * training.n_independent / training.design.n_classes
        each = 4e-6 + pair**2 * (2e-9 + 2e-11 * self.k)
        return (
            0.8
            * self.population
            * self.generations
            * each
            * training.design.n_classes
            * (training.design.n_classes - 1)
            / 2
        )

    def bounds(self, training: Training, pool: Array) -> Bounds:
        """The function that gives the bound and its tie-break for sets of places in `pool`, summed over pairs."""
        samples = training.independent_samples()
        matrix, pairs = samples.matrix(pool), []
        for first, second in itertools.combinations(range(samples.design.n_classes), 2):
            rows = (samples.y == first) | (samples.y == second)
            centred = matrix[rows] - matrix[rows].mean(axis=0, dtype=float)
            pairs.append((np.ascontiguousarray(centred.T, matrix.dtype), np.where(samples.y[rows] == first, 1.0, -1.0)))
        how, batch = (float(self.C), self.kernel == "rbf", self.use_radius), max(1, 60_000 // len(matrix) ** 2)

        def of_some(subsets: Array) -> Array:
            return np.sum([bounds_of(voxels, sign, subsets, *how) for voxels, sign in pairs], axis=0)

        return lambda subsets: np.concatenate(
            parallel_map(of_some, [subsets[part] for part in batch_slices(max(len(subsets), 1), batch)])
        )

    def rank(self, training: Training, count: int) -> Ranking:
        """The best set first. A voxel's score is the share of the last generation's sets that hold it."""
        usable = training.n_voxels - len(training.constant)
        size = max(self.k, usable if self.whole_brain else min(self.pool or _POOL_PER_VOXEL * self.k, usable))
        by_filter = Anova().rank(training, max(size, count)).order
        pool = by_filter[:size]
        generations = self.generations if size > self.k else 1
        sets, history = search(
            self.bounds(training, pool), size, self.k, self.population, generations, self.random_state
        )
        scores = np.bincount(pool[sets].ravel(), minlength=training.n_voxels) / len(sets)
        return Ranking(scores, without_repeats(np.concatenate([pool[sets[0]], by_filter])), {"bounds": history})


@dataclass(repr=False, eq=False)
class JaakkolaHausslerSearch(RadiusMarginSearch):
    """A genetic search for the k voxels that together give an SVM the least Jaakkola-Haussler bound on its error."""

    name = "ga-jh"
    title = "Genetic, Jaakkola-Haussler"
    use_radius = False
