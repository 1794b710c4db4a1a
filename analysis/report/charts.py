"""Charts and tables as plain data. The window, the report and the TSV export all draw on these."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from propcache import cached_property

from ..core.arrays import Array
from .colours import NEUTRAL

# A click on a mark can lead to a voxel, or set some of the panel's choices.
Target = int | dict[str, str]
Limits = tuple[float, float]


@dataclass
class Series:
    kind: Literal["line", "dashes", "points", "bars", "steps"]
    name: str  # "" keeps it out of the legend
    x: Any
    y: Any
    colour: str = NEUTRAL
    error: Any = None  # drawn as ± around y
    size: float = 0.0  # a bar's width on the x axis, or a point's in pixels
    opacity: float = 1.0
    targets: Sequence[Target] | Array | None = None

    def __post_init__(self) -> None:
        self.x, self.y = np.asarray(self.x, float), np.asarray(self.y, float)
        self.error = None if self.error is None else np.asarray(self.error, float)

    def outline(self) -> tuple[Array, Array]:
        """The points to draw. Steps have two for each value."""
        if self.kind != "steps" or len(self.x) < 2:
            return self.x, self.y
        return np.add.outer(self.x, np.array([-0.5, 0.5]) * (self.x[1] - self.x[0])).ravel(), self.y.repeat(2)


@dataclass
class Bands:
    """Shaded stretches of the x axis."""

    name: str
    start: Array
    stop: Array
    colour: str


@dataclass
class Level:
    """A dashed line at one y, or at one x."""

    name: str
    value: float
    colour: str = NEUTRAL
    on_x: bool = False


@dataclass
class Cells:
    """A heat map, with its first row at the top. NaN is greyed out."""

    values: Array
    low: float
    high: float
    text: Sequence[Sequence[str]] | None = None
    targets: Sequence[Sequence[Target]] | None = None
    marked: Array | None = None  # cells that are set apart

    def strength(self, value: float) -> float:
        return min(max((value - self.low) / ((self.high - self.low) or 1), 0), 1)


def round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, of which about five make the span."""
    power = 10.0 ** math.floor(math.log10(span / 5))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= span / 7)


def _lowest(values: Any) -> float:
    return np.fmin.reduce(values, initial=np.inf)


def _span(parts: list[Any], margin: float) -> Limits:
    values = np.concatenate([*parts, []])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    low, high = float(low), float(high)
    # Values that differ by rounding alone leave no room for ticks or bins.
    if math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-30):
        extra = max(0.5, 1e-3 * abs(low))
    else:
        extra = margin * (high - low)
    return low - extra, high + extra


def bin_edges(parts: list[Any], n_bins: int) -> Array:
    """The edges of equal bins that cover the finite values of all the parts, even if these are all alike."""
    return np.linspace(*_span(parts, 0), n_bins + 1)


