"""Sliders for the selectors that can cut by a rule of their own, such as SCoRS's threshold."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSlider, QWidget

from ...analysis.core.parameters import Parameter, parameters_of
from ...analysis.results.methods import METHODS, cut_parameters
from ..state.session import Session
from ..widgets.basics import having, label, refill, row, silently, tip

_STEPS = 40


class OwnCuts(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.sliders: dict[str, tuple[QSlider, QLabel, Parameter]] = {}
        row(into=self)
        session.settings.changed.connect(self._show)

    def _show(self) -> None:
        settings = self.session.settings.value
        if (cuts := cut_parameters(settings)).keys() != self.sliders.keys():
            self.sliders = {name: self._slider(name, parameters_of(METHODS[name])[cut]) for name, cut in cuts.items()}
            refill(self, [widget for slider, text, _ in self.sliders.values() for widget in (text, slider)])
        for name, (slider, text, parameter) in self.sliders.items():
            value = settings.parameters.get(name, {}).get(parameter.name)
            cut = f"{METHODS[name].title} by {parameter.title.lower()}"
            text.setText(f"Or cut {cut}" if value is None else f"{cut}: {value:g}")
            with silently(slider):
                slider.setValue(round((value or 0) * (1 if parameter.kind is int else _STEPS)))

    def _slider(self, name: str, parameter: Parameter) -> tuple[QSlider, QLabel, Parameter]:
        slider = having(QSlider(Qt.Orientation.Horizontal), maximum=_STEPS, toolTip=tip(parameter.help))
        slider.setFixedWidth(90)
        slider.valueChanged.connect(partial(self._moved, name, parameter))
        text = label()
        text.setMinimumWidth(text.fontMetrics().horizontalAdvance(f"Or cut {METHODS[name].title} by {parameter.title}"))
        text.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        return slider, text, parameter

    def _moved(self, name: str, parameter: Parameter, position: int) -> None:
        parameters = self.session.settings.value.parameters
        value = position if parameter.kind is int else min(position / _STEPS, parameter.high or 1)
        self.session.edit(parameters=parameters | {name: parameters.get(name, {}) | {parameter.name: value or None}})
