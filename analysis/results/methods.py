"""The selectors and classifiers that a description names."""

from typing import Any

from .. import classifiers, selectors
from ..classifiers.base import Classifier
from ..core.errors import InputError
from ..core.parameters import look_up, parameters_of
from ..selectors.base import Selector
from .description import BASELINE, Analysis

METHODS: dict[str, Any] = {**selectors.SELECTORS, **classifiers.CLASSIFIERS}


def title_of(name: str) -> str:
    return METHODS[name].title if name in METHODS else name


def _values(analysis: Analysis, name: str) -> dict[str, Any]:
    seeded = name in METHODS and "random_state" in parameters_of(METHODS[name])
    return ({"random_state": analysis.protocol.seed} if seeded else {}) | analysis.parameters.get(name, {})


def selector_of(analysis: Analysis, name: str) -> Selector:
    return selectors.create(name, **_values(analysis, name), k=max(analysis.k))


def selectors_of(analysis: Analysis) -> list[Selector]:
    """The chosen selectors, and the baseline last."""
    names = [*(name for name in dict.fromkeys(analysis.selectors) if name != BASELINE), BASELINE]
    return [selector_of(analysis, name) for name in names]


def classifiers_of(analysis: Analysis) -> list[Classifier]:
    return [classifiers.create(name, **_values(analysis, name)) for name in dict.fromkeys(analysis.classifiers)]


def check_parameters(analysis: Analysis) -> None:
    for name, values in analysis.parameters.items():
        known = parameters_of(look_up(METHODS, name, "selector or classifier"))
        if unknown := values.keys() - known.keys():
            raise InputError(f"{name} has no parameter '{unknown.pop()}'. It has: {', '.join(known) or 'none'}.")


def spelt_out(analysis: Analysis) -> Analysis:
    """The description with the defaults of its methods written in, so that it outlives a change of default."""
    check_parameters(analysis)
    parameters = {}
    for method in [*selectors_of(analysis), *classifiers_of(analysis)]:
        values = {key: getattr(method, key) for key in parameters_of(type(method))}
        # A seed that was not set follows the analysis's own.
        if "random_state" not in analysis.parameters.get(method.name, {}):
            values.pop("random_state", None)
        if values := {key: value for key, value in values.items() if value is not None}:
            parameters[method.name] = values
    return analysis.but(parameters=parameters, k=sorted(set(analysis.k)))
