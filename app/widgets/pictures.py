"""A view as a PNG at print resolution, or as a vector PDF."""

import math
from collections.abc import Callable

from PySide6.QtCore import QBuffer, QMarginsF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtWidgets import QWidget

_DPI = 300
_MIN_PIXELS = 2400  # across: a page's width at that resolution


def _paint(widget: QWidget, device: QPaintDevice, scale: float) -> None:
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.setFont(widget.font())
        widget.paint(painter)  # type: ignore[attr-defined]


def picture(widget: QWidget, suffix: str) -> Callable[[], bytes]:
    """Paint a widget that has a `paint(painter)` method. The function returned gives the file, in any thread."""
    if suffix == ".pdf":
        document = QBuffer()
        writer = QPdfWriter(document)
        document.open(QBuffer.OpenModeFlag.WriteOnly)
        writer.setResolution(widget.logicalDpiX())
        inches = QSizeF(widget.size()) / widget.logicalDpiX()
        writer.setPageSize(QPageSize(inches, QPageSize.Unit.Inch, matchPolicy=QPageSize.SizeMatchPolicy.ExactMatch))
        writer.setPageMargins(QMarginsF())
        _paint(widget, writer, 1)
        pdf = bytes(document.data().data())
        return lambda: pdf
    scale = max(2, math.ceil(_MIN_PIXELS / widget.width()))
    image = QImage(widget.size() * scale, QImage.Format.Format_RGB32)
    _paint(widget, image, scale)

    def encode() -> bytes:
        image.setDotsPerMeterX(round(_DPI / 0.0254))
        image.setDotsPerMeterY(round(_DPI / 0.0254))
        png = QBuffer()
        image.save(png, "PNG")  # type: ignore[call-overload]
        return bytes(png.data().data())

    return encode
