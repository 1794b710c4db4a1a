"""The main window. It appears at once, and is furnished when the heavy libraries have loaded behind it."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QEventLoop, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from .jobs import Jobs
from .pages.welcome import Welcome
from .state.preferences import Preferences
from .widgets import theme
from .widgets.basics import Banner, column
from .widgets.job_status import JobStatus

if TYPE_CHECKING:
    from .workbench import Workbench


class Window(QMainWindow):
    def __init__(self, remember: bool = True) -> None:
        super().__init__()
        self.preferences = Preferences(remember)
        theme.apply(self.preferences.theme.value)
        self.setWindowTitle("Voxelsieve")
        self.setWindowIcon(QIcon(str(theme.RESOURCES / "icon.svg")))
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(self.size().scaled(1600, 1000, theme.STRETCH)))
        self.restoreGeometry(self.preferences.bytes("geometry"))
        self.jobs = Jobs(self)
        self.bench: Workbench | None = None
        self._requests: list[Callable[[Workbench], object]] = []

        self.problem = Banner("error")
        self.welcome = Welcome(self.preferences)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.welcome)
        self.setCentralWidget(column(self.problem, self.pages, spacing=0, into=QWidget()))
        self.statusBar().addWidget(JobStatus(self.jobs), 1)

        self.jobs.failed.connect(self.problem.say)
        self.welcome.command_chosen.connect(lambda name: self.when_ready(lambda bench: bench.commands[name].trigger()))
        self.welcome.path_chosen.connect(lambda path: self.when_ready(lambda bench: bench.opening.open_paths([path])))
        self.jobs.start(
            "start",
            lambda: importlib.import_module("..controllers.slow_imports", __name__),
            self._furnish,
            title="Starting",
        )

    def _furnish(self, _: object) -> None:
        from .workbench import Workbench

        self.bench = Workbench(self)
        while self._requests:
            self._requests.pop(0)(self.bench)

    def when_ready(self, request: Callable[["Workbench"], object]) -> None:
        if self.bench:
            request(self.bench)
        else:
            self._requests.append(request)

    def wait_until_idle(self) -> None:
        """Run the event loop until no job has run for a moment. For screenshots and tests."""
        loop, timer, calm = QEventLoop(), QTimer(interval=5), [0]

        def look() -> None:
            calm[0] = calm[0] + 1 if self.jobs.idle else 0
            if calm[0] > 4:
                loop.quit()

        timer.timeout.connect(look)
        timer.start()
        loop.exec()
        timer.stop()

    def event(self, event: QEvent) -> bool:
        # Passing through Python keeps its lock for a whole repaint. Otherwise each cell of a table would ask a
        # busy job for the lock again, and wait.
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        self.when_ready(lambda bench: bench.opening.open_paths(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.bench and not self.bench.may_close():
            event.ignore()
            return
        self.preferences.keep("geometry", self.saveGeometry())
        self.hide()
        self.jobs.shut_down()
        if self.bench:
            self.bench.projects.recovery.discard()
