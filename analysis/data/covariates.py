"""Confounds such as age or site: columns of the table of samples."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.parallel import spread
from ..files.tables import column_key, to_numbers
from .residuals import cached_spans, remove_fit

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


def regress_out(values: Array, covariates: Array, learnt: Array, residual: Array) -> None:
    """Fill `residual` with `values` less what the covariates explain, as fitted on the rows `learnt`. Means stay."""
    centred = covariates - covariates[learnt].mean(axis=0)
    centred /= np.where(np.ptp(centred[learnt], axis=0) > 0, centred[learnt].std(axis=0), np.inf)
    basis = np.column_stack([np.ones(len(values)), centred])
    solver, basis = (each.astype(np.float32, order="C") for each in (np.linalg.pinv(basis[learnt], rtol=1e-8), basis))

    def remove(voxels: slice) -> None:
        weights, _ = remove_fit(values, residual, voxels.start, voxels.stop, basis, solver, learnt)
        residual[:, voxels] += weights[0]

    spread(remove, cached_spans(*values.shape))
