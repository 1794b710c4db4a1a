"""Means of groups of samples, or of voxels."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..core.arrays import Array
from ..data.design import UNUSED, Design


def _averager(members: Array, group: Array, n_groups: int, n_items: int, dtype: np.dtype) -> sparse.csr_array:
    weights = (1 / np.bincount(group)[group]).astype(dtype)
    return sparse.csr_array((weights, (group, members)), shape=(n_groups, n_items))


def row_means(values: Array, rows: Array, group: Array, n_groups: int) -> Array:
    """Groups x voxels, where `group` gives the group of each of `rows`. A group with no row is zero."""
    return _averager(rows, group, n_groups, len(values), values.dtype) @ values


def column_means(matrix: Array, group: Array) -> Array:
    """Samples x groups, for the groups that occur, in sorted order."""
    names, number = np.unique(group, return_inverse=True)
    averager = _averager(np.arange(len(group)), number, len(names), len(group), matrix.dtype)
    return np.ascontiguousarray((averager @ matrix.T).T)


def block_means(values: Array, design: Design) -> Array:
    """A row for every block: the mean of its samples that the design uses."""
    rows = np.flatnonzero(design.codes != UNUSED)
    return row_means(values, rows, design.block[rows], design.block[-1] + 1)


def block_design(design: Design) -> Design:
    """The design of `block_means`."""
    first = np.flatnonzero(np.diff(design.block, prepend=-1))
    codes = np.maximum.reduceat(design.codes, first)
    within = {name: getattr(design, name)[first] for name in ("subject", "run", "block", "time")}
    return replace(design, codes=codes, series=False, **within)
