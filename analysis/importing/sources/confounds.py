"""Tables of nuisance regressors: fMRIPrep's, and the motion files of SPM, FSL and AFNI."""

from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import InputError
from ...files.tables import column_key, has_header, numbers, read_table, to_numbers, with_header
from .naming import matches

MOTION = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z")
NONE = ("none",)


def read_confounds(path: Path, patterns: tuple[str, ...]) -> tuple[Array, list[str]]:
    """Volumes x regressors, and their names. By default fMRIPrep's motion, or all of any other table."""
    table = read_table(path, MOTION)
    if not has_header(table) and not np.isfinite(to_numbers(table.iloc[0])).any() and table.iloc[0].any():
        table = with_header(table, path)
    names = [str(name + 1) if isinstance(name, int) else name for name in table]
    table = table.set_axis(names, axis=1)
    wanted = patterns or (MOTION if set(MOTION) <= set(names) else ("*",))
    for pattern in wanted:
        if not any(matches(name, column_key(pattern)) for name in names):
            raise InputError(f"{path}: there is no column '{pattern}'. It has: {', '.join(names[:30])}.")
    chosen = [name for name in names if any(matches(name, column_key(pattern)) for pattern in wanted)]
    values = np.column_stack([numbers(table, name, path) for name in chosen])
    # Derivatives have no value at the first volume. It takes the second's.
    values[0] = np.where(np.isnan(values[0]), values[min(1, len(values) - 1)], values[0])
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[-1]
        raise InputError(f"{path}: row {row + 1} of '{chosen[column]}' has no value.")
    return values, chosen
