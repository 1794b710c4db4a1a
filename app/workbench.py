"""Wiring: puts the viewer, the panels and the commands into the window, and connects them."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QTabWidget, QWidget

from ..analysis.core.errors import InputError
from ..analysis.core.progress import Status, duration_text
from ..analysis.report.sheets.checks import stability_sheet
from ..analysis.report.sheets.classification import classification_sheet
from ..analysis.report.sheets.lab import truth_sheet
from ..analysis.report.sheets.methods import methods_sheet
from ..analysis.report.sheets.population import population_sheet
from ..analysis.report.sheets.regions import regions_sheet
from ..analysis.report.sheets.samples import samples_sheet
from ..analysis.report.sheets.subjects import subjects_sheet
from ..analysis.report.sheets.voxel import voxel_sheet
from ..analysis.results.methods import title_of
from ..analysis.store.project import SavedView
from .controllers.choosing import Opening
from .controllers.exporting import Exports
from .controllers.running import Workflow
from .controllers.saving import Projects
from .dialogs import files
from .dialogs.mask_builder import MaskBuilder
from .menus import Commands
from .options import command_line
from .pages.data_panel import DataPanel
from .pages.docks import Docks
from .pages.evaluation_panel import EvaluationPanel
from .pages.layers_panel import LayersPanel
from .pages.methods_panel import MethodsPanel
from .pages.sheet_panel import SheetPanel
from .pages.toolbar import Toolbar
from .pages.top_voxels import TopVoxelsPanel
from .state.cell import on_change
from .state.session import Session
from .viewer.viewer import Viewer
from .widgets import theme
from .widgets.basics import icon_button, label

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
        self.opening = Opening(self)

        self.viewer = Viewer(session, window.preferences)
        window.pages.addWidget(self.viewer)
        self.data = DataPanel(session)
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
        self.toolbar = Toolbar(self)
        window.addToolBar(self.toolbar)
        self.commands.menus["&File"].insertMenu(self.commands["save"], self.toolbar.export_menu)
        self.commands.menus["&File"].insertMenu(self.commands["example"], self.opening.recent_menu)
        self.remark = label(role="muted")
        window.statusBar().addPermanentWidget(self.remark)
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
        self.data.atlas_wanted.connect(self.opening.choose_atlas)
        self.data.regions_wanted.connect(self.opening.choose_regions)
        self.data.notices_wanted.connect(lambda: self.tabs.setCurrentWidget(self.sheets["Samples"]))
        self.viewer.volume.valueChanged.connect(self.workflow.show_volume)
        self.layers.image_wanted.connect(self.opening.choose_layer)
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
        self.commands.refresh()
        seconds = self.session.estimate.value
        estimate = f" A run takes about {duration_text(seconds)}." if seconds > 5 else ""
        self.remark.setText(self.session.staleness(counts_matter=False) + estimate)
        results = self.session.results.value
        searches = [title_of(name) for name in (results.shown if results else ()) if name in ("scors", "ensemble")]
        self.tabs.setTabText(self.tabs.indexOf(self.sheets["Methods"]), " · ".join(searches) or "Methods")
        self.sheets["Classification"].stale.say(self.session.staleness(counts_matter=True))

    def _change_theme(self) -> None:
        theme.apply(self.window.preferences.theme.value)
        for sheet in self.sheets.values():
            sheet.refresh()

    def announce(self, text: str) -> None:
        self.window.statusBar().showMessage(text, 6000)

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

    def copy_command_line(self) -> None:
        try:
            QGuiApplication.clipboard().setText(command_line(self.session.description()))
            self.announce("The command line is on the clipboard.")
        except InputError as error:
            self.window.problem.say(str(error))

    def build_mask(self) -> None:
        assert self.session.results.value
        MaskBuilder(self.window, self.session.results.value, self.exports, self.chooser).open()
