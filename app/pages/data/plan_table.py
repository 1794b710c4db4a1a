"""The plan's table, with two lines to a cell: what was matched, and how."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QHelpEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QToolTip

from ....analysis.report.plan_listing import PlanColumn, plan_listing
from ...widgets import theme
from ...widgets.basics import tip
from ...widgets.table import AnyIndex, TableView

_MARGIN = 5
_GAP = 14  # between a column's text and the next's
_MIN_SQUEEZED_WIDTH = 130


class _TwoLines(QStyledItemDelegate):
    def __init__(self, table: TableView) -> None:
        super().__init__(table)
        self.columns: list[PlanColumn] = []

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyIndex) -> None:
        column, row = self.columns[index.column()], index.row()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, theme.colour("accent", 0.3))
        metrics, box = option.fontMetrics, option.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, 0)
        painter.setPen(theme.colour("text" if column.whole[row] else "muted"))
        painter.drawText(box, 0, metrics.elidedText(column.short[row], Qt.TextElideMode.ElideMiddle, box.width()))
        box.setTop(box.top() + metrics.height())
        painter.setPen(theme.colour("muted"))
        painter.drawText(box, 0, metrics.elidedText(column.how[row], Qt.TextElideMode.ElideRight, box.width()))

    def helpEvent(
        self, event: QHelpEvent, view: QAbstractItemView, option: QStyleOptionViewItem, index: AnyIndex
    ) -> bool:
        if not index.isValid():
            return False
        column = self.columns[index.column()]
        QToolTip.showText(event.globalPos(), tip(column.whole[index.row()]) + tip(column.how[index.row()]), view)
        return True


class PlanTable(TableView):
    """Squeezes its widest columns to fit. A cell's tooltip has its whole text."""

    def __init__(self) -> None:
        super().__init__()
        self._cells = _TwoLines(self)
        self._widths: list[int] = []
        self.setItemDelegate(self._cells)
        self.rows.editable = ("Subject", "Run")

    def show_columns(self, columns: list[PlanColumn]) -> None:
        """Replace the plan."""
        self._cells.columns = columns
        self.show_listing(plan_listing(columns))
        metrics = self.fontMetrics()
        n_lines = 2 if any(any(column.how) for column in columns) else 1
        self.verticalHeader().setDefaultSectionSize(n_lines * metrics.height() + 2 * _MARGIN)
        self._widths = []
        for column in columns:
            texts = (column.name.capitalize(), max(column.short, key=len), max(column.how, key=len))
            self._widths.append(max(map(metrics.horizontalAdvance, texts)) + 2 * _MARGIN + _GAP)
        self._fit()

    def _fit(self) -> None:
        limit = self.viewport().width()
        while (
            limit > _MIN_SQUEEZED_WIDTH and sum(min(width, limit) for width in self._widths) > self.viewport().width()
        ):
            limit -= 4
        for number, width in enumerate(self._widths):
            self.setColumnWidth(number, min(width, limit))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()
