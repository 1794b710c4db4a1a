"""Options of `voxelsieve run` that would have no effect, and leave no trace in the description to refuse them by."""

import argparse

from ...analysis.core.errors import InputError
from ...analysis.core.parameters import parameters_of
from ...analysis.data.dataset import Dataset
from ...analysis.data.source import Cleaning
from ...analysis.data.unused import kind_as_read
from ...analysis.results.description import Analysis
from ...analysis.results.methods import with_defaults


def refuse_unused_parameters(analysis: Analysis, arguments: argparse.Namespace) -> None:
    """Refuse `--set` for a method that does not run."""
    used = with_defaults(analysis).parameters
    for method, name, _ in arguments.set or []:
        if method not in used:
            raise argparse.ArgumentTypeError(f"--set {method}.{name} would have no effect: {method} is not chosen.")


def refuse_cleaning_of_maps(dataset: Dataset, arguments: argparse.Namespace) -> None:
    """Refuse even an option that repeats a default, such as `--scaling z`."""
    if kind_as_read(dataset.source, dataset.kind) == "maps":
        for name in parameters_of(Cleaning):
            if getattr(arguments, name) is not None:
                raise InputError(
                    f"These images are maps, which are never cleaned. Leave out --{name.replace('_', '-')}."
                )
