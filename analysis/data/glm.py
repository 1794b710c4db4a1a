"""Samples that are estimates from a general linear model, fitted within each run."""

import warnings

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import spread
from .cleaning import RunFit
from .events import merge_blocks
from .plan import Plan
from .runs import Run


def _regressors(blocks: list[tuple[float, float, str]], times: Array) -> Array:
    """Volumes x blocks: each block convolved with SPM's canonical response."""
    from nilearn.glm.first_level import compute_regressor  # slow to import

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # nilearn remarks on events before the first volume, which is as intended
        columns = [
            compute_regressor(np.array([[start], [end - start], [1]]), "spm", times)[0] for start, end, _ in blocks
        ]
    return np.hstack(columns)


def _fit(plan: Plan, run: Run, fit: RunFit, values: Array) -> list[tuple[str, Array, Array]]:
    """Each estimate's label, its effect and, for t-maps, the effect's variance."""
    assert run.timing
    source, blocks = plan.source, merge_blocks(run.timing.events)
    columns = _regressors(blocks, plan.samples["time"].to_numpy()[run.rows])
    # An event too near the run's end leaves no response to estimate from.
    seen = np.abs(columns).max(axis=0) > 0.1 * np.median(np.abs(columns).max(axis=0))
    labels, columns = [label for (_, _, label), kept in zip(blocks, seen, strict=True) if kept], columns[:, seen]
    if source.samples != "trial-betas":
        columns, labels = columns @ (np.array(labels)[:, None] == np.unique(labels)), np.unique(labels).tolist()
    design = np.hstack([columns, fit.basis])
    freedom = len(design) - np.linalg.matrix_rank(design)
    if freedom < 2 or len(design) - freedom < len(labels) + np.linalg.matrix_rank(fit.basis):
        raise InputError(f"{run.timing.name}: the {len(labels)} regressors cannot be told apart in {len(run)} volumes.")
    solver, contrasts = np.linalg.pinv(design), np.eye(len(labels), design.shape[1])
    if source.samples == "t-maps" and source.t_baseline:
        if source.t_baseline not in labels:
            raise InputError(f"{run.timing.name}: there is no condition '{source.t_baseline}' to compare with.")
        contrasts[:, labels.index(source.t_baseline)] -= 1
    weights, data = contrasts @ solver, values[run.rows]
    noise = np.zeros(1)
    if source.samples == "t-maps":
        explained = (
            np.linalg.svd(design, full_matrices=False)[0][:, : len(design) - freedom].T.astype(np.float32) @ data
        )
        noise = (np.einsum("tv,tv->v", data, data) - np.einsum("rv,rv->v", explained, explained)).clip(1e-20) / freedom
    estimates = zip(labels, weights.astype(np.float32) @ data, weights, strict=True)
    return [(label, effect, (weight @ weight) * noise) for label, effect, weight in estimates if label and weight.any()]


def estimates(plan: Plan, values: Array, fits: list[RunFit]) -> tuple[Array, pd.DataFrame]:
    """The maps, and their table. t-maps of several subjects pool each subject's runs, as Jin's do."""
    if len(plan.runs) < 2:
        raise InputError(
            "A GLM is fitted to a whole run, so its estimates can only be tested on another run. There is one."
        )
    found = spread(lambda pair: _fit(plan, *pair, values), list(zip(plan.runs, fits, strict=True)))
    firsts = plan.samples.iloc[[run.rows.start for run in plan.runs]][["image", "subject", "run"]].to_dict("records")
    table = pd.DataFrame(
        [first | {"label": label} for first, run in zip(firsts, found, strict=True) for label, _, _ in run]
    )
    effects = np.array([effect for run in found for _, effect, _ in run])
    if plan.source.samples == "t-maps":
        variances = [variance for run in found for _, _, variance in run]
        if table["subject"].nunique() > 1:
            table["run"] = ""
        groups = list(table.groupby(["subject", "run", "label"], sort=False).indices.values())
        effects = np.array(
            [effects[rows].sum(axis=0) / np.sqrt(sum(variances[row] for row in rows)) for rows in groups]
        )
        table = table.iloc[[rows[0] for rows in groups]]
    table = table.assign(time=np.nan, volume=table.groupby("image").cumcount() + 1)
    return effects.astype(np.float32, copy=False), table
