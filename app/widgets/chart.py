"""A view of a `Chart`: its title and legend above pyqtgraph's axes."""

import html
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QTextDocument
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from ...analysis.report.charts import Chart
from . import theme
from .basics import column
from .chart_marks import Marks

_LONGEST_TICK = 230  # pixels


def _widest_number(chart: Chart) -> str:
    """Text as wide as any tick of the upright axis. pyqtgraph leaves out ticks that do not fit."""
    low, high = chart.limits[0 if chart.sideways else 1]
    size = max(abs(low), abs(high))
    return "−0.0" if high - low > 0.7 and size < 10 else "−000" if high - low > 7 and size < 1e3 else "−0.00000"


class ChartView(QWidget):
    target_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.chart = Chart("")
        self.heading = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.plot = pg.PlotWidget(enableMenu=False)
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.plot.hideButtons()
        self.plot.disableAutoRange()
        self.marks = Marks()
        self.plot.addItem(self.marks, ignoreBounds=True)
        self.plot.scene().sigMouseClicked.connect(self._clicked)
        self._font = QFont(self.font())
        self._font.setPointSizeF(0.9 * self.font().pointSizeF())
        self._dressed: object = None
        column(self.heading, (self.plot, 1), spacing=0, into=self)

    def show_chart(self, chart: Chart) -> None:
        self.chart = self.marks.chart = chart
        # Axes are slow to lay out, and seldom change from one voxel to the next.
        dress = (
            chart.title,
            chart.legend(),
            chart.x_label,
            chart.y_label,
            chart.x_ticks,
            chart.y_marks,
            chart.sideways,
        )
        if (dress, _widest_number(chart), theme.current) != self._dressed:
            self._dressed = (dress, _widest_number(chart), dict(theme.current))
            self._dress(chart)
        self._fit()
        self.marks.update()

    def _fit(self) -> None:
        x_limits, y_limits = self.chart.limits
        across, up = (y_limits, x_limits) if self.chart.sideways else (x_limits, y_limits)
        self.plot.setRange(xRange=across, yRange=up, padding=0)
        self.plot.scene().prepareForPaint()  # Left until painting, this would ask for a second paint.

    def _dress(self, chart: Chart) -> None:
        keys = "".join(
            f' &nbsp;&nbsp;<span style="color:{theme.colour(colour).name()}">■</span>&nbsp;'
            + html.escape(name).replace(" ", "&nbsp;")
            for name, colour in chart.legend().items()
        )
        self.heading.setText(f"<b>{html.escape(chart.title)}</b>{keys}")
        self.plot.setBackground(theme.colour("surface"))
        self.plot.invertY(chart.sideways or chart.cells is not None)
        self.plot.setMouseEnabled(x=bool(chart.bands), y=False)
        sides = ("left", "bottom") if chart.sideways else ("bottom", "left")
        for side, text, ticks in zip(
            sides, (chart.x_label, chart.y_label), (chart.x_ticks, chart.y_marks), strict=True
        ):
            self._dress_axis(side, text, ticks)
        # A long chart scrolls, which would leave its scale out of sight.
        self.plot.showAxis("top", long := chart.sideways and len(chart.x_ticks or ()) > 9)
        if long:
            self._dress_axis("top", "", None)
        rows = chart.x_ticks if chart.sideways else chart.y_marks if chart.cells else None
        bars = len({series.name for series in chart.series if series.kind == "bars"} - {""})
        self.plot.setMinimumHeight(50 + len(rows or ()) * max(QFontMetrics(self._font).height() + 1, 7 * bars))

    def _dress_axis(self, side: str, text: str, ticks: dict[float, str] | None) -> None:
        axis, metrics = self.plot.getAxis(side), QFontMetrics(self._font)
        axis.enableAutoSIPrefix(False)
        axis.setPen(theme.colour("border"))
        axis.setTextPen(theme.colour("muted"))
        axis.setStyle(tickFont=self._font, tickLength=4, maxTickLevel=0, hideOverlappingLabels=False)
        axis.setLabel(html.escape(text) or None, color=theme.current["muted"])
        axis.label.setFont(self._font)
        axis.showLabel(bool(text))
        names = {
            at: metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, _LONGEST_TICK)
            for at, name in (ticks or {}).items()
        }
        axis.setTicks(None if ticks is None else [list(names.items())])
        if side == "left":
            widest = max(
                map(metrics.horizontalAdvance, names.values() if ticks is not None else [_widest_number(self.chart)]),
                default=0,
            )
            axis.setWidth(widest + 12 + (metrics.height() if text else 0))

    def paint(self, painter: QPainter) -> None:
        """Draw for export: on white, whatever the theme."""
        with theme.for_print():
            self.show_chart(self.chart)
            painter.fillRect(self.rect(), theme.colour("surface"))
            heading = QTextDocument()
            heading.setDefaultFont(self.font())
            heading.setDocumentMargin(0)
            heading.setHtml(f'<span style="color:{theme.current["text"]}">{self.heading.text()}</span>')
            heading.setTextWidth(self.width())
            heading.drawContents(painter)
            self.plot.scene().prepareForPaint()
            self.plot.scene().render(painter, QRectF(self.plot.geometry()), QRectF(self.plot.rect()))
        self.show_chart(self.chart)

    def _clicked(self, event: Any) -> None:
        if event.double():
            self._fit()
        elif (
            event.button() == Qt.MouseButton.LeftButton
            and (target := self.marks.target_at(event.scenePos())) is not None
        ):
            self.target_chosen.emit(target)
