"""The results as tables, for the window and for export alike."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..evaluation import metrics
from ..space.atlas import UNLABELLED
from ..space.clusters import cluster_numbers
from . import chance
from .voxel_means import voxel_means

if TYPE_CHECKING:
    from .results import Evaluation, Results, Selection


def place_columns(results: Results, voxels: Array) -> dict[str, Array]:
    grid = results.dataset.grid
    x, y, z = grid.to_mm(grid.ijk[voxels]).round(3).T + 0.0  # adding 0 turns -0.0 into 0.0
    return {"x": x, "y": y, "z": z, "region": results.dataset.region_names(voxels)}


def ranked_voxels(results: Results, selection: Selection, k: int) -> pd.DataFrame:
    """The selected voxels, best first, with their rank under every other selector. The index is their column."""
    voxels = selection.voxels(k)
    others = {
        f"rank_{name}": other.ranking.ranks[voxels] for name, other in results.shown.items() if other is not selection
    }
    own = {"rank": np.arange(1, len(voxels) + 1), **place_columns(results, voxels)}
    return pd.DataFrame({**own, "score": selection.ranking.finite_scores[voxels], **others}, index=voxels)


def voxel_table(results: Results, selection: Selection, k: int) -> pd.DataFrame:
    """`ranked_voxels`, with each condition's mean and SD in the input's units."""
    return ranked_voxels(results, selection, k).join(voxel_means(results, selection.voxels(k)))


def region_table(results: Results, counts: Sequence[int]) -> pd.DataFrame:
    """Selected voxels by region: their count, how many another selector chose too, and how many shuffles give."""
    dataset = results.dataset
    names = np.array(dataset.regions.names if dataset.regions else [UNLABELLED], object)
    region = dataset.regions.of(dataset.grid) if dataset.regions else np.zeros(dataset.n_voxels, np.intp)
    sizes = np.bincount(region, minlength=len(names))
    columns = ["selector", "k", "region", "count", "shared", "region_voxels", "share_of_region"]
    from_shuffles = ["enrichment", "by_chance", "p_corrected"]
    rows = []
    for k in counts:
        chosen = {name: selection.voxels(k) for name, selection in results.at(k).items()}
        times = np.bincount(np.concatenate([*chosen.values(), np.empty(0, np.intp)]), minlength=dataset.n_voxels)
        for name, selection in results.at(k).items():
            voxels = chosen[name]
            found = np.bincount(region[voxels], minlength=len(names))
            shared = np.bincount(region[voxels[times[voxels] > 1]], minlength=len(names))
            null = chance.regions_by_chance(results, selection, k, region, found)
            for index in sorted(np.flatnonzero(found), key=lambda index: -found[index]):
                share = found[index] / sizes[index]
                row = [name, len(voxels), names[index], found[index], shared[index], sizes[index], share]
                rows.append(row + [null[column][index] for column in from_shuffles])
    return pd.DataFrame(rows, columns=columns + from_shuffles).drop_duplicates(["selector", "k", "region"])


def overlap_table(results: Results, k: int) -> pd.DataFrame:
    """For each two selectors, the voxels that they share, beside what they share when the labels are shuffled."""
    rows = []
    for first, second in itertools.combinations(results.at(k).values(), 2):
        shared = len(np.intersect1d(first.voxels(k), second.voxels(k)))
        rows.append((first.selector, second.selector, k, shared, chance.shared_by_chance(results, first, second, k)))
    return pd.DataFrame(rows, columns=["selector", "other", "k", "shared", "by_chance"])


def cluster_table(results: Results, selection: Selection, k: int) -> pd.DataFrame:
    """Clusters from the largest on, each with its best voxel. The index is that voxel's column."""
    grid, voxels = results.dataset.grid, selection.voxels(k)
    _, first, size = np.unique(cluster_numbers(grid, voxels), return_index=True, return_counts=True)
    listed = [at for at in np.lexsort((first, -size)) if size[at] >= results.analysis.reporting.least_cluster]
    peaks, size = voxels[first[listed]], size[listed]
    sizes = {"voxels": size, "mm3": size * abs(np.linalg.det(grid.affine))}
    peak = {**place_columns(results, peaks), "score": selection.ranking.finite_scores[peaks], "rank": first[listed] + 1}
    return pd.DataFrame(sizes | peak, index=peaks)


