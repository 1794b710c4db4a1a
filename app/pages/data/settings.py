"""The settings that apply to the draft's files."""

from typing import Any

from PySide6.QtWidgets import QCheckBox, QTabWidget

from ....analysis.core.parameters import parameters_of
from ....analysis.data.source import GREY_MATTER, Cleaning, Source
from ....analysis.data.unused import unused_defaults
from ...state.cell import on_change
from ...state.draft import Draft
from ...widgets.basics import column, refill, scrolling
from ...widgets.form import Form

_MAX_TICKS = 24  # More subjects than this are typed.


def _relevant_settings(source: Source, choices: dict[str, list[str]], hidden: set[str]) -> dict[str, list[str]]:
    """By tab, so that nobody is asked about what their files do not have."""
    design = [name for name in ("subjects", "task", "bids_space") if len(choices.get(name, ())) > 1]
    design.append("label_column")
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
    return {"Design": [name for name in design if name not in hidden], "Space": ["mask_threshold", "smoothing"]}


class SourceSettings(QTabWidget):
    """Forms for the draft's source. Settings that do not apply to its images are hidden."""

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft = draft
        self.grey_matter = QCheckBox("Grey matter only (MNI space)")
        self.grey_matter.clicked.connect(lambda ticked: draft.edit(mask=GREY_MATTER if ticked else None))
        self.cleaning = Form(parameters_of(Cleaning).values())
        self.cleaning.changed.connect(lambda: draft.edit(cleaning=self.cleaning.values()))
        self.forms: dict[str, Form] = {}
        self._built_for: Any = None
        self._holders = {"Design": column(), "Space": column()}
        self.addTab(scrolling(column(self._holders["Design"], None, margin=8)), "Design")
        self._cleaning_tab = self.addTab(scrolling(column(self.cleaning, None, margin=8)), "Cleaning")
        self.addTab(scrolling(column(self.grey_matter, self._holders["Space"], None, margin=8)), "Mask and smoothing")
        on_change([draft.source, draft.outlook], self._show)
        self._show()

    def _show(self) -> None:
        source, choices = self._draft.source.value, self._draft.outlook.value.choices
        hidden = unused_defaults(source, self._draft.kind)
        self.setTabVisible(self._cleaning_tab, "cleaning" not in hidden)
        by_tab = _relevant_settings(source, choices, hidden)
        if (by_tab, choices) != self._built_for:
            self._built_for = (by_tab, choices)
            self._build(by_tab, choices)
        for form in self.forms.values():
            form.show_values(dict(source))
        self.cleaning.show_values(dict(source.cleaning))
        self.grey_matter.setChecked(source.mask == GREY_MATTER)

    def _build(self, by_tab: dict[str, list[str]], choices: dict[str, list[str]]) -> None:
        if len(choices.get("subjects", ())) > _MAX_TICKS:
            choices = choices | {"subjects": []}
        parameters = parameters_of(Source)
        for tab, names in by_tab.items():
            form = self.forms[tab] = Form([parameters[name] for name in names], choices)
            form.changed.connect(lambda form=form: self._draft.edit(**form.values()))
            refill(self._holders[tab], [form])
