"""Drawing slices, for the screen and for export alike."""

from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QImage, QLinearGradient, QPainter, QPen, QTransform

from ...analysis.core.arrays import Array
from ...analysis.report.colours import COLOUR_MAPS, SHARED, TWO_SIDED
from ...analysis.report.layers import STRIPES, Layer, Style, coloured, filled, lone_cells, shared_cells, striped
from ...analysis.space.display import PLANE_AXES, DisplayVolume, boundary_segments
from ...analysis.space.grid import Grid, Index
from .panes import Pane

BACKDROP, INK, FAINT = QColor("#000000"), QColor("#e8ebf0"), QColor("#98a2b0")
_CROSSHAIR = QColor(140, 215, 255, 150)
_BAR_WIDTH = 70
_SMALL_VOXEL = 7  # pixels; a lone voxel smaller than this gets a ring


@dataclass
class Scene:
    """All that is to be drawn."""

    grid: Grid
    layers: list[tuple[Layer, Style]]  # the visible ones, from the bottom up
    k: int
    note: str = ""

    @property
    def selected(self) -> list[tuple[Layer, int]]:
        """The layers that show a selection, each with k."""
        return [(layer, self.k) for layer, _ in self.layers if layer.selection]


def _cells_to_screen(pane: Pane, volume: DisplayVolume) -> QTransform:
    across, up = PLANE_AXES[pane.axis]
    cells = QTransform(volume.step[across], 0, 0, volume.step[up], volume.edges(across)[0], volume.edges(up)[0])
    return cells * pane.to_screen


def _draw_image(painter: QPainter, pixels: Array, transform: QTransform, smooth: bool = False) -> None:
    image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGBA8888_Premultiplied)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.setTransform(transform, combine=True)
    # Qt scales this format fastest. Converting also copies, and a PDF keeps the image after `pixels` has gone.
    painter.drawImage(0, 0, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))
    painter.restore()


def _draw_outline(painter: QPainter, labels: Array, transform: QTransform, colour: str, width: float) -> None:
    ends = boundary_segments(labels).reshape(-1, 2)
    if len(ends):
        painter.strokePath(transform.map(pg.arrayToQPath(ends[:, 0], ends[:, 1], "pairs")), QPen(QColor(colour), width))


def _draw_mask(painter: QPainter, flags: Array, transform: QTransform, layer: Layer, style: Style) -> None:
    if style.outline:
        _draw_outline(painter, flags, transform, layer.colour, 1.5 if layer.selection else 1)
    else:
        _draw_image(painter, filled(flags, layer.colour), transform)
    if layer.selection and abs(transform.m11()) < _SMALL_VOXEL:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(layer.colour), 1))
        for across, up in lone_cells(flags):
            painter.drawEllipse(transform.map(QPointF(across + 0.5, up + 0.5)), _SMALL_VOXEL, _SMALL_VOXEL)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _draw_overlaps(painter: QPainter, selections: dict[str, Array], transform: QTransform, dotted: bool) -> None:
    """A voxel that several selectors chose shows a stripe of each, and a white dot. A tiny one is all white."""
    shared = shared_cells(list(selections.values()))
    if dotted and abs(transform.m11()) < 4:
        _draw_image(painter, filled(shared, SHARED), transform)
    elif shared.any():
        _draw_image(painter, striped(selections, shared), QTransform.fromScale(1 / STRIPES, 1) * transform)
        if dotted:
            painter.setPen(QPen(QColor(SHARED), 0.42 * abs(transform.m11())))
            across, up = shared.nonzero()
            painter.drawPoints(transform.map(pg.functions.arrayToQPolygonF(across + 0.5, up + 0.5)))


def paint_pane(painter: QPainter, pane: Pane, scene: Scene) -> None:
    """Draw one slice or projection: every layer, then the sides' letters."""
    painter.save()
    painter.setClipRect(pane.frame)
    selections: dict[str, Array] = {}
    for layer, style in scene.layers:
        plane, transform = layer.plane(pane.axis, pane.index), _cells_to_screen(pane, layer.volume)
        painter.setOpacity(style.opacity)
        if plane is None or (layer.kind == "atlas" and pane.index is None):
            continue
        if layer.kind == "atlas":
            _draw_outline(painter, plane, transform, layer.colour, 1)
        elif layer.kind == "mask":
            flags = plane <= layer.count(scene.k)
            if flags.any():
                _draw_mask(painter, flags, transform, layer, style)
                if layer.selection and not style.outline:
                    selections[layer.colour], selection_transform = flags, transform
        else:
            fine = float(min(scene.grid.voxel_size * layer.volume.step)) < 1.6
            _draw_image(painter, coloured(plane, layer, style), transform, smooth=layer.kind == "anatomy" and fine)
    if len(selections) > 1:
        # Marks that meet in a projection need not be the same voxel, so they get no dot.
        _draw_overlaps(painter, selections, selection_transform, dotted=pane.index is not None)
    painter.setOpacity(1)
    _paint_letters(painter, pane, scene)
    painter.restore()


