"""The samples' quality: a chart for each measure, with the conditions shaded and the findings marked."""

import numpy as np

from ...core.arrays import Array
from ...data.dataset import Dataset, run_starts
from ...data.quality import CARPET_UNIT, Quality
from ..charts import Chart, Level, Series, Sheet
from ..colours import NEUTRAL, label_colours
from ..view import Empty, View
from .samples import condition_bands

FLAGGED = "#D55E00"
_MAX_CONDITIONS, _MAX_RUN_LINES = 12, 60
_CARPET_RANGE = 3.0  # SDs from black to mid-grey
_MOTION_TITLES = {"confounds": "Motion, from the confounds", "images": "Motion, estimated from the images"}


def _flagged_rows(quality: Quality) -> Array:
    rows = [row for finding in quality.findings for row in finding.rows]
    return np.unique(np.array(rows, int))


def _run_lines(quality: Quality) -> list[Level]:
    starts = run_starts(quality.table)
    if not quality.series or len(starts) > _MAX_RUN_LINES:
        return []
    return [Level("", start + 0.5, on_x=True) for start in starts]


def _measure_chart(quality: Quality, colours: dict[str, str], title: str, unit: str, column: str) -> Chart:
    """A click on a mark gives its row of the quality's table."""
    values, labels = quality.table[column].to_numpy(float), quality.table["label"].to_numpy(object)
    rows = np.arange(len(values))
    chart = Chart(title, "Volume" if quality.series else "Map", unit, levels=_run_lines(quality))
    chart.x_range = (0.5, len(rows) + 0.5)
    flagged = _flagged_rows(quality)
    if quality.series:
        chart.bands = condition_bands(labels, colours)
        chart.series.append(Series("line", "", rows + 1, values, "text", size=1, targets=rows))
        chart.series.append(Series("points", "", flagged + 1, values[flagged], FLAGGED, size=7, targets=flagged))
        return chart
    chart.series.append(Series("points", "", flagged + 1, values[flagged], FLAGGED, size=14, opacity=0.45))
    shown = np.where(np.isin(labels, list(colours)), labels, "")
    for label in np.unique(shown):
        members = rows[shown == label]
        colour = colours.get(label, NEUTRAL)
        chart.series.append(Series("points", label, members + 1, values[members], colour, size=6, targets=members))
    return chart


def _carpet_chart(quality: Quality) -> Chart:
    shades = np.clip(0.5 + quality.carpet / (2 * _CARPET_RANGE * CARPET_UNIT), 0, 1)
    chart = Chart("Carpet", "Volume" if quality.series else "Map", "Voxels", picture=(255 * shades).astype(np.uint8))
    chart.x_range, chart.y_range = (0.5, len(quality.table) + 0.5), (0, 1)
    chart.y_ticks = {0.06: "low", 0.94: "high"}
    chart.levels = _run_lines(quality)
    return chart


def need_quality(dataset: Dataset) -> Quality:
    """The data's quality. Raises `Empty` if it has none."""
    if dataset.quality is None:
        raise Empty("Quality is measured when labelled images are read from their files.")
    return dataset.quality


def quality_sheet(view: View) -> Sheet:
    """Each sample's mean, spread and likeness to the rest; for series, change and motion; and the carpet."""
    quality = need_quality(view.dataset)
    labels = sorted(set(quality.table["label"]) - {""})
    colours = {}
    if len(labels) <= _MAX_CONDITIONS:
        colours = label_colours(labels, view.dataset.source.gap_label)
        if len(labels) > 1:  # Rest stays unshaded, which keeps the lines clear.
            colours.pop(view.dataset.source.gap_label)
    measures = [
        ("Mean of the voxels", "Mean", "mean"),
        ("Spread", "SD", "sd"),
        ("Likeness to the rest", "r", "likeness"),
    ]
    if quality.series:
        measures.append(("Change from the volume before", "DVARS", "dvars"))
    if quality.motion_from:
        measures.append((_MOTION_TITLES[quality.motion_from], "FD (mm)", "framewise_displacement"))
    charts = [_measure_chart(quality, colours, *measure) for measure in measures]
    for chart in charts[1:]:  # One legend serves them all.
        for series in chart.series:
            series.name = ""
        for band in chart.bands:
            band.name = ""

    count = len(quality.findings)
    headline = {0: "Nothing stands out.", 1: "One thing stands out."}.get(count, f"{count} things stand out.")
    note = (
        "Measured before cleaning, on a random subset of the voxels. Orange marks what stands out. "
        "The carpet shows each band of voxels, by height in the head, against its usual value."
    )
    return Sheet(headline, [*charts, _carpet_chart(quality)], note, "Click a sample to leave it out.")
