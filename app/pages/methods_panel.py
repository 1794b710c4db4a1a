"""Ticking selectors and classifiers, and setting their parameters."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox, QWidget

from ...analysis.classifiers import CLASSIFIERS
from ...analysis.core.parameters import parameters_of
from ...analysis.report.colours import selector_colour
from ...analysis.results.description import BASELINE
from ...analysis.results.methods import METHODS, suggested_values, title_of
from ...analysis.selectors import SELECTORS
from ..dialogs.settings import SettingsDialog
from ..state.cell import on_change
from ..state.session import Session
from ..widgets.basics import column, icon_button, label, row, scrolling, silently, swatch, tip, with_properties


class MethodsPanel(QWidget):
    """The list for one of the description's fields: "selectors" or "classifiers"."""

    def __init__(self, session: Session, field: str) -> None:
        super().__init__()
        self.session, self._field = session, field
        table: Mapping[str, Any] = SELECTORS if field == "selectors" else CLASSIFIERS
        self.ticks: dict[str, QCheckBox] = {}
        self.gears: dict[str, QWidget] = {}
        by_study: dict[str, list[QWidget]] = {}
        for method in table.values():
            by_study.setdefault(getattr(method, "study", ""), []).append(self._row(method))
        parts: list[QWidget] = []
        for study, rows in by_study.items():
            if study:
                parts.append(label(study, "heading"))
            parts += rows
        self.chosen = label(role="muted", wrap=True)  # What is ticked may be scrolled out of sight.
        column(
            column(self.chosen, margin=6),
            (scrolling(column(*parts, None, margin=8, spacing=1)), 1),
            spacing=0,
            into=self,
        )
        on_change([session.settings, session.dataset], self._show)
        self._show()

    def _row(self, method: Any) -> QWidget:
        tick = self.ticks[method.name] = with_properties(
            QCheckBox(method.title), toolTip=tip(method.summary()), minimumHeight=21
        )
        if self._field == "selectors":
            tick.setIcon(swatch(selector_colour(method.name)))
        tick.clicked.connect(self._ticked)
        if not parameters_of(method):
            return row(tick, None)
        self.gears[method.name] = icon_button(
            "tune-variant", f"Settings of {method.title}", partial(self.edit, method.name)
        )
        return row((tick, 1), self.gears[method.name], spacing=0)

    def _show(self) -> None:
        chosen = getattr(self.session.settings.value, self._field)
        continuous = bool(self.session.dataset.value and self.session.dataset.value.source.continuous)
        self.chosen.setText("Ticked: " + (" · ".join(title_of(name) for name in chosen) or "none"))
        for name, tick in self.ticks.items():
            suits = METHODS[name].suits(continuous)
            tick.setEnabled(name != BASELINE and (suits or name in chosen))
            with silently(tick):
                tick.setChecked(name in chosen or name == BASELINE)

    def _ticked(self) -> None:
        in_order = dict.fromkeys([*getattr(self.session.settings.value, self._field), *self.ticks])
        names = [name for name in in_order if name in self.ticks and self.ticks[name].isChecked() and name != BASELINE]
        if names or self._field == "selectors":
            self.session.edit(**{self._field: names})
        self._show()

    def edit(self, name: str) -> None:
        """Show the dialog for a method's parameters."""
        method, settings = METHODS[name], self.session.settings.value
        declared = {key: parameter for key, parameter in parameters_of(method).items() if key != "random_state"}

        def accept(values: dict[str, Any]) -> None:
            changed = {key: value for key, value in values.items() if value != declared[key].default}
            method.checked(changed)
            self.session.edit(parameters=self.session.settings.value.parameters | {name: changed})

        suggestions = suggested_values(settings, name)
        values = settings.parameters.get(name, {})
        SettingsDialog(self, method.title, method.summary(), declared.values(), values, accept, suggestions).open()
