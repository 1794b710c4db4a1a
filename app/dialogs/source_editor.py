"""The left half of the import dialog: the files, and the settings that apply to them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QTabWidget, QWidget

from ...analysis.core.parameters import parameters_of
from ...analysis.data.source import GREY_MATTER, Cleaning, Kind, Source
from ...analysis.data.unused import unused_defaults
from ..widgets.basics import column, icon_button, refill, row, scrolling, tip
from ..widgets.form import Form
from . import files

_FILES = {  # the field of the source: the files to offer (None for a folder), and what it says while empty
    "bids": (None, ""),
    "spm": (files.TABLES, ""),
    "groups": (None, ""),
    "images": (files.IMAGES, "4-D runs or 3-D maps"),
    "events": (files.TABLES, "a file for each run, or give labels"),
    "onsets": (files.TABLES, ""),
    "labels": (files.TABLES, "a row for each volume or map"),
    "participants": (files.TABLES, ""),
    "confounds": (files.TABLES, "none"),
    "mask": (files.IMAGES, "automatic"),
}
_CONDITIONS_FROM = ("bids", "spm", "groups", "events", "onsets", "labels", "participants")


def _relevant_files(source: Source) -> set[str]:
    fields = {field for field in _FILES if getattr(source, field)} | {"mask"}
    if not source.origin:
        return fields | {"images", "events", "labels"}
    if not source.groups:
        fields.add("confounds")
        if not source.bids:
            fields.add("images")
    return fields


def _relevant_settings(source: Source, choices: dict[str, list[str]], hidden: set[str]) -> dict[str, list[str]]:
    """By tab, so that nobody is asked about what their files do not have."""
    design = [name for name in ("subjects", "task", "bids_space") if len(choices.get(name, ())) > 1]
    design.append("label_column")
    if source.leave_out:
        design.append("leave_out")
    if source.repeated_scans:
        design.append("repeated_scans")
    if "subjects" in design or source.labels or source.events:
        design.append("each_subject")
    if source.labels or source.participants:
        design += ["continuous", "median_split", "subject_column", "run_column"]
    design.append("onset_units")
    if source.kind or not (source.bids or source.events or source.onsets):
        design.append("kind")
    design += ["space", "rename", "letter_case", "tr", "lag", "samples", "t_baseline"]
    return {
        "Design": [name for name in design if name not in hidden],
        "Space": ["auto_mask", "mask_threshold", "smoothing"],
    }


class SourceEditor(QWidget):
    """Shows a `Source`, and calls `edit` with each change as keywords."""

    def __init__(self, chooser: files.FileChooser, edit: Callable[..., None]) -> None:
        super().__init__()
        self._chooser, self._edit = chooser, edit
        self.lines: dict[str, QLineEdit] = {}
        self._rows: dict[str, QWidget] = {}
        file_rows = QWidget()
        self._files = QFormLayout(file_rows, verticalSpacing=4)
        self._files.setContentsMargins(0, 0, 0, 0)
        for field, (_, empty) in _FILES.items():
            self.lines[field] = QLineEdit(readOnly=True, placeholderText=empty)
            choose = icon_button("folder-open-outline", "Choose", partial(self._choose, field))
            clear = icon_button(
                "close", "Clear", partial(edit, edits=(), **{field: Source.model_fields[field].default})
            )
            self._rows[field] = row((self.lines[field], 1), choose, clear, spacing=2)
            self._files.addRow(parameters_of(Source)[field].title, self._rows[field])
        self.grey_matter = QCheckBox("Grey matter only (MNI space)")
        self.grey_matter.clicked.connect(lambda ticked: edit(mask=GREY_MATTER if ticked else None))
        self.cleaning = Form(parameters_of(Cleaning).values())
        self.cleaning.changed.connect(lambda: edit(cleaning=self.cleaning.values()))
        self.forms: dict[str, Form] = {}
        self._built_for: Any = None
        self._holders = {"Design": column(), "Space": column()}
        tabs = self.tabs = QTabWidget()
        tabs.addTab(scrolling(column(self._holders["Design"], None, margin=8)), "Design")
        self._cleaning_tab = tabs.addTab(scrolling(column(self.cleaning, None, margin=8)), "Cleaning")
        tabs.addTab(scrolling(column(self.grey_matter, self._holders["Space"], None, margin=8)), "Mask and smoothing")
        column(file_rows, (tabs, 1), spacing=8, into=self)
        self._source = Source()

    def _choose(self, field: str) -> None:
        parameter, kinds = parameters_of(Source)[field], _FILES[field][0]
        if kinds is None:
            paths = files.as_list(self._chooser.folder(parameter.help))
        elif parameter.many:
            paths = self._chooser.many(parameter.help, kinds)
        else:
            paths = files.as_list(self._chooser.one(parameter.help, kinds))
        if not paths:
            return
        if field == "groups":  # Their folders are chosen one at a time.
            paths = [*self._source.groups, *paths]
        changes: dict[str, Any] = {"edits": (), "repeated_scans": None}
        if field in _CONDITIONS_FROM:  # The conditions come from one place only.
            changes |= {name: Source.model_fields[name].default for name in _CONDITIONS_FROM}
        changes[field] = paths if parameter.many else str(paths[0])
        self._edit(**changes)

    def show_source(self, source: Source, choices: dict[str, list[str]], kind: Kind | None) -> None:
        """`kind` is that of the images, if it is known. Settings that do not apply to them are hidden."""
        self._source = source
        if kind is None and source.groups:
            kind = "maps"
        hidden = unused_defaults(source, kind)
        shown = _relevant_files(source) - hidden
        self.tabs.setTabVisible(self._cleaning_tab, "cleaning" not in hidden)
        for field, line in self.lines.items():
            value = getattr(source, field) or ()
            names = [Path(path).name for path in (value if isinstance(value, tuple) else [value])]
            line.setText(f"{len(names)}: {', '.join(names[:3])}" if len(names) > 1 else "".join(names))
            line.setCursorPosition(0)
            line.setToolTip(tip(", ".join(names[:40])))
            self._files.setRowVisible(self._rows[field], field in shown)
        by_tab = _relevant_settings(source, choices, hidden)
        if (by_tab, choices) != self._built_for:
            self._built_for = (by_tab, choices)
            for tab, names in by_tab.items():
                form = self.forms[tab] = Form([parameters_of(Source)[name] for name in names], choices)
                form.changed.connect(lambda form=form: self._edit(**form.values()))
                refill(self._holders[tab], [form])
        for form in self.forms.values():
            form.show_values(dict(source))
        self.cleaning.show_values(dict(source.cleaning))
        self.grey_matter.setChecked(source.mask == GREY_MATTER)
