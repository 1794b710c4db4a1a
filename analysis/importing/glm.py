"""Samples that are estimates from a general linear model, fitted within each run."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import parallel_map
from ..data.run_fit import RunFit
from ..preprocessing.hrf import event_regressors
from .events import merge_blocks
from .plan import Plan
from .runs import Run
from .sources.naming import matches

_MAX_VARIANCE_RATIO = 1.2  # between the estimates of a run's conditions, before t-maps share one standard error


def event_table(plan: Plan) -> pd.DataFrame | None:
    """Every run's events but the baseline's, under the row at which the run starts.

    None if the volumes' labels are all there is, or no longer follow from the events alone.
    """
    source = plan.source
    edited = any(edit.column == "label" for edit in source.edits)
    gap_renamed = any(matches(source.gap_label, rule.rpartition("=")[0].strip()) for rule in source.rename)
    tables = [run.timing.events.assign(run_start=run.rows.start) for run in plan.runs if run.timing]
    if not tables or edited or gap_renamed:
        return None
    events = pd.concat(tables, ignore_index=True).dropna(subset="onset")
    return events.loc[events["label"] != source.gap_label, ["run_start", "onset", "duration", "label"]]


def _fit(plan: Plan, run: Run, fit: RunFit, values: Array) -> list[tuple[str, Array, Array]]:
    """Each estimate's label, its effect and, for t-maps, the effect's variance."""
    assert run.timing
    source, blocks = plan.source, sorted(merge_blocks(run.timing.events))
    starts, ends = np.array([block[:2] for block in blocks]).T
    columns = event_regressors(starts, ends - starts, plan.samples["time"].to_numpy()[run.rows])
    # An event too near the run's end leaves no response to estimate from.
    seen = np.abs(columns).max(axis=0) > 0.1 * np.median(np.abs(columns).max(axis=0))
    labels, columns = [label for (_, _, label), kept in zip(blocks, seen, strict=True) if kept], columns[:, seen]
    if source.samples != "trial-betas":
        columns, labels = columns @ (np.array(labels)[:, None] == np.unique(labels)), np.unique(labels).tolist()
    design = np.hstack([columns, fit.basis])
    dof = len(design) - np.linalg.matrix_rank(design)
    if dof < 2 or len(design) - dof < len(labels) + np.linalg.matrix_rank(fit.basis):
        raise InputError(f"{run.timing.name}: the {len(labels)} regressors cannot be told apart in {len(run)} volumes.")
    solver, contrasts = np.linalg.pinv(design), np.eye(len(labels), design.shape[1])
    if source.samples == "t-maps" and source.t_baseline:
        if source.t_baseline not in labels:
            raise InputError(f"{run.timing.name}: there is no condition '{source.t_baseline}' to compare with.")
        contrasts[:, labels.index(source.t_baseline)] -= 1
    weights, data = contrasts @ solver, values[run.rows]
    noise = np.zeros(1)
    if source.samples == "t-maps":
        explained = np.linalg.svd(design, full_matrices=False)[0][:, : len(design) - dof].T.astype(np.float32) @ data
        noise = (np.einsum("tv,tv->v", data, data) - np.einsum("rv,rv->v", explained, explained)).clip(1e-20) / dof
    kept = [index for index, label in enumerate(labels) if label and weights[index].any()]
    effects, factors = weights.astype(np.float32) @ data, np.sum(weights**2, axis=1)
    # t grows with the number of trials, so a response that the conditions share would pass for a difference.
    if kept and factors[kept].max() > _MAX_VARIANCE_RATIO * factors[kept].min():
        factors[:] = factors[kept].mean()
    return [(labels[index], effects[index], factors[index] * noise) for index in kept]


def estimates(plan: Plan, values: Array, fits: list[RunFit]) -> tuple[Array, pd.DataFrame]:
    """The maps, and their table. t-maps of several subjects pool each subject's runs, as Jin's do."""
    if len(plan.runs) < 2:
        raise InputError(
            "A GLM is fitted to a whole run, so its estimates can only be tested on another run. There is one."
        )
    found = parallel_map(lambda pair: _fit(plan, *pair, values), list(zip(plan.runs, fits, strict=True)))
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
