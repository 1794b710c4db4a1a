"""Choosing some of an atlas's regions."""

from collections.abc import Callable, Collection, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from ..widgets.basics import button, column, label, row
from .base import Dialog


class RegionList(QWidget):
    """Regions to tick, with a filter."""

    def __init__(self, names: Sequence[str], chosen: Collection[str] = ()) -> None:
        super().__init__()
        self.filter = QLineEdit(placeholderText="Filter, such as Temporal", clearButtonEnabled=True)
        self.list = QListWidget()
        self.items = [QListWidgetItem(name, self.list) for name in names]
        for item in self.items:
            item.setCheckState(Qt.CheckState.Checked if item.text() in chosen else Qt.CheckState.Unchecked)
        self.filter.textChanged.connect(self._narrow)
        tick = button("Tick these", lambda: self._set(Qt.CheckState.Checked))
        untick = button("Untick", lambda: self._set(Qt.CheckState.Unchecked))
        column(row((self.filter, 1), tick, untick), (self.list, 1), into=self)

    def _narrow(self, text: str) -> None:
        for item in self.items:
            item.setHidden(text.casefold() not in item.text().casefold())

    def _set(self, state: Qt.CheckState) -> None:
        for item in self.items:
            if not item.isHidden():
                item.setCheckState(state)

    def chosen(self) -> tuple[str, ...]:
        """The ticked regions, whether or not the filter shows them."""
        return tuple(item.text() for item in self.items if item.checkState() == Qt.CheckState.Checked)


class RegionsDialog(Dialog):
    """Hands the ticked regions to `accept`."""

    def __init__(
        self,
        parent: QWidget,
        names: Sequence[str],
        chosen: Collection[str],
        accept: Callable[[tuple[str, ...]], object],
    ) -> None:
        super().__init__(parent, "Restrict to regions")
        self._accept, self.regions = accept, RegionList(names, chosen)
        text = "Only the ticked regions are analysed; with none ticked, all are. Choose them before seeing any result."
        self.lay_out(label(text, wrap=True), (self.regions, 1))
        self.resize(460, 560)

    def apply(self) -> bool:
        self._accept(self.regions.chosen())
        return True