def t_overlap_table(results: Results, k: int) -> pd.DataFrame:
    """How much of each selection lies where the t-map passes its threshold."""
    assert results.t_map
    passing, rows = results.t_map.passing, []
    for selection in results.at(k).values():
        voxels = selection.voxels(k)
        by_chance = np.nan  # A t-map that is computed from these labels would move with every shuffle.
        if results.analysis.reporting.t_map:
            by_chance = chance.inside_by_chance(results, selection, k, passing)
        rows.append((selection.selector, len(voxels), passing[voxels].sum(), by_chance, passing.sum()))
    table = pd.DataFrame(rows, columns=["selector", "k", "in_t_map", "by_chance", "t_map_voxels"])
    return table.assign(t_map=results.t_map.name, threshold=results.t_map.threshold)


def confusion_of(results: Results, evaluation: Evaluation) -> Array:
    return metrics.confusion(results.held_out.truth, evaluation.predicted, results.design.n_classes)


def class_table(results: Results, evaluation: Evaluation) -> pd.DataFrame:
    counts = confusion_of(results, evaluation)
    return pd.DataFrame(
        {
            "class": results.design.classes,
            "samples": counts.sum(axis=1),
            "sensitivity": metrics.sensitivity(counts),
            "specificity": metrics.specificity(counts),
            "ppv": metrics.positive_predictive_value(counts),
        }
    )


def fold_scores(results: Results, evaluation: Evaluation) -> Array:
    """Each fold's mean recall over the classes that it holds."""
    held = results.held_out
    folds = (held.fold == number for number in range(len(held.fold_names)))
    return np.array([metrics.balanced_accuracy(held.truth[rows], evaluation.predicted[rows]) for rows in folds])


def accuracy_row(results: Results, evaluation: Evaluation) -> dict[str, Any]:
    names = ("selector", "k", "classifier", "balanced_accuracy", "p_value", "p_corrected", "null_stability")
    found = {name: getattr(evaluation, name) for name in names}
    if evaluation.null is not None:
        found |= {"permutations": len(evaluation.null), "permutations_asked": results.analysis.protocol.permutations}
    found |= {"stability": None, "stability_between": None, "chance": results.chance}
    if evaluation.stability and evaluation.stability.index is not None:
        found |= {"stability": evaluation.stability.index, "stability_between": evaluation.stability.between}
    if results.continuous:
        truth, predicted = results.held_out.truth, evaluation.predicted
        r = float(np.corrcoef(truth, predicted)[0, 1]) if np.ptp(predicted) else None
        found |= {"r2": evaluation.score, "r": r, "mean_absolute_error": float(np.abs(truth - predicted).mean())}
    return found


def null_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame({found.name: found.null for found in results.evaluations if found.null is not None})


def accuracy_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame([accuracy_row(results, evaluation) for evaluation in results.evaluations])


def prediction_table(results: Results) -> pd.DataFrame:
    classes = np.array(results.design.classes)
    held_out = results.held_out.table(results.dataset.samples)
    columns = {e.name: e.predicted if results.continuous else classes[e.predicted] for e in results.evaluations}
    return pd.concat(
        [held_out.assign(label=results.held_out.truth) if results.continuous else held_out, pd.DataFrame(columns)],
        axis=1,
    )


def min_p(results: Results) -> float:
    """The least p that this design and this many permutations can be expected to give."""
    assert results.significance
    return max(results.significance.least_p, 1 / (results.n_permutations + 1))


def truth_table(results: Results, counts: Sequence[int]) -> pd.DataFrame:
    """For a simulated study: the share of each selection that is true, and of the truth that it holds."""
    truth = results.dataset.truth
    assert truth is not None
    hits = [(name, truth[selection.voxels(k)]) for k in counts for name, selection in results.at(k).items()]
    rows = [(name, len(own), own.sum() / max(len(own), 1), own.sum() / max(truth.sum(), 1)) for name, own in hits]
    return pd.DataFrame(rows, columns=["selector", "k", "precision", "recall"]).drop_duplicates()
