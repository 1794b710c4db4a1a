"""What the methods' automatic parameters come to, on all the data and in the folds."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from ..core.parameters import Method
from ..evaluation.study import Study
from ..preprocessing.training import Training
from ..results.methods import selector_of
from ..selectors.base import Selector
from .work import Work


def _fold_sizes(study: Study) -> list[Training]:
    """Each fold's samples, to be counted only: nothing is cleaned again for them."""
    trainings = [study.samples.within(fold.train_mask) for fold in study.folds]
    if study.block_means == "throughout":
        return [training.of_blocks(study.training.values) for training in trainings]
    return trainings


def _of_selector(selector: Selector, study: Study) -> dict[str, Any]:
    values = selector.resolved(study.training)
    if not values:
        return values
    by_fold = [selector.resolved(training) for training in _fold_sizes(study)]
    for key, value in values.items():
        in_folds = sorted({fold_values[key] for fold_values in by_fold})
        if in_folds != [value]:
            span = f"{in_folds[0]} to {in_folds[-1]}" if len(in_folds) > 1 else in_folds[0]
            values[key] = f"{value} on all the data and {span} in the folds"
    return values


def _of_member(member: Selector, study: Study) -> dict[str, Any]:
    """An ensemble's member is never given all the samples, so no size that depends on them holds for it."""
    values = member.resolved(study.training)
    for key, value in values.items():
        if key not in member.fixed_defaults and not isinstance(value, str):
            values[key] = "set in each vote"
    return values


def _of_question(question: Method) -> dict[str, Any]:
    """Its parameters, defaults included, in the types that JSON and TOML have."""
    return to_jsonable_python({name: value for name, value in question.parameters().items() if value is not None})


def resolved_parameters(work: Work, questions: Sequence[Method]) -> dict[str, dict[str, Any]]:
    """By method, then by parameter. One that differs between the folds is described in words."""
    resolved = {}
    for question in questions:
        resolved[question.name] = _of_question(question)
    for selector in work.selectors:
        for name in getattr(selector, "members", ()):
            resolved[name] = _of_member(selector_of(work.analysis, name), work.study)
    resolved |= {selector.name: _of_selector(selector, work.study) for selector in work.selectors}
    resolved |= {classifier.name: classifier.resolved() for classifier in work.classifiers}
    return {name: values for name, values in resolved.items() if values}
