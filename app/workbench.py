"""Wiring: puts the viewer, the panels and the commands into the window, and connects them."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QSizePolicy, QTabWidget, QToolButton, QWidget

from ..analysis.core.errors import InputError
from ..analysis.core.progress import Status, duration_text
from ..analysis.data.source import Source
from ..analysis.data.sources.recognise import recognise
from ..analysis.files.images import is_image
from ..analysis.report.sheets.checks import stability_sheet
from ..analysis.report.sheets.classification import classification_sheet
from ..analysis.report.sheets.lab import truth_sheet
from ..analysis.report.sheets.methods import methods_sheet
from ..analysis.report.sheets.population import population_sheet
from ..analysis.report.sheets.regions import regions_sheet
from ..analysis.report.sheets.samples import samples_sheet
from ..analysis.report.sheets.subjects import subjects_sheet
from ..analysis.report.sheets.voxel import voxel_sheet
from ..analysis.results.description_file import FILE_NAME
from ..analysis.results.project import SavedView, is_project
from ..analysis.steps.applying import apply
from . import theme
from .commands import Commands
from .dialogs import files
from .dialogs.applied import AppliedDialog
from .dialogs.import_dialog import ImportDialog
from .dialogs.mask_builder import MaskBuilder
from .dialogs.regions import RegionsDialog
from .docks import Docks
from .exports import Exports
from .options import command_line
from .panels.data_panel import DataPanel
from .panels.evaluation_panel import EvaluationPanel
from .panels.layers_panel import LayersPanel
from .panels.methods_panel import MethodsPanel
from .panels.own_cuts import OwnCuts
from .panels.sheet_panel import SheetPanel
from .panels.top_voxels import TopVoxelsPanel
from .panels.voxel_count import VoxelCount
from .projects import Projects
from .state.cell import on_change
from .state.session import Session
from .viewer.viewer import Viewer
from .widgets.basics import having, icon, icon_button, label, literal
from .workflow import Workflow

if TYPE_CHECKING:
    from .window import Window


def _tabs(pages: dict[str, QWidget]) -> QTabWidget:
    tabs = QTabWidget()
    for title, page in pages.items():
        tabs.addTab(page, title)
    return tabs


class Workbench:
    def __init__(self, window: "Window") -> None:
        self.window, self.session, self.working = window, Session(), False
        session, jobs = self.session, window.jobs
        self.chooser = files.FileChooser(window, window.preferences)
        self.workflow = Workflow(session, jobs, window.problem.say)
        self.projects = Projects(self)
        self.exports = Exports(session, jobs, self.chooser, self.announce)

        self.viewer = Viewer(session, window.preferences)
        window.pages.addWidget(self.viewer)
        self.data, self.count = DataPanel(session), VoxelCount(session)
        self.selectors, self.classifiers = MethodsPanel(session, "selectors"), MethodsPanel(session, "classifiers")
        self.evaluation = EvaluationPanel(session, lambda: self.chooser.one("Choose an image", files.IMAGES))
        self.top_voxels, self.layers = TopVoxelsPanel(session, jobs), LayersPanel(session.display)
        self.sheets = self._sheets()
        self.methods = _tabs(
            {"Selectors": self.selectors, "Classifiers": self.classifiers, "Evaluation": self.evaluation}
        )
        self.side = _tabs({"Top voxels": self.top_voxels, "Layers": self.layers})
        self.tabs = _tabs(dict(self.sheets))
        contents = {"Data": self.data, "Methods": self.methods, "Voxels and layers": self.side, "Panels": self.tabs}
        self.docks = Docks(window, window.preferences, contents)
        self.commands = Commands(self)
        self.commands.menus["&View"].addMenu("Panels").addActions(
            [dock.toggleViewAction() for dock in self.docks.values()]
        )
        self._make_toolbar()
        self._connect()
        self._follow_state()

    def _sheets(self) -> dict[str, SheetPanel]:
        session = self.session
        pin = icon_button("pin-outline", "Pin or unpin this voxel, to compare it with others (P)", session.toggle_pin)
        table: dict[str, tuple[Any, ...]] = {  # what makes each sheet, what it follows, and its own buttons
            "Voxel": (voxel_sheet, [session.cursor, session.k, session.pins, session.settings], [pin]),
            "Regions": (regions_sheet, [session.k], []),
            "Classification": (classification_sheet, [session.k], []),
            "Stability": (stability_sheet, [], []),
            "Subjects": (subjects_sheet, [session.cohort, session.k], []),
            "Population": (population_sheet, [session.k], []),
            "Truth": (truth_sheet, [session.k], []),
            "Methods": (methods_sheet, [session.k], []),
            "Samples": (samples_sheet, [], []),
        }
        return {name: SheetPanel(name, make, session, self.window.jobs, *rest) for name, (make, *rest) in table.items()}

    def _make_toolbar(self) -> None:
        self.toolbar = bar = self.window.addToolBar("Toolbar")
        bar.setObjectName("Toolbar")
        bar.setMovable(False)
        bar.setIconSize(QSize(18, 18))
        bar.toggleViewAction().setVisible(False)
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.addActions([self.commands["open"], self.commands["save"]])
        bar.addSeparator()
        bar.addActions([self.commands["run"], self.commands["stop"]])
        run = bar.widgetForAction(self.commands["run"])
        run.setProperty("role", "primary")
        run.style().polish(run)
        bar.addSeparator()
        self.count.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        bar.addWidget(self.count)
        self.cuts = OwnCuts(self.session)
        bar.addWidget(self.cuts)
        self.remark = label(role="muted")
        self.window.statusBar().addPermanentWidget(self.remark)
        bar.addWidget(spacer := QWidget())
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.export_menu = QMenu("Export", self.window)
        self.export_menu.aboutToShow.connect(self._fill_export_menu)
        self.commands.menus["&File"].insertMenu(self.commands["save"], self.export_menu)
        self.export_button = having(QToolButton(), text="Export ▾", icon=icon("tray-arrow-down"))
        self.export_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.export_button.clicked.connect(
            lambda: self.export_menu.popup(self.export_button.mapToGlobal(self.export_button.rect().bottomLeft()))
        )
        bar.addWidget(self.export_button)

    def _connect(self) -> None:
        session, preferences = self.session, self.window.preferences
        on_change(
            [session.dataset, session.results, session.settings, session.k, session.more_counts], self._follow_state
        )
        on_change([session.pins, session.cohort, session.estimate, preferences.radiological], self._follow_state)
        session.dataset.changed.connect(self._follow_data)
        preferences.theme.changed.connect(self._change_theme)
        self.window.jobs.status_changed.connect(self._follow_jobs)
        self.data.source_edited.connect(self.workflow.edit_source)
        self.recent_menu = QMenu("Recent results", self.window)
        self.recent_menu.aboutToShow.connect(self._fill_recent_menu)
        self.commands.menus["&File"].insertMenu(self.commands["example"], self.recent_menu)
        self.data.atlas_wanted.connect(self._choose_atlas)
        self.data.regions_wanted.connect(self._choose_regions)
        self.data.notices_wanted.connect(lambda: self.tabs.setCurrentWidget(self.sheets["Samples"]))
        self.viewer.volume.valueChanged.connect(self.workflow.show_volume)
        self.layers.image_wanted.connect(self.choose_layer)
        for sheet in self.sheets.values():
            sheet.export_asked.connect(self.exports.offer)

    def _follow_jobs(self, status: Status | None) -> None:
        self.working = status is not None
        self.commands.refresh()

    def _follow_data(self) -> None:
        dataset = self.session.dataset.value
        assert dataset
        self.window.pages.setCurrentWidget(self.viewer)
        self.docks.appear()
        self.docks.put_away(set() if dataset.conditions else {"Methods", *["Panels"] * (len(dataset.samples) == 1)})
        needed = {"Subjects": self.session.description().data.each_subject, "Truth": dataset.truth is not None}
        unused = [self.sheets[name] for name, wanted in needed.items() if not wanted]
        for tabs, always in ((self.side, self.layers), (self.tabs, self.sheets["Voxel"])):
            for index in range(tabs.count()):
                tabs.setTabVisible(
                    index, tabs.widget(index) not in unused if dataset.conditions else tabs.widget(index) is always
                )

    def _follow_state(self) -> None:
        self.export_button.setEnabled(self.session.dataset.value is not None)
        self.commands.refresh()
        seconds = self.session.estimate.value
        estimate = f" A run takes about {duration_text(seconds)}." if seconds > 5 else ""
        self.remark.setText(self.session.staleness(counts_matter=False) + estimate)
        self.sheets["Classification"].stale.say(self.session.staleness(counts_matter=True))

    def _change_theme(self) -> None:
        theme.apply(self.window.preferences.theme.value)
        for sheet in self.sheets.values():
            sheet.refresh()

    def _fill_export_menu(self) -> None:
        for submenu in self.export_menu.findChildren(QMenu):
            submenu.deleteLater()
        self.export_menu.clear()
        self.exports.fill_menu(self.export_menu)
        self.export_menu.addSeparator()
        self.export_menu.addAction(self.commands["build"])
        for suffix in (".png", ".pdf"):
            save = partial(self.exports.save_picture, "slices", self.viewer.canvas, (suffix,))
            self.export_menu.addAction(f"Slices as {suffix[1:].upper()}…", save)

    def _fill_recent_menu(self) -> None:
        self.recent_menu.clear()
        for name in self.window.preferences.recent.value:
            self.recent_menu.addAction(literal(name), partial(self.open_paths, [Path(name)]))

    def announce(self, text: str) -> None:
        self.window.statusBar().showMessage(text, 6000)

    def import_data(self, source: Source | None = None) -> ImportDialog:
        window = self.window
        dialog = ImportDialog(window, window.jobs, window.preferences, source or Source(), self._load)
        dialog.open()
        return dialog

    def _load(self, source: Source) -> None:
        self.projects.guard(lambda: self.workflow.open_source(source))

    def can_reimport(self) -> bool:
        return bool((dataset := self.session.dataset.value) and not dataset.source.simulation)

    def reimport(self) -> None:
        assert self.session.dataset.value
        self.import_data(self.session.description().data)

    def open_paths(self, paths: list[Path], ask: bool = True) -> None:
        """Open a results folder, or one image to look at; anything else goes through the import dialog."""

        def look() -> Source | Path:
            folder = paths[0].parent if paths[0].name == FILE_NAME else paths[0]
            return folder if is_project(folder) else recognise(paths)

        def go(found: Source | Path) -> None:
            if isinstance(found, Path):
                self.projects.guard(lambda: self.projects.open(found))
            elif not ask or (len(found.images) == 1 and not found.labelled):
                self._load(found)
            else:
                self.import_data(found)

        self.window.jobs.start("look", look, go, title="Looking at the files")

    def open_results(self) -> None:
        if folder := self.chooser.folder("A results folder"):
            self.projects.guard(lambda: self.projects.open(folder))

    def find_inputs(self) -> None:
        if folder := self.chooser.folder("The folder that the inputs are in, at any depth"):
            self.projects.find_inputs(folder)

    def restore(self, view: SavedView) -> None:
        if view.mode in self.viewer.mode_buttons:
            self.viewer.set_mode(view.mode)
        self.tabs.setCurrentWidget(self.sheets.get(view.panel, self.tabs.currentWidget()))
        for path in view.layer_files:
            self.workflow.add_layer(path)

    def may_close(self) -> bool:
        if self.projects.unsaved:
            self.projects.guard(lambda: QTimer.singleShot(0, self.window, self.window.close), give_up=True)
            return False
        self.docks.remember()
        return True

    def apply_to_new(self) -> None:
        window, results = self.window, self.session.results.value
        assert results

        def predict(source: Source) -> None:
            show = partial(AppliedDialog, window, self.exports)
            window.jobs.start(
                "apply", lambda: apply(results, source), lambda found: show(found).open(), title="Predicting"
            )

        dialog = ImportDialog(window, window.jobs, window.preferences, Source(), predict, action="Predict")
        dialog.setWindowTitle("New images, which are prepared as the training images were")
        dialog.open()

    def copy_command_line(self) -> None:
        try:
            QGuiApplication.clipboard().setText(command_line(self.session.description()))
            self.announce("The command line is on the clipboard.")
        except InputError as error:
            self.window.problem.say(str(error))

    def build_mask(self) -> None:
        assert self.session.results.value
        MaskBuilder(self.window, self.session.results.value, self.exports, self.chooser).open()

    def _choose_atlas(self) -> None:
        if paths := self.chooser.many("A label image, with its table of names if it has one", files.ANYTHING):
            image, *tables = sorted(paths, key=lambda path: not is_image(path))
            self.workflow.edit_source(
                {"atlas": str(image), "atlas_labels": next((t for t in tables if not is_image(t)), None)}
            )

    def _choose_regions(self) -> None:
        dataset = self.session.dataset.value
        assert dataset and dataset.regions
        names, chosen = dataset.regions.names[1:], dataset.source.regions
        RegionsDialog(
            self.window, names, chosen, lambda regions: self._load(self.session.description().data.but(regions=regions))
        ).open()

    def choose_layer(self) -> None:
        if path := self.chooser.one("An image to lay over the slices", files.IMAGES):
            self.workflow.add_layer(path)
