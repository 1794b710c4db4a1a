"""Reading the voxels of a plan into a `Dataset`, masking as they stream in."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core import progress
from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import kernel, spread
from ..files.checksums import checksums
from ..files.images import ALIGNED_CODE, ImageFile
from ..space.atlas import MNI_ATLASES, Regions, atlas_files, load_regions, mni_atlas_name
from ..space.grid import Grid, Sampler, same_geometry
from .cleaning import RunFit, clean_run, drift_basis, smooth_in_time
from .dataset import Dataset
from .masks import choose_mask, first_look
from .plan import Plan
from .source import Source

_WHICH_SPACE = "The header does not say whether this is MNI space. If it is, say so (--space mni) to get region names."


def regions_for(source: Source, grid: Grid, mni: bool) -> tuple[Regions | None, list[str]]:
    atlas = source.atlas or (MNI_ATLASES[0] if mni else None)
    if atlas and mni_atlas_name(atlas) and not mni:
        raise InputError(
            f"{atlas} names places in MNI space. If the images are normalised to it, say so (--space mni); "
            "otherwise give a label image in their own space."
        )
    return load_regions(atlas, grid, source.atlas_labels) if atlas else (None, [])


def with_atlas(dataset: Dataset, source: Source) -> Dataset:
    """The same voxels under the space and atlas of `source`."""
    mni = source.space == "mni" if source.space else dataset.mni
    regions, notices = regions_for(source, dataset.grid, mni)
    earlier = {str(path.absolute()) for path in _atlas_inputs(dataset.source)}
    inputs = {path: value for path, value in dataset.checksums.items() if path not in earlier}
    inputs |= checksums(_atlas_inputs(source))
    kept = [
        notice for notice in dataset.notices if "atlas" not in notice and (notice != _WHICH_SPACE or not source.space)
    ]
    return replace(dataset, source=source, mni=mni, regions=regions, notices=(*kept, *notices), checksums=inputs)


def _atlas_inputs(source: Source) -> list[Path]:
    if not source.atlas or mni_atlas_name(source.atlas):
        return []
    return [path for path in atlas_files(source.atlas, source.atlas_labels) if path]


def _space_notices(plan: Plan) -> list[str]:
    notices = []
    if doubtful := next((image for image in plan.images if not image.geometry.sides_certain), None):
        notices.append(f"Left and right are uncertain: the header of {doubtful.path.name} does not settle them.")
    if not plan.mni and not plan.source.space and plan.images[0].geometry.sform_code == ALIGNED_CODE:
        notices.append(_WHICH_SPACE)
    return notices


class _Reader:
    """Streams each image into its rows of the one matrix."""

    def __init__(self, plan: Plan, grid: Grid) -> None:
        self.plan, self.grid = plan, grid
        self.values = np.empty((len(plan.samples), grid.n_voxels), np.float32)
        self.resampled: list[ImageFile] = []
        self._starts = np.cumsum([0, *(image.n_volumes for image in plan.images)])
        self._usual = Sampler(grid, grid.geometry)
        self._background = range(0, len(plan.images), max(1, len(plan.images) // 8))

    def read(self, index: int) -> Array | None:
        """Read one image. A few also give their mean volume, for the background."""
        image, row = self.plan.images[index], self._starts[index]
        usual = same_geometry(image.geometry, self.grid.geometry)
        sampler = self._usual if usual else Sampler(self.grid, image.geometry)
        if not sampler.same_grid:
            if sampler.inside.mean() < 0.5:
                raise InputError(f"{image.path}: it barely overlaps {self.plan.images[0].path.name}.")
            self.resampled.append(image)
        total = np.zeros(np.prod(image.geometry.shape), np.float32) if usual and index in self._background else None
        for block in image.blocks():
            with progress.part(len(block) / image.n_volumes), np.errstate(invalid="ignore", over="ignore"):
                rows = self.values[row : row + len(block)]
                if sampler.same_grid:
                    rows[:] = image.scaled(sampler.gather(block))
                else:
                    volumes = (image.scaled(flat).reshape(image.geometry.shape, order="F") for flat in block)
                    rows[:] = [sampler.linear(volume) for volume in volumes]
                if total is not None:
                    total += block.sum(axis=0, dtype=np.float32)
                row += len(block)
        return None if total is None else image.scaled(total / image.n_volumes)

    def read_all(self) -> Array:
        """Read every image, and give the mean image."""
        means = [mean for mean in spread(self.read, range(len(self.plan.images)), "file") if mean is not None]
        mean = np.nan_to_num(means, posinf=0, neginf=0).mean(axis=0)
        return np.ascontiguousarray(self.grid.turned(mean.reshape(self.grid.geometry.shape, order="F")))


@kernel
def _scan(rows: Array) -> tuple[Array, Array, Array]:
    """For each voxel: whether it is always finite, ever changes, and is ever zero."""
    finite = np.ones(rows.shape[1], np.bool_)
    varies = np.zeros(rows.shape[1], np.bool_)
    zero = np.zeros(rows.shape[1], np.bool_)
    first = rows[0]
    for t in range(rows.shape[0]):
        row = rows[t]
        for v in range(rows.shape[1]):
            finite[v] &= abs(row[v]) < np.float32(1e18)  # beyond this, squares overflow
            varies[v] |= row[v] != first[v]
            zero[v] |= row[v] == 0
    return finite, varies, zero


def _usable(plan: Plan, values: Array, notices: list[str]) -> Array:
    """The voxels that hold data in every sample. A value that is missing in one class could pass for a signal."""
    pieces = [run.rows for run in plan.runs] or [slice(None)]
    finite, varies, zero = np.array(spread(lambda rows: _scan(values[rows]), pieces)).transpose(1, 0, 2)
    reasons = {"are not finite in every sample": ~finite.all(axis=0)}
    if plan.kind == "series":
        reasons["do not vary in every run"] = ~varies.all(axis=0)
    elif not plan.source.mask:
        reasons["are zero in some map"] = zero.any(axis=0)
    keep = np.ones(values.shape[1], bool)
    for reason, unusable in reasons.items():
        if count := int((unusable & keep).sum()):
            notices.append(f"{count:,} voxels {reason}, and are left out.")
        keep &= ~unusable
    if not keep.any():
        blank = next((row for row in range(len(values)) if not np.nan_to_num(values[row]).any()), 0)
        raise InputError(f"{plan.samples['image'][blank]}: no usable voxel is left. {' '.join(notices)}")
    return keep


def _keep_columns(values: Array, keep: Array) -> Array:
    """Drop columns within the same memory, which a copy would double."""
    if keep.all():
        return values
    columns, flat = np.flatnonzero(keep), values.reshape(-1)
    kept = flat[: len(values) * len(columns)].reshape(len(values), -1)
    for row in range(len(values)):
        kept[row] = values[row, columns]
    return kept


def _refuse_copies(plan: Plan, values: Array) -> None:
    """Identical volumes in different runs, or identical maps, would sit on both sides of a split."""
    unit = np.arange(len(values))
    for run in plan.runs:
        unit[run.rows] = run.rows.start
    seen: dict[bytes, int] = {}
    copies: dict[tuple[int, int], int] = {}
    for row, glimpse in enumerate(values[:, :: max(1, values.shape[1] // 256)]):
        earlier = seen.setdefault(glimpse.tobytes(), row)
        if unit[earlier] != unit[row] and np.array_equal(values[earlier], values[row]):
            pair = (unit[earlier], unit[row])
            copies[pair] = copies.get(pair, 0) + 1
            # In a tiny mask of whole numbers, single volumes agree by chance.
            if copies[pair] > 0.5 * (unit == unit[row]).sum():
                first, second = (
                    f"{s.image} (volume {s.volume})" for s in plan.samples.iloc[[earlier, row]].itertuples()
                )
                raise InputError(f"{first} and {second} are identical, so they would sit on both sides of a split.")


def _clean(plan: Plan, values: Array) -> list[RunFit]:
    cleaning, labels = plan.source.cleaning, plan.samples["label"].to_numpy(object)
    fits = []
    for run in plan.runs:
        if cleaning.temporal_kernel:
            smooth_in_time(values[run.rows])
        basis = drift_basis(run.rows.stop - run.rows.start, cleaning)
        fits.append(clean_run(values, run.rows, basis, labels, cleaning))
    return fits


def load(plan: Plan) -> Dataset:
    notices = [*plan.notices, *_space_notices(plan)]
    geometry = replace(plan.images[0].geometry, sides_certain=all(i.geometry.sides_certain for i in plan.images))
    with progress.part(0.05, "Finding the mask"):
        regions, atlas_notices = regions_for(plan.source, Grid.empty(geometry), plan.mni)
        grid = Grid.empty(geometry).masked(choose_mask(plan, first_look(plan.images[0]), regions, notices))
    with progress.part(0.8, "Reading"):
        reader = _Reader(plan, grid)
        mean_image = reader.read_all()
    if reader.resampled:
        notices.append(f"{len(reader.resampled)} images were resampled onto the grid of {plan.images[0].path.name}.")
    with progress.part(0.15, "Cleaning"):
        keep = _usable(plan, reader.values, notices)
        values = _keep_columns(reader.values, keep)
        _refuse_copies(plan, values)
        fits = _clean(plan, values)
    return Dataset(
        source=plan.source,
        values=values,
        samples=plan.samples.drop(columns="file"),
        grid=Grid(geometry, grid.ijk[keep]),
        kind=plan.kind,
        tr=plan.runs[0].tr if plan.runs else None,
        mean_image=mean_image,
        mni=plan.mni,
        regions=regions,
        fits=tuple(fits),
        lag=plan.lag,
        notices=(*notices, *atlas_notices),
        checksums=checksums([*plan.files, *_atlas_inputs(plan.source)]),
    )
