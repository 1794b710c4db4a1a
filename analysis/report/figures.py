"""Charts and brain slices as matplotlib figures. Import it only to draw: matplotlib takes a third of a second to load.

Sizes are in pixels of the page. Layouts are worked out here, because matplotlib's own would draw everything twice.
"""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .charts import Cells, Chart, Limits, Series
from .slices import SlicePicture

_INK, _MUTED, _HEAT = "#1c222b", "#5d6877", "#2069c4"
_DPI = 72  # so that a point is a pixel
_FONT_SIZE = 12
_LETTER_WIDTH = 0.56 * _FONT_SIZE
_SPACE = "\N{NO-BREAK SPACE}"  # pads a label; a browser would drop a plain one
_SLICE_GAP = 46  # between slices, for their labels
_MAX_SLICE_HEIGHT = 300
_STYLE: dict[Any, Any] = {
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": _FONT_SIZE,
    "text.color": _INK,
    "text.parse_math": False,  # A label such as $x$ is the user's text.
    "axes.edgecolor": _MUTED,
    "axes.labelcolor": _INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1.0,  # A fixed place spares measuring the axes.
    "xtick.color": _MUTED,
    "xtick.labelcolor": _INK,
    "ytick.color": _MUTED,
    "ytick.labelcolor": _INK,
    "lines.solid_capstyle": "butt",
    "image.composite_image": False,
    "svg.fonttype": "none",  # Text stays text, which can be searched and edited.
    "svg.hashsalt": "voxelsieve",  # The same results give the same file.
}
_lock = threading.Lock()


@contextmanager
def _style() -> Iterator[None]:
    """Our style in place of the user's. matplotlib's settings and fonts are global, so one thread draws at a time."""
    defaults = matplotlib.rcParamsDefault
    with _lock:
        changed = [key for key in defaults if key != "backend" and matplotlib.rcParams[key] != defaults[key]]
        with matplotlib.rc_context({key: defaults[key] for key in changed} | _STYLE):
            yield


class _PageRenderer(RendererSVG):
    """The browser sets the text. Measuring it here would be slow, and would warn of letters that our font lacks."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> tuple[float, float, float]:
        return _text_width([s]), 0.93 * _FONT_SIZE, 0.21 * _FONT_SIZE


def _svg(figure: Figure) -> str:
    """The figure as an element for a web page."""
    text = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    renderer = _PageRenderer(figure.bbox.width, figure.bbox.height, text, metadata=no_metadata)
    figure.draw(renderer)
    renderer.finalize()
    document = text.getvalue()
    return document[document.index("<svg") :]


def _colour(name: str) -> str:
    if name == "text":
        return _INK
    return name


def _on_page(chart: Chart, x: Any, y: Any) -> tuple[Any, Any]:
    """What belongs to a chart's x and y, as what runs across the page and what runs up or down it."""
    if chart.sideways:
        return y, x
    return x, y


def _add_boxes(ax: Axes, chart: Chart, x_edges: tuple[Any, Any], y_edges: tuple[Any, Any], **style: Any) -> None:
    """Many rectangles as one artist. `Axes.bar` would make an artist of each, which is slow."""
    x0, x1, y0, y1 = np.broadcast_arrays(*x_edges, *y_edges)
    across, up = _on_page(chart, np.column_stack([x0, x1, x1, x0]), np.column_stack([y0, y0, y1, y1]))
    corners: Any = np.stack([across, up], axis=-1)
    ax.add_collection(PolyCollection(corners, linewidths=0, **style), autolim=False)


def _add_series(ax: Axes, chart: Chart, series: Series) -> None:
    x, y = series.outline()
    style: dict[str, Any] = {"color": _colour(series.colour), "alpha": series.opacity}
    if series.kind == "bars":
        _add_boxes(ax, chart, (x - series.size / 2, x + series.size / 2), (0, y), **style)
    elif series.kind == "points":
        if series.error is not None:
            gaps = np.full(len(x), np.nan)
            bar_x = np.column_stack([x, x, gaps]).ravel()
            bar_y = np.column_stack([y - series.error, y + series.error, gaps]).ravel()
            ax.plot(*_on_page(chart, bar_x, bar_y), linewidth=1.5, **style)
        ax.plot(*_on_page(chart, x, y), "o", markersize=series.size or 6, markeredgewidth=0, **style)
    elif series.kind == "dashes":
        ax.plot(*_on_page(chart, x, y), "--", linewidth=series.size or 1.8, **style)
    else:
        ax.plot(*_on_page(chart, x, y), linewidth=series.size or 1.8, **style)


