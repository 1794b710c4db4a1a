"""Pujara's model: independent normal voxels that are silent, merely active, or discriminative."""

from typing import Annotated

import numpy as np

from ..core.arrays import Array
from ..core.parameters import Settings, about
from ..data.source import REST

TASKS = ("task1", "task2")


class VoxelModel(Settings):
    """Independent normal voxels, sampled at rest and in two tasks. The defaults are Pujara's Table 5.

    Examples
    --------
    >>> X, y, discriminative = VoxelModel(sigma=4.5, n_silent=100).sample(seed=0)
    """

    n_rest: Annotated[int, about("Samples of rest.", "Rest samples", ge=2, le=10**6)] = 300
    n_task1: Annotated[int, about("Samples of the first task.", "Task 1 samples", ge=2, le=10**6)] = 500
    n_task2: Annotated[int, about("Samples of the second task.", "Task 2 samples", ge=2, le=10**6)] = 500
    n_silent: Annotated[int, about("Voxels with no signal.", "Silent voxels", ge=0, le=10**7)] = 10_000
    n_active: Annotated[int, about("Voxels that respond to both tasks alike.", "Active voxels", ge=0, le=10**7)] = 10
    n_discriminative: Annotated[int, about("Voxels that tell the tasks apart.", "Discriminative", ge=1, le=10**7)] = 1
    sigma: Annotated[float, about("The SD of the noise.", "Noise SD", gt=0)] = 3.0
    mean_active: Annotated[float, about("An active voxel's mean in either task.", "Active mean")] = 2.1
    mean_task1: Annotated[float, about("A discriminative voxel's mean in the first task.", "Task 1 mean")] = 2.6
    mean_task2: Annotated[float, about("A discriminative voxel's mean in the second task.", "Task 2 mean")] = 1.5

    @property
    def n_voxels(self) -> int:
        """The number of voxels of all three kinds."""
        return self.n_silent + self.n_active + self.n_discriminative

    def to_select(self, k: int | None) -> int:
        """The number of voxels to select: `k` or, by default, as many as discriminate."""
        return k or self.n_discriminative

    def sample(self, seed: int | list[int] = 0) -> tuple[Array, Array, Array]:
        """Samples x voxels, each sample's label, and whether each voxel is discriminative."""
        rng = np.random.default_rng(seed)
        counts = [self.n_rest, self.n_task1, self.n_task2]
        # 0 is silent, 1 active and 2 discriminative.
        kind = rng.permutation(np.repeat([0, 1, 2], [self.n_silent, self.n_active, self.n_discriminative]))
        X = rng.standard_normal((sum(counts), len(kind)), np.float32)
        X *= self.sigma
        first_task2 = self.n_rest + self.n_task1
        X[self.n_rest : first_task2] += np.array([0, self.mean_active, self.mean_task1], np.float32)[kind]
        X[first_task2:] += np.array([0, self.mean_active, self.mean_task2], np.float32)[kind]
        y = np.repeat([REST, *TASKS], counts)
        return X, y, kind == 2


SECTION_4_5 = VoxelModel(n_silent=3000, n_active=150, n_discriminative=50)
