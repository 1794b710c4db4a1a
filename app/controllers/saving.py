"""Saving and reopening results, and never losing them by accident."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QMessageBox

from ...analysis import run as engine
from ...analysis.data.dataset import Dataset
from ...analysis.report.layers import Layer, data_layers, result_layers
from ...analysis.results.cohort import Cohort
from ...analysis.results.results import Results
from ...analysis.store.description_file import InputFile
from ...analysis.store.project import SUMMARY, SavedView, is_project, read_project
from ...analysis.store.relocate import locate
from ..state.cell import on_change
from ..state.recovery import Recovery, is_recovery

if TYPE_CHECKING:
    from ..workbench import Workbench

Button = QMessageBox.StandardButton
_SECONDS_BETWEEN_COPIES = 30


class Projects:
    def __init__(self, bench: "Workbench") -> None:
        self._bench, self._window, self._session, self._jobs = bench, bench.window, bench.session, bench.window.jobs
        self.folder: Path | None = None
        self.recovery = Recovery()
        self._saved: object = None  # the evaluations and selections that are safe on disk, or were given up
        self._copied: object = None
        self._inputs: list[InputFile] = []
        self._opened_from = Path()
        self._timer = QTimer(bench.window, interval=1000 * _SECONDS_BETWEEN_COPIES)
        self._timer.timeout.connect(self._keep_copy)
        self._timer.start()
        on_change([self._session.results, self._session.cohort], self._results_changed)

    def _content(self) -> object:
        results = self._session.results.value
        return self._session.cohort.value or (results and (results.selections, results.evaluations))

    @property
    def unsaved(self) -> bool:
        """The example is not worth asking about: it comes back in seconds."""
        results = self._session.results.value
        return bool(results and self._content() != self._saved and not results.analysis.data.simulation)

    def _results_changed(self) -> None:
        results = self._session.found
        if results is None:
            self.folder = None
            self._jobs.start("recovery", self.recovery.discard)
        elif results.complete:
            self._keep_copy()
        self._name_window()

    def _name_window(self) -> None:
        self._window.setWindowTitle(f"{self.folder.name}[*] – Voxelsieve" if self.folder else "Voxelsieve[*]")
        self._window.setWindowModified(self.unsaved)

    def _keep_copy(self) -> None:
        if (results := self._session.found) and self.unsaved and self._content() != self._copied:
            self._copied, view = self._content(), self._view()
            self._jobs.start("recovery", lambda: self.recovery.write(results, view))

    def _view(self) -> SavedView:
        session, bench = self._session, self._bench
        return SavedView(
            k=session.k.value,
            cursor=session.cursor.value,
            pins=session.pins.value,
            choices=dict(session.choices.value),
            mode=bench.viewer.canvas.mode,
            panel=next((name for name, sheet in bench.sheets.items() if sheet is bench.tabs.currentWidget()), ""),
            layer_order=tuple(session.display.order),
            layer_styles=session.display.changes,
            layer_files=tuple(layer.path for layer in session.display.group("files") if layer.path),
        )

    def _ask(self, text: str, actions: dict[Button, Callable[[], object]]) -> None:
        box = QMessageBox(QMessageBox.Icon.Question, "Voxelsieve", text, Button.Cancel, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for button in actions:
            box.addButton(button)
        box.finished.connect(lambda _: actions.get(box.standardButton(box.clickedButton()), lambda: None)())
        box.open()

    def guard(self, then: Callable[[], object], give_up: bool = False) -> None:
        """Go on with something that would lose the results, once they are saved or the analyst lets them go."""

        def discard() -> None:
            self._saved = self._content() if give_up else self._saved
            then()

        if self.unsaved:
            self._ask(
                "The results are not saved.", {Button.Save: lambda: self.save(then=then), Button.Discard: discard}
            )
        else:
            then()

    def save(self, elsewhere: bool = False, then: Callable[[], object] = lambda: None) -> None:
        if self.folder and not elsewhere:
            self._write(self.folder, then)
        elif folder := self._bench.chooser.target("Save the results as a folder", "results"):
            if is_project(folder) or (folder / SUMMARY).exists():  # Predictions have only a summary.
                self._ask(f"Replace the results in {folder}?", {Button.Yes: lambda: self._write(folder, then)})
            else:
                self._write(folder, then)

    def _write(self, folder: Path, then: Callable[[], object]) -> None:
        results, content, view = self._session.found, self._content(), self._view()
        assert results
        problems: list[str] = []

        def done(_: None) -> None:
            if content == self._content():
                self.folder, self._saved = folder, content
                self._jobs.start("recovery", self.recovery.discard)
            self._window.preferences.add_recent(folder)
            self._name_window()
            self._bench.announce(f"Saved {folder}")
            if problems:
                self._window.problem.say(f"The results are saved. {' '.join(dict.fromkeys(problems))}")
            then()

        self._jobs.start(
            "save", lambda: engine.save(results, folder, True, view, problems.append), done, title="Saving"
        )

    def open(self, folder: Path) -> None:
        def read() -> tuple[Results | Cohort, SavedView, list[InputFile], list[Layer], list[Layer]]:
            saved, view, inputs = read_project(folder)
            results = saved.first if isinstance(saved, Cohort) else saved
            return saved, view, inputs, data_layers(results.dataset), result_layers(results)

        self._window.problem.say("")
        self._jobs.start("data", read, lambda found: self._opened(folder, *found), title="Opening the results")

    def _opened(
        self,
        folder: Path,
        saved: Results | Cohort,
        view: SavedView,
        inputs: list[InputFile],
        data: list[Layer],
        found: list[Layer],
    ) -> None:
        bench, session = self._bench, self._session
        results, cohort = (saved.first, saved) if isinstance(saved, Cohort) else (saved, None)
        counts = tuple(dict.fromkeys([view.k or results.analysis.k[0], *results.analysis.k]))
        bench.workflow.adopt(results.dataset, data, results.analysis.replace(k=counts))
        self._inputs, self._opened_from = inputs, folder
        self._saved = None if is_recovery(folder) else cohort or (results.selections, results.evaluations)
        session.cohort.set(cohort)
        bench.workflow.show((results, found))
        if is_recovery(folder):
            self._jobs.start("recovery", lambda: self._take_over(folder, saved, view))
        else:
            self.folder = folder
            self._window.preferences.add_recent(folder)
        session.restore(view)
        bench.restore(view)
        self._name_window()
        if not cohort:
            self.find_inputs()

    def _take_over(self, folder: Path, results: Results | Cohort, view: SavedView) -> None:
        self.recovery.write(results, view)
        shutil.rmtree(folder, ignore_errors=True)

    def find_inputs(self, search: Path | None = None) -> None:
        """Load the images behind saved results, so that every voxel has a profile and the analysis can run again."""
        saved, inputs, folder = self._session.results.value, self._inputs, self._opened_from
        assert saved

        def load() -> Results:
            analysis = locate(saved.analysis, inputs, folder, search)
            return saved.rejoined(engine.open_data(analysis.data), analysis)

        def done(whole: Results) -> None:
            self._window.problem.say("")
            self._session.edit(reporting=whole.analysis.reporting)
            self._session.replace_data(whole)

        def failed(problem: str) -> None:
            self._window.problem.say(
                f"{problem} The saved results still show. To run again, use File ▸ Find the inputs."
            )

        self._jobs.start("data", load, done, failed, title="Reading the inputs")

    def lacks_inputs(self) -> bool:
        dataset: Dataset | None = self._session.dataset.value
        return dataset is not None and dataset.held is not None and isinstance(self._session.found, Results)
