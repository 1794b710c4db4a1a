"""Comparing conditions within subjects, for every selector that has the parameter `paired`."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parameters import about
from ..data.design import Design
from ..data.moments import Moments, moments
from ..preprocessing.averaging import row_means
from ..preprocessing.training import Training

Paired = Annotated[bool, about("Compare conditions within subjects, by taking each subject's mean out.")]


def _paired_rows(design: Design, with_rest: bool) -> Array:
    """The samples of the subjects who have several conditions. The others say nothing about differences within one."""
    rows, names = design.class_rows, design.classes
    if with_rest:
        rows, names = np.flatnonzero(design.codes >= 0), design.conditions
    has_condition = np.zeros((design.subject.max() + 1, len(names)), bool)
    has_condition[design.subject[rows], design.codes[rows]] = True
    is_paired = has_condition.sum(axis=1) > 1
    if has_condition[is_paired].sum(axis=0).min() < 2:
        raise InputError(
            "A paired selector needs every condition in at least two training subjects who also have another "
            "condition. Say which subject each sample is of, or turn the selector's paired off."
        )
    return rows[is_paired[design.subject[rows]]]


def paired_moments(training: Training, with_rest: bool = False) -> Moments:
    """The conditions' moments with each subject's mean taken out. A subject's mean of a condition is one sample."""

    def compute() -> Moments:
        design = training.design
        rows = _paired_rows(design, with_rest)
        pairs = np.column_stack([design.subject[rows], design.codes[rows]])
        cells, cell = np.unique(pairs, axis=0, return_inverse=True)
        means = row_means(training.values, rows, cell, len(cells))
        subject, codes = np.unique(cells[:, 0], return_inverse=True)[1], cells[:, 1]
        n_subjects, n_conditions = subject.max() + 1, codes.max() + 1
        means -= row_means(means, np.arange(len(cells)), subject, n_subjects)[subject]
        centred = moments(means, codes, n_conditions)
        # Each subject's mean has cost a degree of freedom. With that, F is a repeated-measures ANOVA's.
        dof = len(cells) - n_conditions
        return replace(centred, variance=centred.variance * dof / max(dof - n_subjects + 1, 1))

    return training.shared(("paired moments", with_rest), compute)


def class_moments(training: Training, paired: bool) -> Moments:
    """The classes' moments, within subjects if `paired`."""
    if paired:
        return paired_moments(training)
    return training.class_moments


def check_pairing(training: Training, with_rest: bool = False, plain_difference: bool = False) -> None:
    """Raise `InputError` if the conditions cannot be compared within subjects."""
    if training.continuous:
        raise InputError("A paired selector compares classes, and these labels are numbers. Turn its paired off.")
    if plain_difference:
        raise InputError("A plain difference ignores the noise that pairing lowers. Turn one of the two off.")
    _paired_rows(training.design, with_rest)
