"""What every form of data comes down to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ...files.images import ImageFile
from .naming import natural_order


@dataclass
class Timing:
    """One run's events: onset, duration and label."""

    events: pd.DataFrame
    name: str
    in_scans: bool = False


@dataclass
class Inputs:
    images: list[ImageFile]
    table: pd.DataFrame | None = None  # a row for each volume: label, and perhaps run, subject and more
    timings: Callable[[list[Path]], list[Timing]] | None = None  # from each run's first image to its events
    subjects_guessed: bool = False  # whether the table's subjects come from file names
    tr: float | None = None
    start_time: float = 0.0  # of each run's first volume, on the events' clock
    skipped: int = 0  # warm-up volumes that the model itself leaves out of each run
    masks: list[Path] = field(default_factory=list)  # used if the analyst gives none
    confounds: list[Path] = field(default_factory=list)
    read: list[Path] = field(default_factory=list)  # the tables that went into this
    notices: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, paths: Sequence[Path], keep_order: bool = False) -> "Inputs":
        """Images that the analyst listed."""
        ordered = list(paths) if keep_order else natural_order(paths)
        opened = [ImageFile(path) for path in ordered]
        # A glob over Analyze pairs names each image by both of its files.
        named = set(ordered)
        images = [image for image in opened if image.path == image.data_path or image.data_path not in named]
        return cls(images, notices=["The images were put in natural order (2 before 10)."] * (ordered != list(paths)))
