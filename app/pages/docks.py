"""Where the panels sit. The arrangement is remembered, and can be reset."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from ..state.preferences import Preferences
from ..widgets.basics import having, row

_AREAS = {
    "Data": Qt.DockWidgetArea.LeftDockWidgetArea,
    "Methods": Qt.DockWidgetArea.LeftDockWidgetArea,
    "Voxels and layers": Qt.DockWidgetArea.RightDockWidgetArea,
    "Panels": Qt.DockWidgetArea.BottomDockWidgetArea,
}


class Docks(dict[str, QDockWidget]):
    def __init__(self, window: QMainWindow, preferences: Preferences, contents: dict[str, QWidget]) -> None:
        self._window, self._preferences = window, preferences
        self._arranged = False
        self._put_away: set[str] = set()
        window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        for name, content in contents.items():
            dock = self[name] = having(QDockWidget(name, window), objectName=name)
            dock.setWidget(content)
            if isinstance(content, QTabWidget):
                # Its tabs name it already, so a thin strip to drag it by is enough.
                dock.setTitleBarWidget(row(margin=3, into=QWidget(cursor=QCursor(Qt.CursorShape.OpenHandCursor))))
            window.addDockWidget(_AREAS[name], dock)
            dock.hide()

    def appear(self) -> None:
        """Show the docks, which stay hidden behind the welcome screen until there is data."""
        if not self._arranged:
            self.reset()
            self._window.restoreState(self._preferences.bytes("docks"))
            self._arranged = True

    def put_away(self, names: set[str]) -> None:
        """Hide the docks that the open data has no use for, and bring back those that were hidden so."""
        for name in self._put_away - names:
            self[name].show()
        self._put_away = {name for name in names if name in self._put_away or not self[name].isHidden()}
        for name in self._put_away:
            self[name].hide()

    def remember(self) -> None:
        if self._arranged:
            self.put_away(set())
            self._preferences.keep("docks", self._window.saveState())

    def reset(self) -> None:
        window = self._window
        for name, dock in self.items():
            dock.setFloating(False)
            window.addDockWidget(_AREAS[name], dock)
            dock.show()
        data, methods, side, panels = (self[name] for name in _AREAS)
        width, height = window.width(), window.height()
        window.resizeDocks([data, side], [max(265, width // 7), max(330, width // 4)], Qt.Orientation.Horizontal)
        window.resizeDocks([data, methods], [height // 3, height * 2 // 3], Qt.Orientation.Vertical)
        window.resizeDocks([panels], [max(300, height * 36 // 100)], Qt.Orientation.Vertical)
