"""The conventional group t-map, to lay beside a selection as in Jin's Figure 3."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import special

from ..core.arrays import Array
from ..core.errors import InputError
from ..data.averaging import row_means
from ..data.moments import moments
from ..data.splits import presence, split_unit
from ..data.training import Training
from ..files.images import ImageFile
from ..space.grid import Grid, Sampler

_ALPHA = 0.001
_USUAL_THRESHOLD = 3.29  # the same p for a normal variable, where the degrees of freedom are not known


@dataclass(frozen=True, eq=False)
class TMap:
    name: str
    values: Array
    threshold: float

    @property
    def passing(self) -> Array:
        return np.abs(self.values) >= self.threshold


def _unit(training: Training) -> tuple[str, Array]:
    """Subjects if there are several; else runs, if there are enough for a test; else blocks."""
    design, name = training.design, split_unit(training.design)
    if name == "run" and presence(design, design.run).sum(axis=0).min() < 4:
        name = "block"
    return name, getattr(design, name)


def computed_t_map(training: Training, threshold: float | None) -> TMap:
    """The first class against the second: paired where every unit holds both, else two-sample."""
    (name, unit), y = _unit(training), training.y
    cells, cell_of_row = np.unique(2 * unit[training.rows] + y, return_inverse=True)
    means = row_means(training.values, training.rows, cell_of_row, len(cells))
    paired = np.isin(cells ^ 1, cells)
    if paired.sum() > len(cells) / 2:
        found = moments(
            means[paired & (cells % 2 == 0)] - means[paired & (cells % 2 == 1)], np.zeros(paired.sum() // 2), 1
        )
        freedom, difference, error = found.count[0] - 1, found.mean[0], found.variance[0] / found.count[0]
    else:
        found = moments(means, cells % 2, 2)
        freedom, difference = found.count.sum() - 2, found.mean[0] - found.mean[1]
        error = (found.count - 1) @ found.variance / freedom * np.sum(1 / found.count)
    t = difference / np.sqrt(np.where(error > 0, error, np.inf))
    title = f"{' − '.join(training.design.classes)} over {name}s, t({freedom})"
    return TMap(title, t.astype(np.float32), threshold or float(-special.stdtrit(max(freedom, 1), _ALPHA / 2)))


def loaded_t_map(path: Path, grid: Grid, threshold: float | None) -> TMap:
    image = ImageFile(path)
    sampler = Sampler(grid, image.geometry)
    if sampler.inside.mean() < 0.2:
        raise InputError(f"{path}: the t-map barely overlaps the images. Are they in the same space?")
    values = np.nan_to_num(sampler.nearest(image.volume("a t-map")))
    return TMap(path.name, values.astype(np.float32), threshold or _USUAL_THRESHOLD)
