"""What selections share, and where they lie, under the permutation test's shuffles.

Neighbouring voxels and related selectors are far from independent, so no formula can stand in for the shuffles.
Without them a figure "by chance" is NaN.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Array
from ..evaluation.metrics import p_value

if TYPE_CHECKING:
    from .findings import Selection
    from .results import Results

REGION_COLUMNS = ("enrichment", "by_chance", "p_corrected")


def shuffled_selections(results: Results, selection: Selection, k: int) -> Array | None:
    """Shuffles x voxels: what the selector chose from all the data, cut to the size of its real selection."""
    if results.significance is None:
        return None
    orders = results.significance.null_voxels.get(selection.selector)
    count = selection.count(k)
    if orders is None or not 0 < count <= orders.shape[1]:
        return None
    return orders[:, :count]


def shared_by_chance(results: Results, first: Selection, second: Selection, k: int) -> float:
    """The mean number of voxels that two selectors share when the labels are shuffled."""
    first_voxels = shuffled_selections(results, first, k)
    second_voxels = shuffled_selections(results, second, k)
    if first_voxels is None or second_voxels is None:
        return np.nan
    both = np.sort(np.hstack([first_voxels, second_voxels]), axis=1)
    n_shared = (np.diff(both, axis=1) == 0).sum(axis=1)  # A shared voxel occurs twice in its row.
    return float(n_shared.mean())


def inside_by_chance(results: Results, selection: Selection, k: int, inside: Array) -> float:
    """The mean number of selected voxels in a mask that does not change with the labels, when they are shuffled."""
    shuffled = shuffled_selections(results, selection, k)
    if shuffled is None:
        return np.nan
    return float(inside[shuffled].sum(axis=1).mean())


def regions_by_chance(results: Results, selection: Selection, k: int, region: Array, counts: Array) -> dict[str, Array]:
    """Columns with a value for each region, from each voxel's `region` and the real `counts`."""
    shuffled = shuffled_selections(results, selection, k)
    if shuffled is None:
        return {name: np.full(len(counts), np.nan) for name in REGION_COLUMNS}
    null = np.array([np.bincount(region[voxels], minlength=len(counts)) for voxels in shuffled])
    # As in a p-value, the real labels count as one of the shuffles. That keeps the ratio finite.
    expected = (null.sum(axis=0) + counts) / (len(null) + 1)
    enrichment = np.divide(counts, expected, out=np.zeros(len(counts)), where=expected > 0)
    # Noise is smooth, so some region is always enriched. The fullest region of each shuffle allows for that.
    p_corrected = p_value(counts, null[:, 1:].max(axis=1, initial=0))
    p_corrected[0] = np.nan  # the voxels outside every region
    return {"enrichment": enrichment, "by_chance": null.mean(axis=0), "p_corrected": p_corrected}
