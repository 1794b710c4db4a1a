"""A value that announces its changes."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, Signal

Value = TypeVar("Value")


class Cell(QObject, Generic[Value]):
    """Read `value`, write with `set`, and connect to `changed`."""

    changed = Signal()

    def __init__(self, value: Value) -> None:
        super().__init__()
        self.value = value

    def set(self, value: Value) -> None:
        """Store a value, and emit `changed` if it differs."""
        if value != self.value:
            self.value = value
            self.changed.emit()


def on_change(cells: Iterable[Cell[Any]], receiver: Callable[[], object]) -> None:
    """Call `receiver` whenever one of the cells changes."""
    for cell in cells:
        cell.changed.connect(receiver)
