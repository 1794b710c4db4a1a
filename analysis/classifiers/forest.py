"""The random forest."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.arrays import Array
from ..core.parallel import batch_slices, parallel_map
from ..core.parameters import Seed, about
from .base import Classifier, Features, Prediction, balanced_weights

_TREES_AT_A_TIME = 20  # so that cores share the work, and Stop is heard


@dataclass(repr=False, eq=False)
class Forest(Classifier):
    """A random forest with balanced class weights."""

    name = "forest"
    title = "Random forest"

    n_trees: Annotated[int, about("The number of trees.", "Trees", ge=1, le=10_000)] = 200
    random_state: Seed = 0

    def seconds(self, n_samples: int, n_voxels: int) -> float:
        return self.n_trees * (7e-4 + 3e-7 * n_samples * n_voxels**0.5)

    def predict(self, features: Features) -> Prediction:
        from sklearn.ensemble import RandomForestClassifier  # slow to import, and seldom used

        train, test = np.split(features.matrix, [features.n_train])
        weights = balanced_weights(features.y, features.n_classes)

        def grow(trees: slice) -> Array:
            forest = RandomForestClassifier(trees.stop - trees.start, random_state=self.random_state + trees.start)
            return forest.fit(train, features.y, weights).predict_proba(test) * len(forest)

        return Prediction.highest(
            np.sum(parallel_map(grow, batch_slices(self.n_trees, _TREES_AT_A_TIME)), axis=0) / self.n_trees
        )
