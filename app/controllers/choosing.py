"""Asking the analyst what to open: data, saved results, an atlas, a layer, or new images to predict."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from ...analysis.core.errors import Question
from ...analysis.data.source import Source
from ...analysis.files.images import is_image
from ...analysis.importing.sources.recognise import recognise
from ...analysis.results.description import Analysis
from ...analysis.running.applying import Applied, apply
from ...analysis.store.description_file import FILE_NAME
from ...analysis.store.project import is_project
from ..dialogs import files
from ..dialogs.applied import AppliedDialog
from ..dialogs.import_dialog import ImportDialog
from ..dialogs.regions import RegionsDialog
from ..jobs import Jobs
from ..state.preferences import Preferences
from ..state.session import Session
from ..widgets.basics import literal
from .opening import Opening
from .overlays import Overlays
from .saving import Saving


class Choosing:
    """Shows the dialogs, and hands the analyst's choice to `Opening`."""

    def __init__(
        self,
        session: Session,
        jobs: Jobs,
        preferences: Preferences,
        chooser: files.FileChooser,
        opening: Opening,
        saving: Saving,
        overlays: Overlays,
        save: files.Save,
    ) -> None:
        self._session, self._jobs, self._preferences, self._chooser = session, jobs, preferences, chooser
        self._opening, self._guard, self._overlays, self._save = opening, saving.guard, overlays, save
        self._parent = chooser.parent
        self.recent_menu = QMenu("Recent results", self._parent)
        self.recent_menu.aboutToShow.connect(self._fill_recent_menu)

    def _fill_recent_menu(self) -> None:
        self.recent_menu.clear()
        for name in self._preferences.recent.value:
            self.recent_menu.addAction(literal(name), partial(self.open_paths, [Path(name)]))

    def import_data(self, source: Source | None = None) -> ImportDialog:
        """Show the import dialog, empty or filled from `source`."""
        dialog = ImportDialog(self._parent, self._jobs, self._preferences, source or Source(), self._load)
        dialog.open()
        return dialog

    def _load(self, source: Source) -> None:
        def asked(question: Question) -> None:
            """Some doubts arise only once the voxels have been read."""
            self.import_data(source).ask(question)

        self._guard(lambda: self._opening.open_source(source, asked=asked))

    def can_reimport(self) -> bool:
        """Whether the open data came from files."""
        dataset = self._session.dataset.value
        return dataset is not None and not dataset.source.simulation

    def reimport(self) -> None:
        """Show the import dialog with the open data's settings."""
        self.import_data(self._session.description().data)

    def open_paths(self, paths: list[Path], ask: bool = True) -> None:
        """Open a results folder, or one image to look at; anything else goes through the import dialog."""

        def identify() -> Source | Path:
            folder = paths[0]
            if folder.name == FILE_NAME:
                folder = folder.parent
            if is_project(folder):
                return folder
            return recognise(paths)

        def done(target: Source | Path) -> None:
            if isinstance(target, Path):
                self._guard(lambda: self._opening.open_results(target))
            elif not ask:
                self._guard(lambda: self._opening.open_source(target))
            elif len(target.images) == 1 and not target.labelled:
                self._load(target)
            else:
                self.import_data(target)

        self._jobs.start("look", identify, done, title="Looking at the files")

    def open_example(self) -> None:
        """Open and run the simulated study."""
        self._guard(self._opening.open_example)

    def open_haxby(self) -> None:
        """Download and open the Haxby study."""
        self._guard(self._opening.open_haxby)

    def open_phantom(self, analysis: Analysis) -> None:
        """Open and run a study from the simulation lab."""
        self._guard(lambda: self._opening.open_and_run(analysis))

    def open_results(self) -> None:
        """Ask for a results folder, and open it."""
        folder = self._chooser.folder("A results folder")
        if folder:
            self._guard(lambda: self._opening.open_results(folder))

    def find_inputs(self) -> None:
        """Ask where the inputs of the saved results have moved to."""
        folder = self._chooser.folder("The folder that the inputs are in, at any depth")
        if folder:
            self._opening.find_inputs(folder)

    def apply_to_new(self) -> None:
        """Ask for new images, and show what the results predict for them."""
        results = self._session.results.value
        assert results

        def show(applied: Applied) -> None:
            AppliedDialog(self._parent, applied, self._save).open()

        def predict(source: Source) -> None:
            self._jobs.start("apply", lambda: apply(results, source), show, title="Predicting")

        dialog = ImportDialog(self._parent, self._jobs, self._preferences, Source(), predict, action="Predict")
        dialog.setWindowTitle("New images, which are prepared as the training images were")
        dialog.open()

    def choose_atlas(self) -> None:
        """Ask for an atlas's files."""
        paths = self._chooser.many("A label image, with its table of names if it has one", files.ANYTHING)
        if not paths:
            return
        image, *others = sorted(paths, key=is_image, reverse=True)
        table = next((path for path in others if not is_image(path)), None)
        self._opening.edit_source({"atlas": str(image), "atlas_labels": table})

    def choose_regions(self) -> None:
        """Ask which regions to analyse, and load the data again with only those."""
        dataset, source = self._session.dataset.value, self._session.description().data
        assert dataset and dataset.regions
        names, chosen = dataset.regions.names[1:], dataset.source.regions
        RegionsDialog(self._parent, names, chosen, lambda regions: self._load(source.replace(regions=regions))).open()

    def choose_layer(self) -> None:
        """Ask for an image to lay over the slices."""
        path = self._chooser.one("An image to lay over the slices", files.IMAGES)
        if path:
            self._overlays.add_file(path)
