"""The classifiers, by name."""

from typing import Any

from ..core.parameters import look_up
from . import forest, gnb, knn, lda, logistic, pls, regression, svm
from .base import Classifier

CLASSIFIERS: dict[str, type[Classifier]] = {
    method.name: method
    for method in (
        svm.LinearSvm,
        svm.RbfSvm,
        gnb.NaiveBayes,
        knn.NearestNeighbours,
        logistic.Logistic,
        lda.ShrinkageLda,
        pls.PartialLeastSquares,
        forest.Forest,
        regression.Ridge,
        regression.Svr,
    )
}


def create(name: str, **parameters: Any) -> Classifier:
    return look_up(CLASSIFIERS, name, "classifier").checked(parameters)
