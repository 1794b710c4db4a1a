"""Every fold's voxels of highest F, in one pass over the data. Permutation tests spend their time here."""

import numpy as np

from ...core.arrays import Array
from ...core.parallel import kernel, parallel_map, voxel_batches
from ...data.moments import add_rows
from ...preprocessing.training import Training
from ..ranking import tie_breakers
from .f_statistic import TILE, f_from_sums

_CHUNK = 128  # voxels that are dismissed at once if none of them beats the best so far


@kernel
def _insert(f: Array, low: int, tie_order: Array, voxels: Array, scores: Array) -> None:
    """Insert the voxels from `low` on into the sorted list of the best so far, wherever they belong in it."""
    for v in range(len(f)):
        if not f[v] >= scores[-1]:  # also if it is NaN
            continue
        position = len(scores)
        while position > 0:
            wins_tie = f[v] == scores[position - 1] and tie_order[low + v] < tie_order[voxels[position - 1]]
            if not (f[v] > scores[position - 1] or wins_tie):
                break
            position -= 1
            if position + 1 < len(scores):
                voxels[position + 1], scores[position + 1] = voxels[position], scores[position]
        if position < len(scores):
            voxels[position], scores[position] = low + v, f[v]


@kernel
def _add(part: Array, total: Array) -> None:
    for row in range(len(part)):
        for v in range(TILE):
            total[row, v] += part[row, v]


@kernel
def _top_voxels(
    values: Array, rows: Array, edges: Array, held_out: Array, counts: Array, tie_order: Array, span: Array, k: int
) -> tuple[Array, Array]:
    """`edges` divides `rows` by group, and then by class. `held_out` lists each fold's groups, padded with -1."""
    n_folds, n_classes = counts.shape
    n_groups = (len(edges) - 1) // n_classes
    voxels = np.zeros((n_folds, k), np.intp)
    scores = np.full((n_folds, k), -np.inf)
    sums = np.empty((n_groups + 2, n_classes + 1, TILE))
    all_groups, several_groups = sums[-1], sums[-2]
    work, f_tile = np.zeros((2, TILE)), np.empty(TILE)
    groups_by_fold = [groups[groups >= 0] for groups in held_out]
    for low in range(span[0], span[1], TILE):
        width = min(TILE, span[1] - low)
        origin, f = values[rows[0], low : low + width], f_tile[:width]
        sums.fill(0.0)
        for group in range(n_groups):
            for c in range(n_classes):
                cell = group * n_classes + c
                add_rows(values, rows[edges[cell] : edges[cell + 1]], low, origin, sums[group, c], sums[group, -1])
            _add(sums[group], all_groups)
        for fold in range(n_folds):
            groups = groups_by_fold[fold]
            held_out_sums = sums[groups[0]]
            if len(groups) > 1:
                held_out_sums = several_groups
                held_out_sums.fill(0.0)
                for group in groups:
                    _add(sums[group], held_out_sums)
            f_from_sums(all_groups, held_out_sums, counts[fold], work, f)
            for start in range(0, width, _CHUNK):
                chunk, min_score, n_better = f[start : start + _CHUNK], scores[fold, -1], 0
                for v in range(len(chunk)):
                    n_better += chunk[v] >= min_score
                if n_better:
                    _insert(chunk, low + start, tie_order, voxels[fold], scores[fold])
    return voxels, scores


def top_voxels_by_fold(whole: Training, train_masks: Array, k: int) -> tuple[Array, Array]:
    """Folds x k: the voxels, best first, and their F, which is -inf where there are too few."""
    train_masks = train_masks[:, whole.rows]
    y, n_classes = whole.y, whole.design.n_classes

    # Samples that the same folds train on form a group, and are summed together.
    patterns = np.ascontiguousarray(np.packbits(train_masks, axis=0).T)
    patterns = patterns.view(f"V{patterns.shape[1]}").ravel()
    _, first_sample, group = np.unique(patterns, return_index=True, return_inverse=True)
    n_groups = len(first_sample) + 1  # The last is empty: a fold that trains on everything holds that one out.
    is_held_out = np.column_stack([~train_masks[:, first_sample], train_masks.all(axis=1)])
    held_out = np.where(is_held_out, np.arange(n_groups), -1)

    cell = group * n_classes + y
    rows = whole.rows[np.argsort(cell, kind="stable")]
    edges = np.r_[0, np.bincount(cell, minlength=n_groups * n_classes).cumsum()]
    counts = train_masks @ np.eye(n_classes)[y]
    tie_order = tie_breakers(whole.n_voxels)

    def top_of(batch: slice) -> tuple[Array, Array]:
        span = np.array([batch.start, batch.stop])
        return _top_voxels(whole.values, rows, edges, held_out, counts, tie_order, span, k)

    batches = parallel_map(top_of, voxel_batches(len(rows), whole.n_voxels, cells=16_000_000))
    voxels = np.hstack([batch[0] for batch in batches])
    scores = np.hstack([batch[1] for batch in batches])
    best = np.lexsort((tie_order[voxels], -scores))[:, :k]
    return np.take_along_axis(voxels, best, axis=1), np.take_along_axis(scores, best, axis=1)
