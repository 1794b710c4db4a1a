"""A value that announces its changes."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, Signal

Value = TypeVar("Value")


class Cell(QObject, Generic[Value]):
    changed = Signal()

    def __init__(self, value: Value) -> None:
        super().__init__()
        self.value = value

    def set(self, value: Value) -> None:
        if value != self.value:
            self.value = value
            self.changed.emit()


def on_change(cells: Iterable[Cell[Any]], receiver: Callable[[], object]) -> None:
    for cell in cells:
        cell.changed.connect(receiver)
