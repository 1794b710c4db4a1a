"""Confounds such as age or site: columns of the table of samples."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import spread, voxel_spans
from ..files.tables import column_key, to_numbers

_NOT_COVARIATES = ("label", "target", "image", "volume", "time", "subject", "run")


def covariate_names(samples: pd.DataFrame) -> list[str]:
    return [name for name in samples if name not in _NOT_COVARIATES]


def covariate_matrix(samples: pd.DataFrame, names: list[str], used: Array) -> Array:
    """Samples x regressors. Text, such as a site, becomes an indicator for each of its values."""
    columns = []
    for name in names:
        if column_key(name) not in covariate_names(samples):
            known = ", ".join(covariate_names(samples)) or "none"
            raise InputError(f"There is no column '{name}' to use as a covariate. The table has: {known}.")
        cells = samples[column_key(name)].astype(str).fillna("")
        if len(missing := np.flatnonzero(used & (cells == "").to_numpy())):
            raise InputError(f"{samples['image'].iloc[missing[0]]} has no value for the covariate '{name}'.")
        numeric = np.isfinite(values := to_numbers(cells))
        if numeric[used].mean() > 0.5 and not numeric[used].all():
            raise InputError(
                f"The covariate '{name}' mixes numbers with text, such as '{cells[used & ~numeric].iloc[0]}'."
            )
        columns.append(np.nan_to_num(values)[:, None] if numeric[used].all() else pd.get_dummies(cells).to_numpy(float))
    return np.hstack(columns)


def regress_out(values: Array, covariates: Array, learnt: Array) -> Array:
    """`values` less what the covariates explain, as fitted on the rows `learnt`. The voxels' means stay."""
    centred = covariates - covariates[learnt].mean(axis=0)
    centred /= np.where(np.ptp(centred[learnt], axis=0) > 0, centred[learnt].std(axis=0), np.inf)
    solver, centred = np.linalg.pinv(centred[learnt], rtol=1e-8).astype(np.float32), centred.astype(np.float32)
    residual = np.empty_like(values)

    def remove(voxels: slice) -> None:
        slopes = solver @ (values[learnt, voxels] - values[learnt[0], voxels])
        np.subtract(values[:, voxels], centred @ slopes, out=residual[:, voxels])

    spread(remove, voxel_spans(len(values), values.shape[1], cells=250_000))
    return residual
