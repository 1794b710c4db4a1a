"""The rules of `Source.leave_out`, such as subject=sub-03, run=2 or run=2+volume=17, and the samples they name."""

import re

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError

COLUMNS = ("subject", "run", "image", "volume")
_NEXT_PART = re.compile(rf"\+(?=(?:{'|'.join(COLUMNS)})=)")  # A file's name may hold a plus too.


def make_rule(**parts: object) -> str:
    """The rule for the samples that have all these values: `make_rule(subject="sub-03", run=2)`."""
    return "+".join(f"{column}={parts[column]}" for column in COLUMNS if column in parts)


def parse_rule(rule: str) -> dict[str, str]:
    """The value that a rule asks for in each column."""
    parts = {}
    for part in _NEXT_PART.split(rule):
        column, _, value = (text.strip() for text in part.partition("="))
        if column not in COLUMNS or not value or column in parts:
            raise InputError(
                f"Cannot leave out '{rule}'. Name a subject, run, image or volume, "
                "as in subject=sub-03, image=con_07.nii or run=2+volume=17."
            )
        parts[column] = value
    return parts


def rule_text(rule: str) -> str:
    """A rule in words, such as "run 2, volume 17"."""
    return ", ".join(f"{column} {value}" for column, value in parse_rule(rule).items())


def same_subject(first: str, second: str) -> bool:
    """Whether two names differ at most by BIDS's prefix."""
    return first.removeprefix("sub-") == second.removeprefix("sub-")


def _volumes(value: str, rule: str) -> tuple[int, int]:
    numbers = re.fullmatch(r"(\d+)(?:-(\d+))?", value)
    if not numbers:
        raise InputError(f"Cannot leave out '{rule}': a volume is a number from 1, or a range such as 1-3.")
    return int(numbers[1]), int(numbers[2] or numbers[1])


def named_by(rule: str, samples: pd.DataFrame) -> Array:
    """Whether the rule names each sample. Volumes count from 1 within their file."""
    named = np.ones(len(samples), bool)
    for column, value in parse_rule(rule).items():
        if column == "volume":
            named &= samples["volume"].between(*_volumes(value, rule)).to_numpy()
        elif column == "subject":
            named &= (samples["subject"].str.removeprefix("sub-") == value.removeprefix("sub-")).to_numpy()
        else:
            named &= (samples[column] == value).to_numpy()
    return named


def remaining_subjects(names: list[str], rules: tuple[str, ...]) -> list[str]:
    """The subjects that no rule leaves out whole. A rule for an unknown subject is refused."""
    remaining = names
    for rule in rules:
        parts = parse_rule(rule)
        if "subject" not in parts:
            continue
        if not any(same_subject(name, parts["subject"]) for name in names):
            raise InputError(f"Cannot leave out {rule_text(rule)}: there is no such subject.")
        if len(parts) == 1:
            remaining = [name for name in remaining if not same_subject(name, parts["subject"])]
    return remaining
