"""Every command, declared once. Menus, the toolbar and shortcuts come from this table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMenu

from .dialogs.lab import Lab
from .dialogs.manual import Manual
from .state.cell import Cell
from .viewer.canvas import GLASS, LIGHTBOX, PLANES
from .widgets.basics import icon

if TYPE_CHECKING:
    from .workbench import Workbench


@dataclass
class Command:
    name: str
    text: str
    action: Callable[[], object]
    shortcut: str = ""
    icon: str = ""
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], bool] | None = None


def _toggle(cell: Cell, off: object, on: object) -> None:
    cell.set(off if cell.value == on else on)


def _after_typing(action: Callable[[], object]) -> None:
    """Toolbars, menus and shortcuts leave the focus where it is, so a field would keep what was just typed."""
    if isinstance(field := QApplication.focusWidget(), QAbstractSpinBox):
        field.interpretText()
    elif isinstance(field, QLineEdit) and field.isModified():
        field.editingFinished.emit()
    action()


def command_table(bench: "Workbench") -> dict[str, list[Command | None]]:
    """The commands by menu; None is a separator."""
    session, window, preferences = bench.session, bench.window, bench.window.preferences
    projects = bench.projects

    def has_data() -> bool:
        return session.dataset.value is not None

    def can_run() -> bool:
        dataset = session.dataset.value
        return bool(
            dataset and dataset.conditions and (dataset.held is None or session.cohort.value)
        ) and not window.jobs.busy("run")

    def has_results() -> bool:
        return session.results.value is not None

    def finished() -> bool:
        return has_results() and not window.jobs.busy("run")

    views = [
        Command(mode, mode, partial(bench.viewer.set_mode, mode), f"Ctrl+{number}", enabled=has_data)
        for number, mode in enumerate((PLANES, LIGHTBOX, GLASS), 1)
    ]
    return {
        "&File": [
            Command("open", "Open data…", bench.opening.import_data, "Ctrl+O", "folder-open-outline"),
            Command(
                "reopen", "Change the data's settings…", bench.opening.reimport, enabled=bench.opening.can_reimport
            ),
            Command("results", "Open saved results…", bench.opening.open_results, "Ctrl+Shift+O"),
            Command("find", "Find the inputs…", bench.opening.find_inputs, enabled=projects.lacks_inputs),
            Command("example", "Open the simulated example", partial(projects.guard, bench.workflow.open_example)),
            Command(
                "haxby", "Download an example: the Haxby study", partial(projects.guard, bench.workflow.open_haxby)
            ),
            None,
            Command("save", "Save", projects.save, "Ctrl+S", "content-save-outline", finished),
            Command("save as", "Save as…", partial(projects.save, True), "Ctrl+Shift+S", enabled=finished),
            None,
            Command("quit", "Quit", window.close, "Ctrl+Q"),
        ],
        "&Analysis": [
            Command("run", "Run", bench.workflow.run, "Ctrl+R", "play", can_run),
            Command("stop", "Stop", window.jobs.stop_titled, "Esc", "stop", lambda: bench.working),
            None,
            Command("apply", "Apply to new images…", bench.opening.apply_to_new, enabled=finished),
            Command("command", "Copy the command line", bench.copy_command_line, enabled=can_run),
            Command("build", "Build a mask…", bench.build_mask, "Ctrl+M", enabled=has_results),
            None,
            Command("lab", "Simulation lab…", lambda: (window.findChild(Lab) or Lab(bench)).show()),
        ],
        "&View": [
            *views,
            Command("fit", "Fit the whole brain", bench.viewer.canvas.reset_view, "Ctrl+0", enabled=has_data),
            Command(
                "radiological",
                "Radiological: left on the right",
                partial(_toggle, preferences.radiological, False, True),
                checked=lambda: preferences.radiological.value,
            ),
            None,
            Command("layer", "Add an image as a layer…", bench.opening.choose_layer, "Ctrl+L", enabled=has_data),
            None,
            Command("next", "Next top voxel", partial(bench.top_voxels.table.step, 1), "N", enabled=has_results),
            Command(
                "previous", "Previous top voxel", partial(bench.top_voxels.table.step, -1), "B", enabled=has_results
            ),
            Command("pin", "Pin or unpin the voxel", session.toggle_pin, "P", "pin-outline", has_data),
            Command(
                "unpin", "Unpin all", lambda: session.pins.set(()), "", "pin-off-outline", lambda: session.pins.value
            ),
            None,
            Command(
                "light",
                "Light theme",
                partial(_toggle, preferences.theme, "dark", "light"),
                checked=lambda: preferences.theme.value == "light",
            ),
            Command("reset", "Reset the panels", bench.docks.reset, enabled=has_data),
        ],
        "&Help": [
            Command("manual", "Manual", lambda: Manual(window, "index").show(), "F1"),
            Command("tutorial", "Tutorial", lambda: Manual(window, "tutorial").show()),
            Command("credits", "Licence and credits", lambda: Manual(window, "credits").show()),
        ],
    }


class Commands(dict[str, QAction]):
    """The actions by name, kept in step with the state."""

    def __init__(self, bench: "Workbench") -> None:
        self.menus: dict[str, QMenu] = {}
        self._declared: list[Command] = []
        for title, commands in command_table(bench).items():
            menu = self.menus[title] = bench.window.menuBar().addMenu(title)
            for command in commands:
                if command is None:
                    menu.addSeparator()
                    continue
                action = self[command.name] = QAction(command.text, bench.window, checkable=bool(command.checked))
                action.setShortcut(command.shortcut)
                action.setIconText(command.text.rstrip("…"))
                action.setIconVisibleInMenu(False)
                if command.icon:
                    action.setIcon(icon(command.icon, "#ffffff") if command.name == "run" else icon(command.icon))
                action.triggered.connect(lambda _=False, act=command.action: _after_typing(act))
                menu.addAction(action)
                self._declared.append(command)

    def refresh(self) -> None:
        for command in self._declared:
            self[command.name].setEnabled(bool(command.enabled()))
            if command.checked:
                self[command.name].setChecked(command.checked())
