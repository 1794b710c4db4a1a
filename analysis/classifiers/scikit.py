"""Any scikit-learn classifier or regressor, as one of ours."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from .base import Classifier, Fitted, Prediction
from .features import Features

PREFIX = "sklearn-"  # of the names that these go by in results
NOT_REPEATABLE = "This classifier was a Python object, which is not saved, so it cannot be repeated from the file."
_liblinear_lock = threading.Lock()  # liblinear has one random state for all threads


class EstimatorName(str):
    """The name of an estimator in a description, which carries the estimator. Only the name is ever saved."""

    estimator: Any


def with_names(classifiers: list[Any]) -> list[str]:
    """The classifiers with each estimator under a name of its own: sklearn-SVC, sklearn-SVC-2 and so on."""
    names: list[str] = []
    for classifier in classifiers:
        if isinstance(classifier, str):
            names.append(classifier)
            continue
        name, number = name_of(classifier), 1
        while name in names or name in classifiers:
            number += 1
            name = f"{name_of(classifier)}-{number}"
        named = EstimatorName(name)
        named.estimator = classifier
        names.append(named)
    return names


def name_of(estimator: Any) -> str:
    """Such as sklearn-SVC. Anything but a classifier or regressor is refused."""
    from sklearn.base import BaseEstimator, is_classifier, is_regressor  # slow to import

    if not isinstance(estimator, BaseEstimator) or not (is_classifier(estimator) or is_regressor(estimator)):
        raise InputError(
            f"{estimator!r} is no classifier. Give a name, such as 'svm', or a scikit-learn classifier, such as SVC()."
        )
    return PREFIX + type(estimator).__name__


def _uses_liblinear(estimator: Any) -> bool:
    from sklearn.svm import LinearSVC, LinearSVR

    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, LinearSVC | LinearSVR) or getattr(part, "solver", "") == "liblinear" for part in parts)


@dataclass(eq=False)
class FittedEstimator(Fitted):
    """The one fit that is not plain arrays."""

    kind = "scikit-learn"

    estimator: Any
    continuous: bool

    def predict(self, samples: Array) -> Prediction:
        labels = np.ravel(self.estimator.predict(samples))
        if self.continuous:
            return Prediction.of_numbers(labels.astype(float))
        return Prediction(labels, Prediction.highest(self._scores(samples, labels)).scores)

    def _scores(self, samples: Array, labels: Array) -> Array:
        estimator = self.estimator
        # LIBSVM can be set to score pairs of classes, which for three classes would pass for their own scores.
        by_pair = any(isinstance(value, str) and value == "ovo" for value in estimator.get_params().values())
        if hasattr(estimator, "decision_function") and (len(estimator.classes_) == 2 or not by_pair):
            scores = estimator.decision_function(samples)
            if scores.ndim == 1:
                return np.column_stack([-scores, scores])
            return scores
        if hasattr(estimator, "predict_proba"):
            return estimator.predict_proba(samples)
        return np.eye(len(estimator.classes_))[labels]

    def class_weights(self) -> Array | None:
        if not hasattr(self.estimator, "coef_"):
            return None
        coef = np.atleast_2d(self.estimator.coef_)
        if self.continuous:
            return coef
        if len(coef) == 1:
            return np.vstack([-coef, coef])
        if hasattr(self.estimator, "dual_coef_"):
            return None  # LIBSVM's rows are for pairs of classes.
        return coef - coef.mean(axis=0)

    def arrays(self) -> dict[str, Array]:
        raise InputError(f"{type(self.estimator).__name__} is a scikit-learn object, and cannot be written as arrays.")


@dataclass(repr=False, eq=False, kw_only=True)
class ScikitLearn(Classifier):
    """A scikit-learn classifier. Each fit is of a clone, on the features that our own classifiers get."""

    name: str  # type: ignore[misc]
    estimator: Any
    continuous: bool = False  # type: ignore[misc]

    @classmethod
    def of(cls, estimator: Any, seed: int = 0, name: str | None = None) -> "ScikitLearn":
        """Every `random_state` that is not set gets the seed, so that a run can be repeated."""
        from sklearn.base import clone, is_regressor

        name = str(name or name_of(estimator))
        parameters = estimator.get_params()
        seeds = {key: seed for key, value in parameters.items() if key.endswith("random_state") and value is None}
        return cls(name=name, estimator=clone(estimator).set_params(**seeds), continuous=is_regressor(estimator))

    @classmethod
    def named(cls, name: str, seed: int) -> "ScikitLearn":
        """The classifier that a description's name stands for."""
        if not isinstance(name, EstimatorName):
            raise InputError(f"{name}: {NOT_REPEATABLE} Give it again in Python, or choose another classifier.")
        return cls.of(name.estimator, seed, name)

    def resolved(self) -> dict[str, str]:
        return {"estimator": " ".join(repr(self.estimator).split()), "note": NOT_REPEATABLE}

    def suits(self, continuous: bool) -> bool:  # type: ignore[override]
        return self.continuous == continuous

    def fit(self, features: Features) -> Fitted:
        from sklearn.base import clone

        estimator = clone(self.estimator)
        try:
            with _liblinear_lock if _uses_liblinear(estimator) else nullcontext():
                estimator.fit(features.train_matrix.copy(), features.y)  # It may write in what it is given.
        except ValueError as error:
            raise InputError(f"{type(estimator).__name__} could not be fitted: {error}") from error
        return FittedEstimator(estimator, self.continuous)
