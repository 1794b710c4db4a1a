"""The layers of the slice views, and the analyst's changes to them."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from ...analysis.core.arrays import Array
from ...analysis.report.layers import Layer, Style

_DEPTH = {"anatomy": 0, "map": 1, "atlas": 2, "mask": 3}


class Display(QObject):
    """The layers in groups, by where they came from, with one order and the analyst's styles over all."""

    layers_changed = Signal()
    style_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.box: Array | None = None  # the part of space that is shown
        self.changes: dict[str, dict[str, Any]] = {}  # by layer name, so that they outlive a new run
        self.order: list[str] = []
        self._groups: dict[str, list[Layer]] = {}

    @property
    def layers(self) -> list[Layer]:
        """From the bottom up."""
        by_name = {layer.name: layer for group in self._groups.values() for layer in group}
        return [by_name[name] for name in self.order if name in by_name]

    def visible(self) -> list[tuple[Layer, Style]]:
        """The layers to draw, from the bottom up, with their styles."""
        styled = [(layer, self.style(layer)) for layer in self.layers]
        return [(layer, style) for layer, style in styled if style.visible]

    def style(self, layer: Layer) -> Style:
        """A layer's default style, with the analyst's changes."""
        return replace(layer.style, **self.changes.get(layer.name, {}))

    def restyle(self, layer: Layer, **changes: Any) -> None:
        """Change some fields of a layer's style."""
        self.changes.setdefault(layer.name, {}).update(changes)
        self.style_changed.emit()

    def reset(self, box: Array) -> None:
        """Drop every layer and style, for new data. This emits nothing."""
        self.box, self.changes, self.order, self._groups = box, {}, [], {}

    def restore(self, order: tuple[str, ...], changes: dict[str, dict[str, Any]]) -> None:
        """Take the order and the styles from a saved view."""
        self.order = list(dict.fromkeys([*order, *self.order]))
        self.changes = {name: Style.valid(values) for name, values in changes.items()}
        self.layers_changed.emit()

    def group(self, name: str) -> list[Layer]:
        """The layers that came from one place."""
        return self._groups.get(name, [])

    def set_group(self, group: str, layers: list[Layer]) -> None:
        """Replace the layers that come from one place: "data", "results" or "files"."""
        self._groups[group] = layers
        for layer in layers:
            if layer.name not in self.order:
                below = [
                    self.order.index(other.name) for other in self.layers if _DEPTH[other.kind] <= _DEPTH[layer.kind]
                ]
                self.order.insert(max(below, default=-1) + 1, layer.name)
        self.layers_changed.emit()

    def move(self, layer: Layer, steps: int) -> None:
        """Move a layer up, or with negative steps down."""
        names = [listed.name for listed in self.layers]
        index = names.index(layer.name)
        names.insert(max(0, index + steps), names.pop(index))
        self.order = names
        self.layers_changed.emit()
