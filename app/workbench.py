"""Wiring: puts the viewer, the panels and the commands into the window, and connects them."""

from functools import partial
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QTabWidget, QWidget

from ..analysis.core.progress import duration_text
from ..analysis.report.sheets.answers import answers_sheet
from ..analysis.report.sheets.checks import stability_sheet
from ..analysis.report.sheets.classification import classification_sheet
from ..analysis.report.sheets.lab import truth_sheet
from ..analysis.report.sheets.methods import methods_sheet, methods_title
from ..analysis.report.sheets.population import population_sheet
from ..analysis.report.sheets.regions import regions_sheet
from ..analysis.report.sheets.samples import samples_sheet
from ..analysis.report.sheets.subjects import subjects_sheet
from ..analysis.report.sheets.voxel import voxel_sheet
from ..analysis.results.description import WHICH_VOXELS
from . import menus
from .controllers.choosing import Choosing
from .controllers.exporting import Exporting
from .controllers.opening import Opening
from .controllers.overlays import Overlays
from .controllers.planning import Planning
from .controllers.running import Running
from .controllers.saving import Saving
from .dialogs import files
from .dialogs.lab import Lab
from .pages.data.page import DataPage
from .pages.data_panel import DataPanel
from .pages.docks import Docks
from .pages.evaluation_panel import EvaluationPanel
from .pages.frame import Frame
from .pages.layers_panel import LayersPanel
from .pages.methods_panel import MethodsPanel
from .pages.quality_panel import QualityPanel
from .pages.sheet_panel import SheetPanel
from .pages.toolbar import Toolbar
from .pages.top_voxels import TopVoxelsPanel
from .state.cell import on_change
from .state.session import BRAIN, DATA, QUALITY, WELCOME, Session
from .viewer.viewer import Viewer
from .widgets import theme
from .widgets.basics import icon_button, label
from .widgets.commands import Commands


def _tabs(pages: dict[str, QWidget]) -> QTabWidget:
    tabs = QTabWidget()
    for title, page in pages.items():
        tabs.addTab(page, title)
    return tabs


