"""Nearest neighbours."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.errors import InputError
from ..core.parameters import about
from .base import Classifier, Features, Prediction


@dataclass(repr=False, eq=False)
class NearestNeighbours(Classifier):
    """The commonest class among the nearest training samples; the nearest breaks a tie."""

    name = "knn"
    title = "Nearest neighbours"

    n_neighbors: Annotated[int, about("How many neighbours vote.", "Neighbours", ge=1, le=99)] = 1

    def predict(self, features: Features) -> Prediction:
        if self.n_neighbors > (smallest := np.bincount(features.y).min()):
            raise InputError(f"knn asks for {self.n_neighbors} neighbours, but a class has {smallest} to learn from.")
        distances = np.sqrt(features.squared_distances(slice(features.n_train, None)))
        nearest = np.argpartition(distances, self.n_neighbors - 1, axis=1)[:, : self.n_neighbors]
        classes = range(features.n_classes)
        votes = np.column_stack([(features.y[nearest] == c).sum(axis=1) for c in classes])
        closest = np.column_stack([distances[:, features.y == c].min(axis=1) for c in classes])
        # Less than half a vote: it settles ties and orders samples for ROC curves.
        scores = votes - 0.5 * closest / (closest.sum(axis=1, keepdims=True) + 1e-30)
        return Prediction.highest(scores)
