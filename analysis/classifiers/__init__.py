"""The classifiers, by name."""

from typing import Any

from ..core.parameters import look_up, parameters_of
from . import forest, gnb, graded, knn, lda, linear, logistic, pls, regression, svm
from .base import Classifier, Fitted
from .scikit import ScikitLearn

CLASSIFIERS: dict[str, type[Classifier]] = {
    method.name: method
    for method in (
        graded.Graded,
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

# What they learn, by the name that it has among a model's arrays.
FITS: dict[str, type[Fitted]] = {
    fit.kind: fit
    for fit in (
        linear.Linear,
        linear.LinearRegression,
        svm.OneVsOne,
        svm.RbfMachines,
        gnb.Gaussians,
        knn.Neighbours,
        forest.Trees,
        graded.GradedFit,
    )
}


def create(name: str, **parameters: Any) -> Classifier:
    """The classifier of that name, such as `create("svm", C=0.1)`."""
    return look_up(CLASSIFIERS, name, "classifier").checked(parameters)


def as_classifier(classifier: Any, seed: int = 0) -> Classifier:
    """A classifier from its name, from itself, or from a scikit-learn classifier or regressor."""
    if isinstance(classifier, Classifier):
        return classifier
    if not isinstance(classifier, str):
        return ScikitLearn.of(classifier, seed)
    method = create(classifier)
    if "random_state" in parameters_of(type(method)):
        return method.replace(random_state=seed)
    return method