class Workbench:
    """All of the window that needs the slow imports. Nothing that it makes refers back to it."""

    def __init__(self, window: Frame) -> None:
        self.window, self.session = window, Session()
        self._make_controllers()
        self._make_panels()
        self._make_menus()
        self._connect()
        self._follow_state()

    def _make_controllers(self) -> None:
        session, jobs, preferences = self.session, self.window.jobs, self.window.preferences
        self.chooser = files.FileChooser(self.window, preferences)
        self.running = Running(session, jobs)
        self.overlays = Overlays(session, jobs)
        self.saving = Saving(session, jobs, preferences, self.chooser)
        self.exporting = Exporting(session, jobs, self.chooser)
        self.opening = Opening(session, jobs, self.running, self.saving, self.overlays)
        self.planning = Planning(session, jobs)
        self.choosing = Choosing(
            session,
            jobs,
            preferences,
            self.chooser,
            self.opening,
            self.planning,
            self.saving,
            self.overlays,
            self.exporting.save,
        )

    def _make_panels(self) -> None:
        window, session, jobs = self.window, self.session, self.window.jobs
        self.viewer = Viewer(session, window.preferences)
        self.data_page = DataPage(session, self.chooser)
        window.pages.addWidget(self.viewer)
        window.pages.addWidget(self.data_page)
        self.quality = QualityPanel(session, jobs)
        window.pages.addWidget(self.quality)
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
        self.remark = label(role="muted")
        window.statusBar().addPermanentWidget(self.remark)

    def _make_menus(self) -> None:
        window, session, choosing = self.window, self.session, self.choosing
        declared = {
            "&File": menus.file_menu(choosing, self.opening, self.running, self.saving, window.close),
            "&Analysis": menus.analysis_menu(choosing, self.running, self.exporting, self._show_lab),
            "&View": menus.view_menu(
                session, window.preferences, choosing, self.viewer, self.top_voxels.table, self.docks
            ),
            "&Help": menus.help_menu(window),
        }
        self.commands = Commands(window, declared)
        panels_menu = self.commands.menus["&View"].addMenu("Panels")
        panels_menu.addActions([dock.toggleViewAction() for dock in self.docks.values()])
        self.toolbar = Toolbar(session, self.commands)
        window.addToolBar(self.toolbar)
        self.commands.menus["&File"].insertMenu(self.commands["save"], self.toolbar.export_menu)
        self.commands.menus["&File"].insertMenu(self.commands["example"], choosing.recent_menu)

    def _sheets(self) -> dict[str, SheetPanel]:
        session = self.session
        pin = icon_button("pin-outline", "Pin or unpin this voxel, to compare it with others (P)", session.toggle_pin)
        table: dict[str, tuple[Any, ...]] = {  # what makes each sheet, what it follows, and its own buttons
            "Voxel": (voxel_sheet, [session.cursor, session.k, session.pins, session.settings], [pin]),
            "Regions": (regions_sheet, [session.k], []),
            "Classification": (classification_sheet, [session.k], []),
            "Answers": (answers_sheet, [session.group], []),
            "Stability": (stability_sheet, [], []),
            "Subjects": (subjects_sheet, [session.group, session.k], []),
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
        on_change([session.pins, session.group, session.estimate, preferences.radiological], self._follow_state)
        on_change([session.page, session.draft.source, session.draft.loaded], self._follow_state)
        on_change([session.page, session.dataset], self._show_page)
        session.dataset.changed.connect(self._follow_data)
        self.data_page.paths_chosen.connect(self.planning.add)
        self.data_page.refresh_wanted.connect(self.planning.look_again)
        self.data_page.accepted.connect(self.choosing.accept_draft)
        self.data_page.cancelled.connect(session.leave_draft)
        preferences.theme.changed.connect(self._change_theme)
        self.window.jobs.status_changed.connect(lambda _: self.commands.refresh())
        session.messages.problem.connect(self.window.problem.say)
        session.messages.news.connect(lambda text: self.window.statusBar().showMessage(text, 6000))
        session.panel.changed.connect(self._show_panel)
        self.tabs.currentChanged.connect(lambda _: self._note_panel())
        self._note_panel()
        self.saving.changed.connect(self._show_title)
        self.toolbar.export_menu.aboutToShow.connect(self._fill_export_menu)
        self.data.source_edited.connect(self.opening.edit_source)
        self.data.atlas_wanted.connect(self.choosing.choose_atlas)
        self.data.regions_wanted.connect(self.choosing.choose_regions)
        self.data.notices_wanted.connect(lambda: self.tabs.setCurrentWidget(self.sheets["Samples"]))
        self.quality.source_wanted.connect(self.choosing.change_samples)
        self.quality.export_asked.connect(self.exporting.offer)
        self.viewer.volume.valueChanged.connect(self.overlays.show_volume)
        self.layers.image_wanted.connect(self.choosing.choose_layer)
        for sheet in self.sheets.values():
            sheet.export_asked.connect(self.exporting.offer)

    def _show_page(self) -> None:
        """The docks belong to the brain, and show only where the open data has a use for them."""
        page, dataset = self.session.page.value, self.session.dataset.value
        widgets = {WELCOME: self.window.welcome, DATA: self.data_page, QUALITY: self.quality, BRAIN: self.viewer}
        if page != BRAIN or dataset is None:
            self.docks.hide_only(set(self.docks))  # First, or a wide page would squeeze them.
            self.window.show_page(widgets[page])
            return
        self.window.show_page(widgets[page])
        self.docks.show_first_time()
        unused_docks = set()
        if not dataset.conditions:
            unused_docks.add("Methods")
            if len(dataset.samples) == 1:
                unused_docks.add("Panels")
        self.docks.hide_only(unused_docks)

    def _follow_data(self) -> None:
        """Show only the panels that the open data has a use for."""
        dataset = self.session.dataset.value
        assert dataset
        labelled = bool(dataset.conditions)
        self.side.setTabVisible(self.side.indexOf(self.top_voxels), labelled)
        exceptions = {
            "Voxel": True,
            "Answers": self._has_answers(),
            "Subjects": labelled and self.session.description().data.each_subject,
            "Truth": labelled and dataset.truth is not None,
        }
        for name, sheet in self.sheets.items():
            self.tabs.setTabVisible(self.tabs.indexOf(sheet), exceptions.get(name, labelled))

    def _has_answers(self) -> bool:
        results = self.session.results.value
        if results and results.answers:
            return True
        return self.session.settings.value.questions != (WHICH_VOXELS,)  # The tab stays while they are worked out.

    def _follow_state(self) -> None:
        self.tabs.setTabVisible(self.tabs.indexOf(self.sheets["Answers"]), self._has_answers())
        if self.session.group.value:  # Reopened, they arrive after their first subject's data.
            self.tabs.setTabVisible(self.tabs.indexOf(self.sheets["Subjects"]), True)
        self.commands.refresh()
        seconds = self.session.estimate.value
        estimate = f" A run takes about {duration_text(seconds)}." if seconds > 5 else ""
        self.remark.setText(self.session.staleness(counts_matter=False) + estimate)
        self.tabs.setTabText(self.tabs.indexOf(self.sheets["Methods"]), methods_title(self.session.results.value))
        self.sheets["Classification"].stale.say(self.session.staleness(counts_matter=True))

    def _change_theme(self) -> None:
        theme.apply(self.window.preferences.theme.value)
        self.quality.refresh()
        for sheet in self.sheets.values():
            sheet.refresh()

    def _show_panel(self) -> None:
        if self.session.panel.value in self.sheets:
            self.tabs.setCurrentWidget(self.sheets[self.session.panel.value])
        else:
            self._note_panel()

    def _note_panel(self) -> None:
        self.session.panel.set(list(self.sheets)[self.tabs.currentIndex()])

    def _show_title(self) -> None:
        folder = self.saving.folder
        self.window.setWindowTitle(f"{folder.name}[*] – Voxelsieve" if folder else "Voxelsieve[*]")
        self.window.setWindowModified(self.saving.unsaved)

    def _show_lab(self) -> None:
        lab = self.window.findChild(Lab)
        if lab is None:
            lab = Lab(self.window, self.session, self.window.jobs)
            lab.phantom_chosen.connect(self.choosing.open_phantom)
            lab.export_asked.connect(self.exporting.offer)
        lab.show()

    def _fill_export_menu(self) -> None:
        menu = self.toolbar.export_menu
        self.exporting.fill_menu(menu)
        menu.addSeparator()
        menu.addAction(self.commands["build"])
        for suffix in files.PICTURES:
            save = partial(self.exporting.save_picture, "slices", self.viewer.canvas, (suffix,))
            menu.addAction(f"Slices as {suffix[1:].upper()}…", save)

    def may_close(self) -> bool:
        """Whether the window can close now. If not, the analyst is asked about the unsaved results."""
        if self.saving.unsaved:
            self.saving.guard(lambda: QTimer.singleShot(0, self.window, self.window.close), give_up=True)
            return False
        self.docks.remember()
        return True