def _add_cells(ax: Axes, chart: Chart, cells: Cells) -> None:
    rows, columns = np.indices(cells.values.shape).reshape(2, -1)
    colours = []
    for row, column in zip(rows, columns, strict=True):
        value = cells.values[row, column]
        if np.isnan(value):
            colours.append((_MUTED, 0.15))
            continue
        strength = cells.strength(value)
        colours.append((_HEAT, 0.07 + 0.93 * strength))
        if cells.text:
            text = cells.text[row][column]
            if cells.marked is not None and cells.marked[row, column]:
                text += "*"
            ax.text(column, row, text, ha="center", va="center_baseline", color="white" if strength > 0.6 else _INK)
    _add_boxes(ax, chart, (columns - 0.48, columns + 0.48), (rows - 0.47, rows + 0.47), facecolors=colours)


def _add_levels(ax: Axes, chart: Chart) -> None:
    """Dashed lines. Their names alternate between the two ends, so that close ones stay apart."""
    for number, level in enumerate(chart.levels):
        style: dict[str, Any] = {"color": _colour(level.colour), "linewidth": 1, "linestyle": (0, (4, 3))}
        place: dict[str, Any]
        at_far_end = number % 2 == 0
        if level.on_x != chart.sideways:
            ax.plot([level.value] * 2, ax.get_ylim(), **style)
            left, right = ax.get_xlim()
            share = (level.value - left) / (right - left)
            has_line_to_right = any(other.value > level.value for other in chart.levels)
            ha = "right" if share > 0.5 or (has_line_to_right and share > 0.2) else "left"
            height, va = (0.99, "top") if at_far_end else (0.01, "bottom")
            place = {"x": level.value, "y": height, "transform": ax.get_xaxis_transform()}
        else:
            ax.plot(ax.get_xlim(), [level.value] * 2, **style)
            across, ha = (1, "right") if at_far_end else (0, "left")
            va = "bottom"
            place = {"x": across, "y": level.value, "transform": ax.get_yaxis_transform()}
        if level.name:
            name = f"{_SPACE}{level.name}{_SPACE}"
            ax.text(s=name, ha=ha, va=va, fontsize=_FONT_SIZE - 1, **place)


def _ticks(limits: Limits, names: dict[float, str] | None, max_intervals: int) -> tuple[list[float], list[str]]:
    """The places and labels of an axis's ticks: the named ones, or else round numbers."""
    low, high = sorted(limits)
    if names is None:
        round_numbers = MaxNLocator(max_intervals, steps=[1, 2, 5, 10]).tick_values(low, high)
        names = {place: f"{place:.10g}".replace("-", "−") for place in round_numbers}
    slack = 1e-9 * (high - low)
    places = [place for place in names if low - slack <= place <= high + slack]
    return places, [names[place] for place in places]


def _text_width(labels: list[str]) -> float:
    """Roughly the width of the longest label."""
    return _LETTER_WIDTH * max(map(len, labels), default=0)


