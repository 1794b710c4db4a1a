"""Asking the analyst what to open: data, saved results, an atlas, a layer, or new images to predict."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from ...analysis.core.errors import Question
from ...analysis.data.source import Source
from ...analysis.files.images import is_image
from ...analysis.importing.sources.recognise import recognise
from ...analysis.running.applying import apply
from ...analysis.store.description_file import FILE_NAME
from ...analysis.store.project import is_project
from ..dialogs import files
from ..dialogs.applied import AppliedDialog
from ..dialogs.import_dialog import ImportDialog
from ..dialogs.regions import RegionsDialog
from ..widgets.basics import literal

if TYPE_CHECKING:
    from ..workbench import Workbench


class Opening:
    def __init__(self, bench: "Workbench") -> None:
        self._window, self._session, self._chooser = bench.window, bench.session, bench.chooser
        self._workflow, self._projects, self._exports = bench.workflow, bench.projects, bench.exports
        self.recent_menu = QMenu("Recent results", bench.window)
        self.recent_menu.aboutToShow.connect(self._fill_recent_menu)

    def _fill_recent_menu(self) -> None:
        self.recent_menu.clear()
        for name in self._window.preferences.recent.value:
            self.recent_menu.addAction(literal(name), partial(self.open_paths, [Path(name)]))

    def import_data(self, source: Source | None = None) -> ImportDialog:
        window = self._window
        dialog = ImportDialog(window, window.jobs, window.preferences, source or Source(), self._load)
        dialog.open()
        return dialog

    def _load(self, source: Source) -> None:
        def asked(question: Question) -> None:
            """Some doubts arise only once the voxels have been read."""
            self.import_data(source).ask(question)

        self._projects.guard(lambda: self._workflow.open_source(source, asked=asked))

    def can_reimport(self) -> bool:
        return bool((dataset := self._session.dataset.value) and not dataset.source.simulation)

    def reimport(self) -> None:
        self.import_data(self._session.description().data)

    def open_paths(self, paths: list[Path], ask: bool = True) -> None:
        """Open a results folder, or one image to look at; anything else goes through the import dialog."""

        def look() -> Source | Path:
            folder = paths[0].parent if paths[0].name == FILE_NAME else paths[0]
            return folder if is_project(folder) else recognise(paths)

        def go(found: Source | Path) -> None:
            if isinstance(found, Path):
                self._projects.guard(lambda: self._projects.open(found))
            elif not ask:
                self._projects.guard(lambda: self._workflow.open_source(found))
            elif len(found.images) == 1 and not found.labelled:
                self._load(found)
            else:
                self.import_data(found)

        self._window.jobs.start("look", look, go, title="Looking at the files")

    def open_results(self) -> None:
        if folder := self._chooser.folder("A results folder"):
            self._projects.guard(lambda: self._projects.open(folder))

    def find_inputs(self) -> None:
        if folder := self._chooser.folder("The folder that the inputs are in, at any depth"):
            self._projects.find_inputs(folder)

    def apply_to_new(self) -> None:
        window, results = self._window, self._session.results.value
        assert results

        def predict(source: Source) -> None:
            show = partial(AppliedDialog, window, self._exports)
            window.jobs.start(
                "apply", lambda: apply(results, source), lambda found: show(found).open(), title="Predicting"
            )

        dialog = ImportDialog(window, window.jobs, window.preferences, Source(), predict, action="Predict")
        dialog.setWindowTitle("New images, which are prepared as the training images were")
        dialog.open()

    def choose_atlas(self) -> None:
        if paths := self._chooser.many("A label image, with its table of names if it has one", files.ANYTHING):
            image, *tables = sorted(paths, key=lambda path: not is_image(path))
            self._workflow.edit_source(
                {"atlas": str(image), "atlas_labels": next((t for t in tables if not is_image(t)), None)}
            )

    def choose_regions(self) -> None:
        dataset, source = self._session.dataset.value, self._session.description().data
        assert dataset and dataset.regions
        names, chosen = dataset.regions.names[1:], dataset.source.regions
        RegionsDialog(self._window, names, chosen, lambda regions: self._load(source.replace(regions=regions))).open()

    def choose_layer(self) -> None:
        if path := self._chooser.one("An image to lay over the slices", files.IMAGES):
            self._workflow.add_layer(path)
