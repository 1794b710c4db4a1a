"""Every fold's voxels of highest F, in one pass over the data. Permutation tests spend their time here."""

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel, parallel_map, voxel_batches
from ..data.moments import add_rows
from ..preprocessing.training import Training
from .ranking import tie_breakers

_TILE = 1024
_GLANCE = 128  # voxels that are dismissed at once if none of them beats the leaders


@kernel
def _admit(f: Array, low: int, lots: Array, voxels: Array, scores: Array) -> None:
    """Insert those of a tile's voxels that beat the last of the leaders so far, who are kept in order."""
    for v in range(len(f)):
        if f[v] >= scores[-1]:
            at = len(scores)
            while at and (f[v] > scores[at - 1] or (f[v] == scores[at - 1] and lots[low + v] < lots[voxels[at - 1]])):
                at -= 1
                if at + 1 < len(scores):
                    voxels[at + 1], scores[at + 1] = voxels[at], scores[at]
            if at < len(scores):
                voxels[at], scores[at] = low + v, f[v]


@kernel
def _fold_f(whole: Array, unseen: Array, count: Array, work: Array, f: Array) -> None:
    """F, from the sums of all the samples less those of the unseen: a row for each class, and last their squares."""
    per_first, per_second = 1.0 / count[0], 1.0 / count[1]
    per_sample, dof = 1.0 / count.sum(), (count.sum() - len(count)) / (len(count) - 1)
    last = len(count)
    for c in range(2, last):
        per_own = 1.0 / count[c]
        for v in range(len(f)):
            own = whole[c, v] - unseen[c, v]
            work[0, v] = own + (work[0, v] if c > 2 else 0.0)
            work[1, v] = own * own * per_own + (work[1, v] if c > 2 else 0.0)
    for v in range(len(f)):
        first, second = whole[0, v] - unseen[0, v], whole[1, v] - unseen[1, v]
        total = first + second + work[0, v]
        between = first * first * per_first + second * second * per_second + work[1, v]
        explained, within = between - total * total * per_sample, whole[last, v] - unseen[last, v] - between
        rounding = 1e-12 * whole[last, v]
        # What is within rounding of 0 is 0, so that a constant voxel gives NaN.
        f[v] = explained * dof * (max(explained, within) > rounding) / (within if within > rounding else 0.0)


@kernel
def _leaders(
    values: Array, rows: Array, edges: Array, unseen: Array, counts: Array, lots: Array, span: Array, size: int
) -> tuple[Array, Array]:
    """`edges` divides `rows` by group, and within that by class. `unseen` lists each fold's groups, padded with -1."""
    n_folds, n_classes = counts.shape
    n_groups = (len(edges) - 1) // n_classes
    voxels, scores = np.zeros((n_folds, size), np.intp), np.full((n_folds, size), -np.inf)
    sums = np.empty((n_groups + 2, n_classes + 1, _TILE))
    whole, several = sums[-1], sums[-2]
    work, tile = np.zeros((2, _TILE)), np.empty(_TILE)
    lists = [groups[groups >= 0] for groups in unseen]
    for low in range(span[0], span[1], _TILE):
        width = min(_TILE, span[1] - low)
        origin, f = values[rows[0], low : low + width], tile[:width]
        sums.fill(0.0)
        for group in range(n_groups):
            for c in range(n_classes):
                at = group * n_classes + c
                add_rows(values, rows[edges[at] : edges[at + 1]], low, origin, sums[group, c], sums[group, -1])
            _add(sums[group], whole)
        for fold in range(n_folds):
            groups = lists[fold]
            if len(groups) > 1:
                several.fill(0.0)
                for group in groups:
                    _add(sums[group], several)
            _fold_f(whole, several if len(groups) > 1 else sums[groups[0]], counts[fold], work, f)
            for start in range(0, width, _GLANCE):
                some, least, entering = f[start : start + _GLANCE], scores[fold, -1], 0
                for v in range(len(some)):
                    entering += some[v] >= least
                if entering:
                    _admit(some, low + start, lots, voxels[fold], scores[fold])
    return voxels, scores


@kernel
def _add(part: Array, total: Array) -> None:
    for row in range(len(part)):
        for v in range(_TILE):
            total[row, v] += part[row, v]


def leaders(whole: Training, seen: Array, count: int) -> tuple[Array, Array]:
    """Folds x count: the voxels, best first, and their F, which is -inf where there are too few."""
    seen, y, n_classes = seen[:, whole.rows], whole.y, whole.design.n_classes
    # Samples that the same folds see are summed together. A last, empty group is what a fold that sees all leaves out.
    patterns = np.ascontiguousarray(np.packbits(seen, axis=0).T)
    _, first, group = np.unique(patterns.view(f"V{patterns.shape[1]}").ravel(), return_index=True, return_inverse=True)
    hidden = np.column_stack([~seen[:, first], seen.all(axis=1)])
    unseen = np.where(hidden, np.arange(len(first) + 1), -1)
    cell = group * n_classes + y
    rows = whole.rows[np.argsort(cell, kind="stable")]
    edges = np.r_[0, np.bincount(cell, minlength=hidden.shape[1] * n_classes).cumsum()]
    counts, lots = seen @ np.eye(n_classes)[y], tie_breakers(whole.n_voxels)
    found = parallel_map(
        lambda part: _leaders(
            whole.values, rows, edges, unseen, counts, lots, np.array([part.start, part.stop]), count
        ),
        voxel_batches(len(rows), whole.n_voxels, cells=16_000_000),
    )
    voxels, scores = (np.hstack(parts) for parts in zip(*found, strict=True))
    best = np.lexsort((lots[voxels], -scores))[:, :count]
    return np.take_along_axis(voxels, best, axis=1), np.take_along_axis(scores, best, axis=1)
