"""What a question returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.arrays import Array, Table


@dataclass(frozen=True, eq=False)
class Answer:
    """Scores, maps and tables. The folder, the report, the terminal and the window show whatever it holds.

    Parameters
    ----------
    scores : DataFrame
        A row for each score. It is saved as tables/<question>.tsv, and each row is an entry of summary.json.
    measure : str
        The column of `scores` that holds the score, and is averaged over subjects. The columns before it say what
        was scored, such as a region or a time. Those after it add to it, such as `p_value`.
    maps : dict of arrays
        A value for each voxel of the data set. Each is a layer, and saved as maps/<key>.nii.gz.
    tables : dict of DataFrames
        Each is saved as tables/<key>.tsv.
    title, method : str
        The heading, and a sentence for the methods text. By default the question's title and summary.
    """

    scores: Table
    measure: str
    maps: dict[str, Array] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    title: str = ""
    method: str = ""

    def __post_init__(self) -> None:
        if self.measure not in self.scores:
            raise ValueError(f"The scores have no column '{self.measure}'.")

    @property
    def key_columns(self) -> list[str]:
        """The columns that say what was scored."""
        columns = list(self.scores)
        return columns[: columns.index(self.measure)]

    def entries(self) -> list[dict[str, Any]]:
        """The rows of `scores` as JSON can hold them, with None for what is missing or infinite."""
        known = self.scores.notna() & ~self.scores.isin([np.inf, -np.inf])
        return self.scores.astype(object).where(known, None).to_dict("records")