@dataclass
class Chart:
    title: str
    x_label: str = ""
    y_label: str = ""
    series: list[Series] = field(default_factory=list)
    bands: list[Bands] = field(default_factory=list)
    levels: list[Level] = field(default_factory=list)
    cells: Cells | None = None
    x_ticks: dict[float, str] | None = None
    y_ticks: dict[float, str] | None = None
    x_range: Limits | None = None
    y_range: Limits | None = None
    log_y: bool = False
    sideways: bool = False  # x runs down the page, which leaves room for long names
    width: int = 2  # its share of the row

    @cached_property
    def drawn(self) -> list[Series]:
        """The series in the coordinates of the axes. On a logarithmic axis, 0 is drawn a little below 1."""
        if not self.log_y:
            return self.series
        return [replace(series, y=np.log10(np.where(series.y == 0, 0.7, series.y))) for series in self.series]

    @cached_property
    def y_marks(self) -> dict[float, str] | None:
        return {power: f"{10**power:,}" for power in range(int(self.limits[1][1]) + 1)} if self.log_y else self.y_ticks

    def legend(self) -> dict[str, str]:
        marks: list[Series | Bands] = [*self.series, *self.bands]
        return {mark.name: mark.colour for mark in marks if mark.name}

    @cached_property
    def limits(self) -> tuple[Limits, Limits]:
        """The ranges of x and y that show everything."""
        if self.cells:
            rows, columns = self.cells.values.shape
            return (-0.5, columns - 0.5), (-0.5, rows - 0.5)
        xs: list[Any] = [edge for band in self.bands for edge in (band.start, band.stop)]
        xs += [[level.value] for level in self.levels if level.on_x]
        ys: list[Any] = [[level.value] for level in self.levels if not level.on_x]
        for series in self.drawn:
            half, error = series.size / 2 * (series.kind == "bars"), 0 if series.error is None else series.error
            xs += [series.x - half, series.x + half]
            ys += [series.y - error, series.y + error]
        grounded = any(series.kind in ("bars", "steps") for series in self.series)
        low, high = _span([*ys, [0]] if grounded else ys, 0.03)
        # Round limits often stay the same from one voxel to the next, which steadies the axis and saves redrawing it.
        step = round_step(high - low) / 2
        low, high = math.floor(low / step) * step, math.ceil(high / step) * step
        categories = self.x_ticks and list(self.x_ticks) == list(range(len(self.x_ticks)))
        # Sideways charts keep a free line at each end, for the names of levels.
        margin = 0.5 + 0.1 * len(self.x_ticks or ()) * (self.sideways and bool(self.levels))
        x_limits = (
            (-margin, len(self.x_ticks or ()) - 1 + margin) if categories else _span(xs, 0.0 if self.bands else 0.04)
        )
        return self.x_range or x_limits, self.y_range or (0 if grounded and min(map(_lowest, ys)) >= 0 else low, high)

    def numbers(self) -> pd.DataFrame:
        """Everything that the chart draws, as one table."""

        def named(values: Array, ticks: dict[float, str] | None, nearest: bool = False) -> Any:
            return [ticks.get(v, ticks.get(round(v), v) if nearest else v) for v in values] if ticks else values

        if self.cells:
            rows, columns = np.indices(self.cells.values.shape).reshape(2, -1)
            places = {"row": named(rows, self.y_ticks), "column": named(columns, self.x_ticks)}
            return pd.DataFrame(places | {"value": self.cells.values.ravel()})
        parts = [
            {"series": s.name or s.kind, "x": named(s.x, self.x_ticks, s.kind != "line"), "y": s.y}
            | ({} if s.error is None else {"error": s.error})
            for s in self.series
        ]
        parts += [{"series": band.name, "x": band.start, "x_end": band.stop} for band in self.bands]
        parts += [{"series": level.name, "x" if level.on_x else "y": [level.value]} for level in self.levels]
        table = pd.concat([pd.DataFrame(part) for part in parts] or [pd.DataFrame()], ignore_index=True)
        return table.rename(columns={"x": self.x_label or "x", "y": self.y_label or "y"})


@dataclass
class Listing:
    title: str
    table: pd.DataFrame
    width: int = 2
    targets: Sequence[Target] | Array | None = None  # for each row
    formats: dict[str, str] = field(default_factory=dict)  # by column, such as ".1%"
    note: str = ""


@dataclass
class Sheet:
    """What one panel shows. With no items, the headline says what to do to fill it."""

    headline: str
    items: list[Chart | Listing] = field(default_factory=list)
    note: str = ""  # how to read the items
    hint: str = ""  # what can be done in the window, which means nothing in the report


def ticks(names: Sequence[Any]) -> dict[float, str]:
    return {index: str(name) for index, name in enumerate(names)}


def cell_text(value: Any, form: str = "") -> str:
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return "–"
    if isinstance(value, float | np.floating):
        return format(value, form or (",.0f" if 1e4 <= abs(float(value)) < 1e9 else ".4g")).replace("-", "−")
    return format(value, form or ",") if isinstance(value, int | np.integer) else str(value)
