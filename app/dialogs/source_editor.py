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
    given = {field for field in _FILES if getattr(source, field)} | {"mask"}
    if not source.origin:
        return given | {"images", "events", "labels"}
    return given | (set() if source.bids or source.groups else {"images"}) | (set() if source.groups else {"confounds"})


def _relevant_settings(source: Source, choices: dict[str, list[str]], hidden: set[str]) -> dict[str, list[str]]:
    """By tab, so that nobody is asked about what their files do not have."""
    table, timed = source.labels or source.participants, source.bids or source.events or source.onsets
    design: dict[tuple[str, ...], object] = {
        **{(name,): len(choices.get(name, ())) > 1 for name in ("subjects", "task", "bids_space")},
        ("label_column",): True,
        ("repeated_scans",): source.repeated_scans,
        ("each_subject",): len(choices.get("subjects", ())) > 1 or source.labels or source.events,
        ("continuous", "median_split", "subject_column", "run_column"): table,
        ("onset_units",): True,
        ("kind",): source.kind or not timed,
        ("space", "rename", "letter_case", "tr", "lag", "samples", "t_baseline"): True,
    }
    return {
        "Design": [name for names, shown in design.items() if shown for name in names if name not in hidden],
        "Space": ["mask_threshold", "smoothing"],
    }


class SourceEditor(QWidget):
    def __init__(self, chooser: files.FileChooser, edit: Callable[..., None]) -> None:
        super().__init__()
        self._chooser, self._edit = chooser, edit
        self.lines: dict[str, QLineEdit] = {}
        self._rows: dict[str, QWidget] = {}
        self._files = QFormLayout(file_rows := QWidget(), verticalSpacing=4)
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
        self._shape: Any = None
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
            paths = (
                [*self._source.groups * parameter.many, path] if (path := self._chooser.folder(parameter.help)) else []
            )
        elif parameter.many:
            paths = self._chooser.many(parameter.help, kinds)
        else:
            paths = [path] if (path := self._chooser.one(parameter.help, kinds)) else []
        if paths:
            others = {name: Source.model_fields[name].default for name in _CONDITIONS_FROM if field in _CONDITIONS_FROM}
            self._edit(edits=(), repeated_scans=None, **others | {field: paths if parameter.many else str(paths[0])})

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
        if (shape := (_relevant_settings(source, choices, hidden), choices)) != self._shape:
            self._shape = shape
            for tab, names in shape[0].items():
                form = self.forms[tab] = Form([parameters_of(Source)[name] for name in names], choices)
                form.changed.connect(lambda form=form: self._edit(**form.values()))
                refill(self._holders[tab], [form])
        for form in self.forms.values():
            form.show_values(dict(source))
        self.cleaning.show_values(dict(source.cleaning))
        self.grey_matter.setChecked(source.mask == GREY_MATTER)
