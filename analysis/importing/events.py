"""Events, and the volumes that belong to them."""

from collections import Counter

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError

DEFAULT_LAG = 4.0
MERGE_GAP = 2.0  # seconds between events of one type that still make one block
_SLACK = 1e-6  # so that 3 x 0.7 counts as 2.1


def check_fit(events: pd.DataFrame, times: Array, tr: float, name: str) -> None:
    """Refuse events that cannot belong to a run with these acquisition times."""
    end, onsets = times[-1] + tr, events["onset"].dropna().to_numpy()
    late = int((onsets >= end).sum())
    if late > 0.1 * len(onsets) and (late > 1 or len(onsets) == 1):
        cause = (
            "The onsets look like milliseconds; they must be seconds."
            if onsets.max() > 50 * end
            else "Check the TR (--tr), and that the events belong to this run."
        )
        raise InputError(
            f"{name}: {late} of {len(onsets)} events start after the run ends at {end:g} s "
            f"({len(times)} volumes, TR {tr:g} s). {cause}"
        )
    if len(onsets) > 1 and events["duration"].median() > end:
        raise InputError(f"{name}: the durations are longer than the run ({end:g} s). They may be milliseconds.")


def merge_blocks(events: pd.DataFrame) -> list[tuple[float, float, str]]:
    """(start, end, label), with events of one type at most `MERGE_GAP` apart joined."""
    blocks: list[tuple[float, float, str]] = []
    timed = events.dropna(subset="onset").sort_values(["label", "onset"])
    for onset, duration, label in timed[["onset", "duration", "label"]].itertuples(index=False):
        if blocks and blocks[-1][2] == label and onset - blocks[-1][1] <= MERGE_GAP + _SLACK:
            blocks[-1] = (blocks[-1][0], max(blocks[-1][1], onset + duration), label)
        else:
            blocks.append((onset, onset + duration, label))
    return blocks


def label_volumes(
    events: pd.DataFrame, times: Array, tr: float, lag: float, gap_label: str
) -> tuple[Array, Counter[str]]:
    """Each volume's label ("" if left out), and counts of what was dropped."""
    dropped = Counter({"events that have no onset": int(events["onset"].isna().sum())})
    labels = np.full(len(times), gap_label, object)
    claimed, contested, untyped = np.zeros((3, len(times)), bool)
    for start, end, label in merge_blocks(events):
        first, stop = np.searchsorted(times - lag, [start - _SLACK, end - _SLACK])
        if end - start < tr - _SLACK and start + lag > times[0] - tr:
            stop = first + 1
        if first >= len(times) or stop <= first:
            dropped["events that fall outside their run once the lag is applied"] += 1
        elif not label:
            untyped[first:stop] = True
        else:
            contested[first:stop] |= claimed[first:stop] & (labels[first:stop] != label)
            labels[first:stop], claimed[first:stop] = label, True
    labels[contested | (untyped & ~claimed)] = ""
    dropped["volumes that are claimed by two conditions"] = int(contested.sum())
    dropped["volumes that belong to events that have no type or were dropped"] = int((untyped & ~claimed).sum())
    return labels, +dropped
