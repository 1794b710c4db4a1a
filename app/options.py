"""The options of `voxelsieve run`, made from the declarations of the settings."""

import argparse
import glob
import shlex
import subprocess
import sys
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from ..analysis.core.errors import InputError
from ..analysis.core.parameters import Parameter, Settings, parameters_of
from ..analysis.data.source import REST, Cleaning, Source
from ..analysis.evaluation.protocol import Protocol
from ..analysis.results.description import BASELINE, Analysis, Reporting

# Each group of options: its heading, its settings, and where they sit in a description.
_GROUPS = (
    ("data", Source, ("data",)),
    ("cleaning of time series", Cleaning, ("data", "cleaning")),
    ("analysis", Analysis, ()),
    ("evaluation", Protocol, ("protocol",)),
    ("reporting", Reporting, ("reporting",)),
)
Group = TypeVar("Group", bound=Settings)
_FLAGS = {"k": "-k", "count": "-k", "questions": "--question", "selectors": "--selector", "classifiers": "--classifier"}
_PLACEHOLDERS = {Path: "FILE", int: "N", float: "X", str: "NAME"}


def _flag(parameter: Parameter) -> str:
    return _FLAGS.get(parameter.name, "--" + parameter.name.replace("_", "-"))


def _options() -> Iterator[tuple[Parameter, tuple[str, ...]]]:
    for _, settings, place in _GROUPS:
        for parameter in parameters_of(settings).values():
            yield parameter, place


def _assignment(text: str) -> tuple[str, str, str]:
    target, equals, value = text.partition("=")
    method, dot, parameter = target.partition(".")
    if not (equals and dot):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME.PARAMETER=VALUE")
    return method, parameter.replace("-", "_"), value


def add_options(parser: argparse.ArgumentParser | argparse._ArgumentGroup, settings: type) -> None:
    for parameter in parameters_of(settings).values():
        default = " ".join(map(str, parameter.default)) if parameter.many else parameter.default
        text = parameter.help + ("" if default in (None, "") else f" Default: {default}.")
        how: dict[str, Any] = {"type": parameter.kind, "choices": parameter.choices or None}
        if parameter.kind is bool:
            how = {"action": argparse.BooleanOptionalAction}
        elif not parameter.choices:
            how["metavar"] = _PLACEHOLDERS[parameter.kind]
        if parameter.many:
            how |= {"nargs": "+", "action": "extend"}
        parser.add_argument(_flag(parameter), dest=parameter.name, help=text.replace("%", "%%"), **how)


def _given(arguments: argparse.Namespace, parameter: Parameter) -> Any:
    """The option's value. Patterns of files are filled in, which the shells of Windows leave undone."""
    value = getattr(arguments, parameter.name)
    if value and parameter.many and parameter.kind is Path:
        return [each for path in value for each in (not path.exists() and sorted(glob.glob(str(path)))) or [path]]  # noqa: PTH207
    return value


def settings_from(settings: type[Group], arguments: argparse.Namespace) -> Group:
    """One flat group of settings, from the options that `add_options` made for it."""
    declared = parameters_of(settings).items()
    given = {name: value for name, parameter in declared if (value := _given(arguments, parameter)) is not None}
    try:
        return settings.checked(given)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_analysis_options(parser: argparse.ArgumentParser) -> None:
    for heading, settings, _ in _GROUPS:
        add_options(group := parser.add_argument_group(heading), settings)
        if settings is Source:
            group.add_argument(
                "--gap-label", metavar="NAME", help="The label of time outside every event; by default rest's."
            )
        if settings is Analysis:
            text = "A selector's or classifier's parameter, such as svm.C=0.1."
            form = "NAME.PARAMETER=VALUE"
            group.add_argument("--set", nargs="+", action="extend", type=_assignment, metavar=form, help=text)


def apply_options(analysis: Analysis, arguments: argparse.Namespace) -> Analysis:
    """The description with every option that was given put in."""
    settings = analysis.model_dump()
    for parameter, place in _options():
        if (value := _given(arguments, parameter)) is not None:
            group = settings
            for name in place:
                group = group[name]
            group[parameter.name] = value
    if gap_label := arguments.gap_label or arguments.rest:
        settings["data"]["gap_label"] = gap_label
    for method, name, value in arguments.set or []:
        settings["parameters"].setdefault(method, {})[name] = value
    try:
        return Analysis.checked(settings)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def command_line(analysis: Analysis) -> str:
    """The `voxelsieve run` command that gives this description."""
    if analysis.data.edits or analysis.data.simulation:
        raise InputError("Edited samples and simulated data have no options. Save, and run the folder's analysis.toml.")
    words = ["voxelsieve", "run"]
    for parameter, place in _options():
        value = getattr(reduce(getattr, place, analysis), parameter.name)
        if value != parameter.default and parameter.kind is bool:
            words.append(_flag(parameter) if value else "--no-" + _flag(parameter)[2:])
        elif value != parameter.default:
            words += [_flag(parameter), *map(str, (value or [BASELINE]) if parameter.many else [value])]
    if analysis.data.gap_label != (analysis.rest or REST):
        words += ["--gap-label", analysis.data.gap_label]
    values = [(method, name, value) for method, own in analysis.parameters.items() for name, value in own.items()]
    listed = [f"{m}.{n}={','.join(v) if isinstance(v, list | tuple) else v}" for m, n, v in values if v is not None]
    words += ["--set", *listed] * bool(listed) + ["--out", "results"]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
