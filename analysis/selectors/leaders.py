"""Every fold's voxels of highest F, in one pass over the data. Permutation tests spend their time here."""

import numpy as np

from ..core.arrays import Array
from ..core.parallel import kernel, spread, voxel_spans
from ..data.moments import add_rows
from ..data.training import Training
from .ranking import tie_lots

_TILE = 512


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
def _fold_f(sums: Array, squares: Array, unseen: Array, count: Array, work: Array, f: Array) -> None:
    """F, from the sums of all the samples, which come last, less those of the `unseen` groups."""
    own, total, between, left = work[0], work[1], work[2], work[3]
    for v in range(len(f)):
        total[v], between[v], left[v] = 0.0, 0.0, squares[-1, v] - squares[unseen[0], v]
    for group in unseen[1:]:
        for v in range(len(f)):
            left[v] -= squares[group, v]
    for c in range(len(count)):
        whole, first, per_sample = sums[-1, c], sums[unseen[0], c], 1.0 / count[c]
        if len(unseen) > 1:
            own[:] = first
            for group in unseen[1:]:
                own += sums[group, c]
            first = own
        for v in range(len(f)):
            kept = whole[v] - first[v]
            total[v] += kept
            between[v] += kept * kept * per_sample
    per_sample, freedom = 1.0 / count.sum(), (count.sum() - len(count)) / (len(count) - 1)
    for v in range(len(f)):
        rounding = 1e-12 * squares[-1, v]
        explained, within = between[v] - total[v] * total[v] * per_sample, left[v] - between[v]
        f[v] = explained * freedom / within if within > rounding else np.inf if explained > rounding else np.nan


@kernel
def _leaders(
    values: Array, rows: Array, edges: Array, unseen: Array, counts: Array, lots: Array, span: Array, size: int
) -> tuple[Array, Array]:
    """`edges` divides `rows` by group, and within that by class. `unseen` lists each fold's groups, padded with -1."""
    n_folds, n_classes = counts.shape
    n_groups = (len(edges) - 1) // n_classes
    voxels, scores = np.zeros((n_folds, size), np.intp), np.full((n_folds, size), -np.inf)
    sums, squares = np.empty((n_groups + 1, n_classes, _TILE)), np.empty((n_groups + 1, _TILE))
    work, tile = np.empty((4, _TILE)), np.empty(_TILE)
    lists = [groups[groups >= 0] for groups in unseen]
    for low in range(span[0], span[1], _TILE):
        width = min(_TILE, span[1] - low)
        origin, f = values[rows[0], low : low + width], tile[:width]
        sums.fill(0.0)
        squares.fill(0.0)
        for group in range(n_groups):
            for c in range(n_classes):
                at = group * n_classes + c
                add_rows(values, rows[edges[at] : edges[at + 1]], low, origin, sums[group, c], squares[group])
                _add(sums[group, c], sums[-1, c])
            _add(squares[group], squares[-1])
        for fold in range(n_folds):
            _fold_f(sums, squares, lists[fold], counts[fold], work, f)
            least, entering = scores[fold, -1], 0
            for v in range(width):
                entering += f[v] >= least
            if entering:
                _admit(f, low, lots, voxels[fold], scores[fold])
    return voxels, scores


@kernel
def _add(part: Array, total: Array) -> None:
    for v in range(len(part)):
        total[v] += part[v]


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
    counts, lots = seen @ np.eye(n_classes)[y], tie_lots(whole.n_voxels)
    found = spread(
        lambda part: _leaders(
            whole.values, rows, edges, unseen, counts, lots, np.array([part.start, part.stop]), count
        ),
        voxel_spans(len(rows), whole.n_voxels, cells=16_000_000),
    )
    voxels, scores = (np.hstack(parts) for parts in zip(*found, strict=True))
    best = np.lexsort((lots[voxels], -scores))[:, :count]
    return np.take_along_axis(voxels, best, axis=1), np.take_along_axis(scores, best, axis=1)
