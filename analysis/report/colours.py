"""Colours. Most selectors and conditions take theirs from Okabe and Ito's and Tol's colour-blind-safe sets."""

from functools import cache

import numpy as np

from ..core.arrays import Array
from ..data.dataset import Dataset
from ..results.description import BASELINE, CONFOUNDS
from ..selectors import SELECTORS

NEUTRAL, SHARED, ACCENT = "#8c96a3", "#ffffff", "#4f9cf0"

_REFERENCE_COLOURS = {BASELINE: NEUTRAL, CONFOUNDS: "#6b5f55"}
_SPARE = (
    *("#44BB99", "#999933", "#FFAABB", "#7B68D9", "#0072B2", "#AA4499", "#CC6677", "#88CCAA"),
    *("#5FB0C9", "#A6761D", "#6699CC", "#BBCC33", "#EE8866", "#117733", "#882255"),
)
_CONDITION_COLOURS = ("#EE6677", "#4477AA", "#CCBB44", "#228833", "#AA3377", "#66CCEE", "#EE7733", "#44AA99", "#9988DD")

COLOUR_MAPS = {
    "grey": ("#000000", "#ffffff"),
    "hot": ("#8b0000", "#e8380d", "#ffa600", "#ffff99"),
    "cool": ("#1b3a9e", "#1f8fe0", "#a6f4ff"),
    "green": ("#0b5d2a", "#35b45a", "#e2ffb0"),
    "ocean": ("#1d2951", "#2a6f97", "#3cb4a0", "#f2e86d"),
    "blue-red": ("#a6f4ff", "#1f6fe0", "#303030", "#e8380d", "#ffff99"),
}
TWO_SIDED = "blue-red"


def selector_colour(name: str) -> str:
    """A selector's colour, which is the same in every figure: the one that it declares, or else a spare one."""
    if name in _REFERENCE_COLOURS:
        return _REFERENCE_COLOURS[name]
    if name not in SELECTORS:
        return ACCENT
    # An inherited colour does not count, or a selector would look like the one that it extends.
    declared = {key: vars(selector).get("colour") for key, selector in SELECTORS.items()}
    colour = declared[name]
    if colour:
        return colour
    undeclared = [other for other in SELECTORS if not declared[other] and other not in _REFERENCE_COLOURS]
    return _SPARE[undeclared.index(name) % len(_SPARE)]


def nth_colour(index: int) -> str:
    """A colour for the nth of several things. They repeat after nine."""
    return _CONDITION_COLOURS[index % len(_CONDITION_COLOURS)]


def label_colours(labels: list[str], rest: str) -> dict[str, str]:
    """A colour for each label, in alphabetical order. Rest is grey."""
    others = [label for label in sorted(labels) if label != rest]
    return {label: nth_colour(index) for index, label in enumerate(others)} | {rest: NEUTRAL}


def condition_colours(dataset: Dataset) -> dict[str, str]:
    """Fixed by the data set, so that ticking a condition never changes another's colour."""
    return label_colours(list(dataset.conditions), dataset.source.gap_label)


def rgb(colour: str) -> tuple[int, ...]:
    """The three channels of "#rrggbb", from 0 to 255."""
    return tuple(bytes.fromhex(colour[1:]))


@cache
def colour_table(name: str) -> Array:
    """256 opaque RGBA rows."""
    anchors = np.array([(*rgb(colour), 255) for colour in COLOUR_MAPS[name]])
    places = np.linspace(0, 255, len(anchors))
    return np.column_stack([np.interp(np.arange(256), places, channel) for channel in anchors.T]).astype(np.uint8)
