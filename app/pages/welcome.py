"""What the window shows before any data is open."""

import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QWidget

from ..state.preferences import Preferences
from ..state.recovery import abandoned
from ..widgets import theme
from ..widgets.basics import button, column, label, refill, row

_WAYS_IN = {
    "open": "Open data…\nRuns with events or labels, subjects' maps, or any image",
    "example": "Try the example\nA simulated whole-brain study, ready in seconds",
    "haxby": "Download an example\nOne subject of the Haxby study, 300 MB",
    "results": "Open saved results…\nA folder written by Save or by voxelsieve run",
}


class Welcome(QWidget):
    """The ways to start, and links to recent and recovered results."""

    command_chosen = Signal(str)
    path_chosen = Signal(object)

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        logo = QLabel(pixmap=QIcon(str(theme.RESOURCES / "icon.svg")).pixmap(56))
        self.buttons = {
            name: button(text, partial(self.command_chosen.emit, name), "card") for name, text in _WAYS_IN.items()
        }
        self.recent = column(spacing=2)
        centre = column(
            row(logo, label("Voxelsieve", "title"), None, spacing=14),
            label("Which voxels tell your conditions apart, where they are, and how far you can trust that.", "muted"),
            QWidget(),
            *self.buttons.values(),
            label("Or drop files or a folder anywhere on this window.", "muted"),
            self.recent,
            spacing=10,
        )
        column(None, row(None, centre, None), None, into=self)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        preferences.recent.changed.connect(self._list_recent)
        self._list_recent()

    def _list_recent(self) -> None:
        widgets: list[QWidget] = []
        recovered = abandoned()[:3]
        if recovered:
            widgets.append(label("Recovered after a crash", "heading"))
        for path in recovered:
            text = f"Unsaved results from {time.ctime(path.stat().st_mtime)}"
            widgets.append(button(text, partial(self.path_chosen.emit, path), "link"))
        recent = self._preferences.recent.value[:5]
        if recent:
            widgets.append(label("Recent", "heading"))
        for path in map(Path, recent):
            widgets.append(button(path.name, partial(self.path_chosen.emit, path), "link", str(path)))
        refill(self.recent, widgets)
