"""The toolbar: the main commands, the voxel count and the Export menu."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from ..widgets.basics import having, icon
from .own_cuts import OwnCuts
from .voxel_count import VoxelCount

if TYPE_CHECKING:
    from ..workbench import Workbench


class Toolbar(QToolBar):
    def __init__(self, bench: "Workbench") -> None:
        super().__init__("Toolbar")
        self._bench, commands, session = bench, bench.commands, bench.session
        self.setObjectName("Toolbar")
        self.setMovable(False)
        self.setIconSize(QSize(18, 18))
        self.toggleViewAction().setVisible(False)
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for names in (("open", "save"), ("run", "stop")):
            self.addActions([commands[name] for name in names])
            self.addSeparator()
        run = self.widgetForAction(commands["run"])
        run.setProperty("role", "primary")
        run.style().polish(run)

        self.voxel_count, self.cuts, spacer = VoxelCount(session), OwnCuts(session), QWidget()
        self.voxel_count.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.export_menu = QMenu("Export", self)
        self.export_menu.aboutToShow.connect(self._fill_export_menu)
        export = self.export_button = having(
            QToolButton(), text="Export ▾", icon=icon("tray-arrow-down"), enabled=False
        )
        export.setToolButtonStyle(self.toolButtonStyle())
        export.clicked.connect(lambda: self.export_menu.popup(export.mapToGlobal(export.rect().bottomLeft())))
        session.dataset.changed.connect(lambda: export.setEnabled(True))
        for widget in (self.voxel_count, self.cuts, spacer, export):
            self.addWidget(widget)

    def _fill_export_menu(self) -> None:
        bench, menu = self._bench, self.export_menu
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        bench.exports.fill_menu(menu)
        menu.addSeparator()
        menu.addAction(bench.commands["build"])
        for suffix in (".png", ".pdf"):
            save = partial(bench.exports.save_picture, "slices", bench.viewer.canvas, (suffix,))
            menu.addAction(f"Slices as {suffix[1:].upper()}…", save)
