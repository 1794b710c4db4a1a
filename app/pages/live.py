"""The base of every panel whose content has to be worked out."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ...analysis.report.view import Empty, View
from ..jobs import Jobs
from ..state.cell import Cell, on_change
from ..state.session import Session


class LivePanel(QWidget):
    """When something that it follows changes, it works out its content in the background, if it is on screen."""

    def __init__(self, name: str, session: Session, jobs: Jobs, follows: Iterable[Cell[Any]]) -> None:
        super().__init__()
        self.name, self.session, self.jobs = name, session, jobs
        self._outdated = True
        on_change([session.dataset, session.results, session.choices, *follows], self.refresh)

    def recipe(self) -> Callable[[View], Any]:
        """The function that makes the content. It runs in another thread, so it must not touch widgets."""
        raise NotImplementedError

    def show_content(self, content: Any, view: View) -> None:
        """Show what the recipe made from `view`."""
        raise NotImplementedError

    def show_message(self, text: str, view: View) -> None:
        """Show why there is no content."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Work out the content again: now, or when the panel next shows."""
        self._outdated = not self.isVisible()
        if self._outdated or self.session.dataset.value is None:
            self.jobs.stop(self.name)
            return
        view, recipe = self.session.view(), self.recipe()

        def work() -> Callable[[], None]:
            try:
                return partial(self.show_content, recipe(view), view)
            except Empty as reason:
                # Only its text is kept, as the exception's frames hold the data.
                return partial(self.show_message, str(reason), view)

        self.jobs.start(self.name, work, lambda show: show(), lambda problem: self.show_message(problem, view))

    def showEvent(self, event: QShowEvent) -> None:
        if self._outdated:
            self.refresh()
