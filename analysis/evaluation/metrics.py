"""Measures of held-out predictions. They pool the folds first: a mean over folds that lack a class misleads."""

import numpy as np

from ..core.arrays import Array


def confusion(truth: Array, predicted: Array, n_classes: int) -> Array:
    """Counts, with a row for each true class and a column for each predicted one."""
    return np.bincount(truth * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)


def _share(part: Array, whole: Array) -> Array:
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=whole > 0)


def sensitivity(counts: Array) -> Array:
    return _share(counts.diagonal(), counts.sum(axis=1))


def specificity(counts: Array) -> Array:
    others = counts.sum() - counts.sum(axis=1)
    return _share(others - (counts.sum(axis=0) - counts.diagonal()), others)


def positive_predictive_value(counts: Array) -> Array:
    return _share(counts.diagonal(), counts.sum(axis=0))


def balanced_accuracy(truth: Array, predicted: Array) -> float:
    """The mean recall of the classes that occur."""
    total, right = np.bincount(truth), np.bincount(truth, truth == predicted)
    return float(np.mean(right[total > 0] / total[total > 0]))