def _paint_letters(painter: QPainter, pane: Pane, scene: Scene) -> None:
    frame, grid = pane.frame.adjusted(4, 2, -4, -2), scene.grid
    doubt = "?" if "L" in pane.sides and not grid.geometry.sides_certain else ""
    painter.setPen(INK if "L" in pane.sides else FAINT)
    painter.drawText(frame, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft, pane.sides[0] + doubt)
    painter.drawText(frame, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, pane.sides[1] + doubt)
    if pane.index is not None:
        painter.setPen(FAINT)
        painter.drawText(
            frame, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft, grid.slice_name(pane.axis, pane.index)
        )


def paint_crosshair(painter: QPainter, pane: Pane, cursor: Index) -> None:
    """Draw the cursor, if it lies in this pane."""
    if pane.index not in (None, cursor[pane.axis]):
        return
    centre, frame = pane.point(cursor), pane.frame.adjusted(18, 18, -18, -6)
    gap_x, gap_y = abs(pane.to_screen.m11()) / 2 + 4, abs(pane.to_screen.m22()) / 2 + 4
    x, y = centre.x(), centre.y()
    painter.save()
    painter.setClipRect(frame)
    painter.setPen(QPen(_CROSSHAIR, 1))
    painter.drawLine(QPointF(min(frame.left(), x - gap_x), y), QPointF(x - gap_x, y))
    painter.drawLine(QPointF(x + gap_x, y), QPointF(max(frame.right(), x + gap_x), y))
    painter.drawLine(QPointF(x, min(frame.top(), y - gap_y)), QPointF(x, y - gap_y))
    painter.drawLine(QPointF(x, y + gap_y), QPointF(x, max(frame.bottom(), y + gap_y)))
    painter.restore()


@dataclass
class Key:
    """One entry of the legend: a square of one colour, or a colour bar, with text on both sides."""

    before: str
    colours: tuple[str, ...]
    after: str
    place: QPointF | None = None

    def width(self, metrics: QFontMetrics) -> float:
        """In pixels, with the gap to the next key."""
        mark = _BAR_WIDTH if len(self.colours) > 1 else 10 * len(self.colours)
        return metrics.horizontalAdvance(self.before + self.after) + mark + 24


def _colour_bar(layer: Layer, style: Style) -> Key:
    low, after = style.low, f"{style.high:.3g}"
    if style.colour_map == TWO_SIDED:
        low = -style.high
        if style.low > 0:
            after += f" (hidden within ±{style.low:.3g})"
    before = f"{low:.3g}".replace("-", "−")
    return Key(f"{layer.name}  {before} ", COLOUR_MAPS[style.colour_map], after)


def legend_keys(scene: Scene, projected: bool) -> list[Key]:
    """A key for each visible mask and map, and then the scene's note."""
    keys = []
    for layer, style in scene.layers:
        if layer.kind == "mask" and layer.selection:
            keys.append(Key("", (layer.colour,), f"{layer.name} {layer.count(scene.k):,}"))
        elif layer.kind == "mask":
            keys.append(Key("", (layer.colour,), layer.name))
        elif layer.kind == "map":
            keys.append(_colour_bar(layer, style))
    filled_selections = [layer for layer, style in scene.layers if layer.selection and not style.outline]
    if len(filled_selections) > 1 and not projected:
        keys.append(Key("", (SHARED,), "shared"))
    if scene.note:
        keys.append(Key("", (), scene.note))
    return keys


def lay_out_legend(keys: list[Key], metrics: QFontMetrics, width: float) -> float:
    """Give each key its place, wrapping as needed, and return the legend's height."""
    x, y = 8.0, 0.0
    for key in keys:
        if x > 8 and x + key.width(metrics) > width + 16:
            x, y = 8.0, y + metrics.height() + 2
        key.place = QPointF(x, y)
        x += key.width(metrics)
    return y + metrics.height() + 6 if keys else 0


def paint_legend(painter: QPainter, keys: list[Key], metrics: QFontMetrics, top: float) -> None:
    """Draw keys that `lay_out_legend` has placed."""
    for key in keys:
        assert key.place is not None
        x, y = key.place.x(), top + key.place.y()
        painter.setPen(INK if key.colours else FAINT)
        painter.drawText(QPointF(x, y + metrics.ascent()), key.before)
        x += metrics.horizontalAdvance(key.before)
        if key.colours:
            mark = QRectF(x, y + metrics.height() / 2 - 5, _BAR_WIDTH if len(key.colours) > 1 else 10, 10)
            gradient = QLinearGradient(mark.topLeft(), mark.topRight())
            for index, colour in enumerate(key.colours):
                gradient.setColorAt(index / max(len(key.colours) - 1, 1), QColor(colour))
            painter.fillRect(mark, gradient)
            x = mark.right() + 5
        painter.drawText(QPointF(x, y + metrics.ascent()), key.after)
