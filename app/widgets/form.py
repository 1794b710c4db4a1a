"""A form made from declared parameters."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLocale, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from ...analysis.core.parameters import Parameter
from .basics import column, drop_down, icon_button, label, literal, offer, row, silently, tip

AUTOMATIC = "automatic"
_LARGE = 1e9
_EXAMPLES = {"rename": "such as old=new, junk=", "tune": "such as svm.C=0.1/1", "k": "such as 10, 100"}


class Number(QDoubleSpinBox):
    """A number with no trailing zeros. If it is optional, its lowest position means that it is not set."""

    def __init__(self, low: float, high: float, whole: bool = False, optional: bool = False) -> None:
        super().__init__(decimals=0 if whole else 8)
        self.setKeyboardTracking(False)
        self.setLocale(QLocale.c())
        step = 1 if whole or high > 100 else 0.05 if high <= 1 else 0.5
        self.setSingleStep(step)
        self.setRange(low - step * optional, high)
        self.setSpecialValueText(AUTOMATIC if optional else "")
        self.setMinimumWidth(64)

    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"

    def number(self) -> float | None:
        if self.specialValueText() and self.value() == self.minimum():
            return None
        return self.value() if self.decimals() else round(self.value())

    def set_number(self, value: float | None) -> None:
        self.setValue(self.minimum() if value is None else value)


Field = tuple[QWidget, Callable[[], Any], Callable[[Any], Any]]  # the widget, how to read it, how to set it


def _file_field(choose: Callable[[], Path | None], changed: Callable[..., None]) -> Field:
    line = QLineEdit(placeholderText=AUTOMATIC, clearButtonEnabled=True)
    line.editingFinished.connect(changed)

    def browse() -> None:
        if path := choose():
            line.setText(str(path))
            changed()

    widget = row((line, 1), icon_button("folder-open-outline", "Choose a file", browse), spacing=2)
    return widget, lambda: line.text() or None, lambda value: line.setText(str(value or ""))


def _field(parameter: Parameter, suggestions: list[str], changed: Callable[..., None]) -> Field:
    if parameter.kind is bool:
        tick = QCheckBox()
        tick.toggled.connect(changed)
        return tick, tick.isChecked, tick.setChecked
    options = list(parameter.choices) or suggestions
    if parameter.many and options:
        ticks = {option: QCheckBox(literal(option)) for option in options}
        for tick in ticks.values():
            tick.toggled.connect(changed)

        def show(chosen: tuple[str, ...]) -> None:
            for option, tick in ticks.items():
                tick.setChecked(option in chosen)

        return column(*ticks.values(), spacing=2), lambda: tuple(o for o in ticks if ticks[o].isChecked()), show
    if options:
        box: QComboBox = drop_down()
        offer(box, [AUTOMATIC] * parameter.optional + options, "")
        box.currentIndexChanged.connect(changed)
        return (
            box,
            lambda: None if parameter.optional and box.currentIndex() == 0 else box.currentText(),
            lambda value: box.setCurrentText(value or AUTOMATIC),
        )
    if parameter.kind in (int, float) and not parameter.many:
        low, high = (-_LARGE if parameter.low is None else parameter.low), parameter.high or _LARGE
        number = Number(low, high, parameter.kind is int, parameter.optional)
        number.valueChanged.connect(changed)
        return number, number.number, number.set_number
    line = QLineEdit(
        placeholderText=_EXAMPLES.get(parameter.name, "separated by commas" if parameter.many else AUTOMATIC)
    )
    line.editingFinished.connect(changed)
    if parameter.many:
        return (
            line,
            lambda: tuple(word.strip() for word in line.text().split(",") if word.strip()),
            lambda value: line.setText(", ".join(map(str, value))),
        )
    return line, lambda: line.text().strip() or None, lambda value: line.setText(value or "")


class Form(QWidget):
    changed = Signal()

    def __init__(
        self,
        parameters: Iterable[Parameter],
        suggestions: Mapping[str, list[str]] | None = None,
        explain: bool = False,
        choose_file: Callable[[], Path | None] = lambda: None,
    ) -> None:
        """`suggestions` turn text fields into lists. With `explain`, the help is written under each field."""
        super().__init__()
        self.fields: dict[str, Field] = {}
        layout = self._layout = QFormLayout(self, fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        layout.setContentsMargins(0, 0, 0, 0)
        for parameter in parameters:
            if parameter.kind is Path:
                field = _file_field(choose_file, self._changed)
            else:
                field = _field(parameter, (suggestions or {}).get(parameter.name, []), self._changed)
            self.fields[parameter.name], title = field, label(parameter.title)
            for widget in (title, field[0]):
                widget.setToolTip(tip(parameter.help))
            layout.addRow(title, field[0])
            if explain:
                layout.addRow("", label(parameter.help, "muted", wrap=True))
            self.show_values({parameter.name: parameter.default})

    def set_visible(self, name: str, visible: bool) -> None:
        """Show or hide one parameter's row."""
        if name in self.fields:
            self._layout.setRowVisible(self.fields[name][0], visible)

    def _changed(self, *_: object) -> None:
        self.changed.emit()

    def values(self) -> dict[str, Any]:
        return {name: read() for name, (_, read, _) in self.fields.items()}

    def show_values(self, values: Mapping[str, Any]) -> None:
        with silently(self):
            for name in values.keys() & self.fields.keys():
                self.fields[name][2](values[name])
