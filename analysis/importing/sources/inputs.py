"""What every form of data comes down to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ...files.images import ImageFile
from .inheritance import Folders
from .naming import natural_order


@dataclass
class Timing:
    """One run's events: onset, duration and label."""

    events: pd.DataFrame
    name: str
    in_scans: bool = False


@dataclass(frozen=True)
class Cell:
    """The files in one cell of the plan's table, and how they were matched to its image."""

    files: tuple[Path, ...]
    how: str


@dataclass
class Inputs:
    """The images with what goes with them, and an account of what was not used."""

    images: list[ImageFile]
    table: pd.DataFrame | None = None  # a row for each volume: label, and perhaps run, subject and more
    timings: Callable[[list[Path]], list[Timing]] | None = None  # from each run's first image to its events
    subjects_guessed: bool = False  # whether the table's subjects come from file names
    tr: float | None = None
    start_time: float = 0.0  # of each run's first volume, on the events' clock
    skipped: int = 0  # warm-up volumes that the model itself leaves out of each run
    masks: list[Path] = field(default_factory=list)  # used if the analyst gives none
    confounds: list[Path | None] = field(default_factory=list)  # for each run, if the route itself has paired them
    read: list[Path] = field(default_factory=list)  # the tables that went into this
    notices: list[str] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)  # what was found and not used, with the reason
    cells: dict[tuple[str, Path], list[Cell]] = field(default_factory=dict)  # by column and image; one for each run
    how: dict[str, str] = field(default_factory=dict)  # where a whole column comes from, such as "subject"
    run_files: dict[Path, list[Path]] = field(default_factory=dict)  # all of a run's images, by its first
    folders: Folders = field(default_factory=Folders)

    def record(self, column: str, image: Path, cell: Cell) -> None:
        """Note an image's events, confounds or mask for the plan's table."""
        self.cells.setdefault((column, image), []).append(cell)

    @classmethod
    def of(cls, paths: Sequence[Path], keep_order: bool = False) -> "Inputs":
        """Images that the analyst listed."""
        ordered = list(paths) if keep_order else natural_order(paths)
        opened = [ImageFile(path) for path in ordered]
        # A glob over Analyze pairs names each image by both of its files.
        named = set(ordered)
        images = [image for image in opened if image.path == image.data_path or image.data_path not in named]
        inputs = cls(images)
        if ordered != list(paths):
            inputs.notices.append("The images were put in natural order (2 before 10).")
        return inputs
