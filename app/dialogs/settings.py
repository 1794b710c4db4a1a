"""A dialog for any declared parameters."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from PySide6.QtWidgets import QWidget

from ...analysis.core.parameters import Parameter
from ..widgets.basics import button, label
from ..widgets.form import Form
from .base import Dialog


class SettingsDialog(Dialog):
    """Hands the form's values to `accept`, which may refuse them with an `InputError`."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        text: str,
        parameters: Collection[Parameter],
        values: Mapping[str, Any],
        accept: Callable[[dict[str, Any]], object],
        suggestions: Mapping[str, list[str]] | None = None,
    ) -> None:
        super().__init__(parent, title)
        self._accept = accept
        self.form = Form(parameters, suggestions, explain=len(parameters) < 9)
        self.form.show_values(values)
        defaults = button(
            "Defaults", lambda: self.form.show_values({field.name: field.default for field in parameters})
        )
        self.lay_out(label(text, wrap=True), self.form, None, extra=(defaults,))
        self.setMinimumWidth(560)

    def apply(self) -> bool:
        self._accept(self.form.values())
        return True