def _draw_chart(figure: Figure, chart: Chart, width: int) -> None:
    """Fill the figure's axes with a chart, `width` pixels wide. Its title and legend are left to the caption."""
    across_limits, up_limits = _on_page(chart, *chart.limits)
    across_names, up_names = _on_page(chart, chart.x_ticks, chart.y_marks)
    across_label, up_label = _on_page(chart, chart.x_label, chart.y_label)
    plot_height = 190
    if chart.sideways or chart.cells:
        plot_height = max(26 * len(up_names or ()), 110)
        up_limits = up_limits[::-1]  # Rows are read from the top.
    up_places, up_labels = _ticks(up_limits, up_names, 7)
    across_places, across_labels = _ticks(across_limits, across_names, min(width // 50, 8))

    top, bottom, left, right = 12, 42, 14 + _text_width(up_labels), 14
    if up_label:
        left += 22
    width = max(width, round(left / 0.7))  # Long names widen the figure, which the page then scales down.
    plot_width = width - left - right
    slant: dict[str, Any] = {"rotation": 0, "ha": "center"}
    if across_names and _text_width(across_labels) * len(across_labels) > plot_width:
        slant = {"rotation": 45, "ha": "right"}
        bottom += round(0.7 * _text_width(across_labels))
    height = top + plot_height + bottom

    figure.set_size_inches(width / _DPI, height / _DPI)
    (ax,) = figure.axes
    ax.set_position((left / width, bottom / height, plot_width / width, plot_height / height))
    ax.spines[["left", "bottom"]].set_visible(chart.cells is None)
    ax.set_xticks(across_places, across_labels, rotation_mode="anchor", **slant)
    ax.set_yticks(up_places, up_labels)
    ax.set_xlim(across_limits)
    ax.set_ylim(up_limits)
    ax.set_xlabel(across_label)
    ax.set_ylabel(up_label)
    ax.xaxis.set_label_coords(0.5, (17 - bottom) / plot_height)
    ax.yaxis.set_label_coords((18 - left) / plot_width, 0.5)

    for band in chart.bands:
        opacity = 0.28 if chart.series else 0.85
        _add_boxes(ax, chart, (band.start, band.stop), chart.limits[1], color=band.colour, alpha=opacity)
    if chart.picture is not None:
        extent = (*across_limits, *up_limits)
        ax.imshow(chart.picture, cmap="gray", vmin=0, vmax=255, aspect="auto", extent=extent, interpolation="none")
    if chart.cells:
        _add_cells(ax, chart, chart.cells)
    for series in chart.drawn:
        _add_series(ax, chart, series)
    _add_levels(ax, chart)


def _add_slice(ax: Axes, picture: SlicePicture, x: float) -> None:
    """Draw a slice with its left edge at `x` and its middle at a height of 0, in millimetres."""
    left, _, bottom, top = picture.extent
    shift = np.repeat([x - left, -(bottom + top) / 2], 2)
    for image in picture.images:
        # With no interpolation, the SVG holds the voxels themselves and draws them with sharp edges.
        ax.imshow(image.pixels, origin="lower", extent=tuple(image.extent + shift), interpolation="none", aspect="auto")
    width, height = picture.size
    ax.text(x, 0, f"{picture.sides[0]}{_SPACE}", ha="right", va="center", color="white")
    ax.text(x + width, 0, f"{_SPACE}{picture.sides[1]}", ha="left", va="center", color="white")
    ax.text(x, height / 2, picture.title, va="bottom", color="white")


def slices_figure(pictures: list[SlicePicture], width: int) -> Figure:
    """A row of slices at one scale, on black, `width` pixels wide. They share one `Axes`, as each is slow to make."""
    total_width = sum(picture.size[0] for picture in pictures)
    max_height = max(picture.size[1] for picture in pictures)
    pixels_per_mm = min((width - _SLICE_GAP * len(pictures)) / total_width, _MAX_SLICE_HEIGHT / max_height)
    gap = _SLICE_GAP / pixels_per_mm
    half_width, half_height = width / pixels_per_mm / 2, (max_height + gap) / 2

    figure = Figure((width / _DPI, 2 * half_height * pixels_per_mm / _DPI), _DPI, facecolor="black")
    ax = figure.add_axes((0, 0, 1, 1), xlim=(-half_width, half_width), ylim=(-half_height, half_height))
    ax.set_axis_off()
    x = -(total_width + gap * (len(pictures) - 1)) / 2
    for picture in pictures:
        _add_slice(ax, picture, x)
        x += picture.size[0] + gap
    return figure


@cache
def _chart_figure() -> Figure:
    """One figure serves all the charts, because making axes and their ticks takes as long as drawing them."""
    figure = Figure(dpi=_DPI, frameon=False)
    figure.add_axes((0, 0, 1, 1), autoscale_on=False, facecolor="none")
    return figure


def chart_svg(chart: Chart, width: int) -> str:
    """A chart as an SVG element, `width` pixels wide."""
    with _style():
        figure = _chart_figure()
        (ax,) = figure.axes
        for artist in [*ax.lines, *ax.collections, *ax.texts, *ax.images]:
            artist.remove()
        _draw_chart(figure, chart, width)
        return _svg(figure)


def slices_svg(pictures: list[SlicePicture], width: int) -> str:
    """`slices_figure` as an SVG element."""
    with _style():
        return _svg(slices_figure(pictures, width))
