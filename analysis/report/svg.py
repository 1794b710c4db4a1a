"""Charts and slices as SVG for the report. Every run writes one, and a plotting library would double a short run."""

import base64
import io
import math
from html import escape

import numpy as np
from PIL import Image

from ..core.arrays import Array
from ..space.display import PLANE_AXES
from ..space.grid import Grid
from .charts import Chart, Limits, Series, round_step
from .colours import SHARED
from .layers import Layer, coloured, filled, shared_cells, striped

_INK, _MUTED, _ACCENT = "#1c222b", "#5d6877", "#2069c4"
_LETTER = 6.4  # the usual width of a letter, in pixels


def _colour(name: str) -> str:
    return _INK if name == "text" else name


def _text(x: float, y: float, words: str, anchor: str = "middle", fill: str = _MUTED, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{fill}" {more}>{escape(words)}</text>'


def _rectangle(a: tuple[float, float], b: tuple[float, float], fill: str, opacity: float = 1) -> str:
    place = (
        f'x="{min(a[0], b[0]):.1f}" y="{min(a[1], b[1]):.1f}" '
        f'width="{abs(a[0] - b[0]):.1f}" height="{abs(a[1] - b[1]):.1f}"'
    )
    return f'<rect {place} fill="{_colour(fill)}" opacity="{opacity:.2f}"/>'


def _marks(limits: Limits, given: dict[float, str] | None) -> dict[float, str]:
    if given is not None:
        return {at: name for at, name in given.items() if limits[0] <= at <= limits[1]}
    step = round_step(limits[1] - limits[0])
    return {n * step: f"{n * step:g}" for n in range(math.ceil(limits[0] / step), math.floor(limits[1] / step) + 1)}


class _Drawing:
    def __init__(self, chart: Chart, width: int) -> None:
        self.chart, self.width, turn = chart, width, -1 if chart.sideways else 1
        self.across, self.up = chart.limits[::turn]
        self.across_marks, self.up_marks = (
            _marks(chart.limits[0], chart.x_ticks),
            _marks(chart.limits[1], chart.y_marks),
        )[::turn]
        self.across_label, self.up_label = (chart.x_label, chart.y_label)[::turn]
        self.downward = chart.sideways or chart.cells is not None
        self.height = 60 + max(26 * len(self.up_marks), 90) if self.downward else 240
        self.left = 14 + _LETTER * max(map(len, self.up_marks.values()), default=0) + 16 * bool(self.up_label)
        self.right, self.top, self.bottom = width - 12, 14, self.height - 40

    def screen(self, across: float, up: float) -> tuple[float, float]:
        share = (up - self.up[0]) / (self.up[1] - self.up[0])
        x = self.left + (self.right - self.left) * (across - self.across[0]) / (self.across[1] - self.across[0])
        return x, self.top + (self.bottom - self.top) * (share if self.downward else 1 - share)

    def at(self, x: float, y: float) -> tuple[float, float]:
        return self.screen(y, x) if self.chart.sideways else self.screen(x, y)

    def path(self, x: Array, y: Array, colour: str, width: float, more: str = "") -> str:
        steps, drawn = [], False
        for a, b in zip(x.tolist(), y.tolist(), strict=True):
            if finite := math.isfinite(a + b):
                steps.append("{}{:.1f} {:.1f}".format("L" if drawn else "M", *self.at(a, b)))
            drawn = finite
        return f'<path d="{"".join(steps)}" fill="none" stroke="{_colour(colour)}" stroke-width="{width}" {more}/>'

    def series(self, series: Series) -> list[str]:
        x, y = series.outline()
        if series.kind == "bars":
            half = series.size / 2
            return [
                _rectangle(self.at(a - half, 0), self.at(a + half, b), series.colour, series.opacity)
                for a, b in zip(x, y, strict=True)
            ]
        more = f'opacity="{series.opacity}"' + ' stroke-dasharray="5 4"' * (series.kind == "dashes")
        if series.kind != "points":
            return [self.path(x, y, series.colour, series.size or 1.8, more)]
        gaps, error = np.full(len(x), np.nan), 0 if series.error is None else series.error
        xs, more = np.column_stack([x, x, gaps]).ravel(), more + ' stroke-linecap="round"'
        bars = self.path(xs, np.column_stack([y - error, y + error, gaps]).ravel(), series.colour, 1.5, more)
        return [bars] * (series.error is not None) + [
            self.path(xs, np.column_stack([y, y, gaps]).ravel(), series.colour, series.size or 6, more)
        ]

    def content(self) -> list[str]:
        chart, (x_limits, y_limits), parts = self.chart, self.chart.limits, []
        for band in chart.bands:
            corners = (
                (self.at(a, y_limits[0]), self.at(b, y_limits[1])) for a, b in zip(band.start, band.stop, strict=True)
            )
            parts += [_rectangle(*pair, band.colour, 0.28 if chart.series else 0.85) for pair in corners]
        for (row, column), value in np.ndenumerate(chart.cells.values) if chart.cells else ():
            assert chart.cells
            strength = 0 if np.isnan(value) else chart.cells.strength(value)
            parts.append(
                _rectangle(
                    self.at(column - 0.48, row - 0.47),
                    self.at(column + 0.48, row + 0.47),
                    _ACCENT,
                    0.07 + 0.93 * strength,
                )
            )
            if chart.cells.text and not np.isnan(value):
                marked = chart.cells.marked is not None and chart.cells.marked[row, column]
                words = chart.cells.text[row][column] + "*" * bool(marked)
                parts.append(
                    _text(*self.at(column, row), words, fill="#fff" if strength > 0.6 else _INK, more='dy="4"')
                )
        parts += [part for series in chart.drawn for part in self.series(series)]
        for number, level in enumerate(chart.levels):
            x, y = (
                (np.full(2, level.value), np.array(y_limits))
                if level.on_x
                else (np.array(x_limits), np.full(2, level.value))
            )
            parts.append(self.path(x, y, level.colour, 1, 'stroke-dasharray="4 3"'))
            across, up = self.at(x[1 - number % 2], y[1 - number % 2])
            ending = across > (self.left + self.right) / 2
            parts.append(
                _text(
                    across + (-3 if ending else 3),
                    min(max(up - 3, self.top + 10), self.bottom - 3),
                    level.name,
                    "end" if ending else "start",
                )
            )
        return parts

    def axes(self) -> list[str]:
        middle = (self.top + self.bottom) / 2
        return [
            f'<path d="M{self.left} {self.top}V{self.bottom}H{self.right}" fill="none" stroke="#ccd2db"/>',
            *(_text(self.screen(at, 0)[0], self.bottom + 15, name) for at, name in self.across_marks.items()),
            *(_text(self.left - 6, self.screen(0, at)[1] + 4, name, "end") for at, name in self.up_marks.items()),
            _text((self.left + self.right) / 2, self.height - 6, self.across_label),
            _text(12, middle, self.up_label, more=f'transform="rotate(-90 12 {middle})"'),
        ]


def chart_svg(chart: Chart, width: int) -> str:
    d = _Drawing(chart, width)
    frame = f"{d.left} {d.top} {d.right - d.left} {d.bottom - d.top}"
    window = 'x="{}" y="{}" width="{}" height="{}"'.format(*frame.split())
    inside = f'<svg {window} viewBox="{frame}">{"".join(d.content())}</svg>'  # An inner svg clips what it holds.
    return (
        f'<svg viewBox="0 0 {width} {d.height}" role="img" '
        f'aria-label="{escape(chart.title)}">{inside}{"".join(d.axes())}</svg>'
    )


def _image(pixels: Array, layer: Layer, axis: int, grid: Grid) -> str:
    Image.fromarray(np.ascontiguousarray(pixels[::-1])).save(png := io.BytesIO(), "PNG", compress_level=1)
    (left, right), (bottom, top) = (
        np.array(layer.volume.edges(along)) * grid.voxel_size[along] for along in PLANE_AXES[axis]
    )
    place = (
        f'x="{left:.2f}" y="{-top:.2f}" width="{right - left:.2f}" '
        f'height="{top - bottom:.2f}" preserveAspectRatio="none"'
    )
    crisp = 'class="crisp"' * (layer.kind != "anatomy")
    return f'<image {place} {crisp} href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'


def slice_svg(layers: list[Layer], k: int, grid: Grid, box: Array, axis: int, index: int | None) -> str:
    """One slice, or with no index a projection, with the left on the left. Its units are millimetres."""
    parts, masks = [], {}
    for layer in layers:
        if (plane := layer.plane(axis, index)) is None:
            continue
        if layer.kind == "mask":
            masks[layer.colour] = plane <= layer.count(k)
        parts.append(
            _image(
                filled(masks[layer.colour], layer.colour)
                if layer.kind == "mask"
                else coloured(plane, layer, layer.style),
                layer,
                axis,
                grid,
            )
        )
    if len(masks) > 1 and (shared := shared_cells(list(masks.values()))).any():
        parts.append(_image(striped(masks, shared), layers[-1], axis, grid))
    (left, right), (bottom, top) = (box[along] * grid.voxel_size[along] for along in PLANE_AXES[axis])
    doubt = "?" * (not grid.geometry.sides_certain)
    sides = ("P", "A") if axis == 0 else ("L" + doubt, "R" + doubt)
    parts += [
        _text(x, -(top + bottom) / 2, side, fill=SHARED) for x, side in zip((left - 8, right + 8), sides, strict=True)
    ]
    parts.append(_text(left - 12, -top - 4, "" if index is None else grid.slice_name(axis, index), "start", SHARED))
    width = right - left + 32
    return (
        f'<svg style="flex:{width:.0f}" viewBox="{left - 16:.1f} {-top - 16:.1f} '
        f'{width:.1f} {top - bottom + 20:.1f}">{"".join(parts)}</svg>'
    )
