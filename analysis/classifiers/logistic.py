"""Logistic regression."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..core.parameters import about
from .base import Classifier, Features, Prediction


@dataclass(repr=False, eq=False)
class Logistic(Classifier):
    """Logistic regression with a ridge penalty and balanced class weights."""

    name = "logistic"
    title = "Logistic regression"
    linear = True

    C: Annotated[float, about("The inverse of the penalty's strength.", "C", gt=0, le=1e6)] = 1.0

    def predict(self, features: Features) -> Prediction:
        from sklearn.linear_model import LogisticRegression  # slow to import

        train, test = np.split(features.coordinates, [features.n_train])
        # With many voxels the usual solver and tolerance stop far from the optimum, and change many predictions.
        model = LogisticRegression(C=self.C, class_weight="balanced", solver="newton-cg", tol=1e-8, max_iter=200)
        scores = model.fit(train, features.y).decision_function(test)
        return Prediction.highest(scores if scores.ndim == 2 else np.column_stack([-scores, scores]))
