"""The classifiers, by name."""

from typing import Any

from ..core.parameters import look_up
from .base import Classifier
from .gnb import NaiveBayes
from .knn import NearestNeighbours
from .svm import LinearSvm

CLASSIFIERS: dict[str, type[Classifier]] = {
    method.name: method for method in (LinearSvm, NaiveBayes, NearestNeighbours)
}


def create(name: str, **parameters: Any) -> Classifier:
    return look_up(CLASSIFIERS, name, "classifier").checked(parameters)
