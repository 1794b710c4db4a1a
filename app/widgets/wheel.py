"""The mouse wheel changes a control only while that has the focus. Otherwise it scrolls the panel."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QAbstractSlider, QAbstractSpinBox, QComboBox, QProxyStyle, QScrollBar, QTabBar

_CONTROLS = (QComboBox, QAbstractSpinBox, QAbstractSlider, QTabBar)


class WheelGuardStyle(QProxyStyle):
    """Fusion, with a guard on every control.

    Qt shows each new widget to the style. A filter on the application would instead call Python for every event.
    """

    def __init__(self) -> None:
        super().__init__("Fusion")

    def polish(self, target):  # type: ignore[no-untyped-def]
        if isinstance(target, _CONTROLS) and not isinstance(target, QScrollBar):
            if target.focusPolicy() == Qt.FocusPolicy.WheelFocus:
                target.setFocusPolicy(Qt.FocusPolicy.StrongFocus)  # or the wheel itself would give it the focus
            target.installEventFilter(self)
        return super().polish(target)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and isinstance(watched, _CONTROLS) and not watched.hasFocus():
            event.ignore()  # Qt then offers it to the parent.
            return True
        return False
