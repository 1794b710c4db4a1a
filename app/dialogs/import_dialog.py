"""Opening data: the files, the options, and a preview of what they make."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFormLayout, QLineEdit, QTabWidget, QWidget

from ...analysis.core.errors import InputError
from ...analysis.core.parameters import parameters_of
from ...analysis.data.recognise import recognise
from ...analysis.data.source import Cleaning, Source
from ...analysis.report.preview import Preview, preview
from ..jobs import Jobs
from ..state.preferences import Preferences
from ..widgets.basics import button, column, icon_button, label, row, scrolling, tip
from ..widgets.chart import ChartView
from ..widgets.form import Form
from ..widgets.table import TableView
from . import files
from .base import Dialog

_FILES = {  # the field of the source: its title, the files to offer, and what it says while empty
    "images": ("Images", files.IMAGES, "4-D runs or 3-D maps"),
    "events": ("Events", files.TABLES, "one file a run"),
    "labels": ("or labels", files.TABLES, "a row for each volume or map"),
    "mask": ("Mask", files.IMAGES, "computed from the images"),
}
_OPTIONS = ("kind", "space", "tr", "lag", "label_column", "run_column", "subject_column", "letter_case")
_JOB = "preview"


class ImportDialog(Dialog):
    def __init__(
        self, parent: QWidget, jobs: Jobs, preferences: Preferences, source: Source, load: Callable[[Source], object]
    ) -> None:
        super().__init__(parent, "Open data", "Load")
        self.jobs, self.source, self._load = jobs, source, load
        self._chooser = files.FileChooser(self, preferences)
        self.setAcceptDrops(True)
        self.add_files = button("Add files…", lambda: self.add(self._chooser.many("Images and tables", files.ANYTHING)))
        self.add_folder = button(
            "Add a folder…", lambda: self.add([path] if (path := self._chooser.folder("Folder")) else [])
        )
        self.lines: dict[str, QLineEdit] = {}
        self.options = Form([parameters_of(Source)[name] for name in _OPTIONS])
        self.cleaning = Form(parameters_of(Cleaning).values())
        settings = QTabWidget()
        settings.addTab(scrolling(column(self.options, None, margin=8)), "Design")
        settings.addTab(scrolling(column(self.cleaning, None, margin=8)), "Cleaning")
        left = column(row(self.add_files, self.add_folder, None), self._file_rows(), (settings, 1), spacing=8)
        left.setFixedWidth(400)

        self.summary, self.notices = label(role="headline", wrap=True), label(role="muted", wrap=True)
        self.pairing, self.samples, self.design = TableView(), TableView(), ChartView()
        self.tabs = QTabWidget()
        self.tabs.addTab(self.pairing, "Pairing")
        self.tabs.addTab(self.samples, "Samples")
        self.design.setFixedHeight(150)
        self._preview = column((self.tabs, 1), self.design)
        right = column(self.summary, self.notices, (self._preview, 100), None)
        self.lay_out((row(left, (right, 1), spacing=16), 1))
        self.resize(1120, 660)

        self.options.changed.connect(lambda: self.edit(**self.options.values()))
        self.cleaning.changed.connect(lambda: self.edit(cleaning=self.cleaning.values()))
        self.finished.connect(lambda: jobs.stop(_JOB))
        self.set_source(source)

    def _file_rows(self) -> QWidget:
        form = QFormLayout(rows := QWidget())
        form.setContentsMargins(0, 0, 0, 0)
        for field, (title, _, empty) in _FILES.items():
            self.lines[field] = QLineEdit(readOnly=True, placeholderText=empty)
            choose = icon_button("folder-open-outline", f"Choose {field}", partial(self._choose, field))
            clear = icon_button(
                "close", f"Clear {field}", partial(self.edit, **{field: Source.model_fields[field].default})
            )
            form.addRow(title, row((self.lines[field], 1), choose, clear, spacing=2))
        return rows

    def _choose(self, field: str) -> None:
        title, kinds, _ = _FILES[field]
        if parameters_of(Source)[field].many:
            if paths := self._chooser.many(title, kinds):
                self.edit(**{field: paths}, **({"labels": None} if field == "events" else {}))
        elif path := self._chooser.one(title, kinds):
            self.edit(**{field: str(path)}, **({"events": ()} if field == "labels" else {}))

    def add(self, paths: list[Path]) -> None:
        if paths:
            self.ok.setEnabled(False)
            self.jobs.start(_JOB, partial(recognise, paths, self.source), self.set_source, self._refuse)

    def edit(self, **changes: Any) -> None:
        try:
            self.set_source(self.source.but(**changes))
        except InputError as error:
            self._refuse(str(error))

    def set_source(self, source: Source) -> None:
        self.source = source
        self.options.show_values(dict(source))
        self.cleaning.show_values(dict(source.cleaning))
        for field, line in self.lines.items():
            value = getattr(source, field) or ()
            names = [Path(path).name for path in (value if isinstance(value, tuple) else [value])]
            line.setText(f"{len(names)} files: {names[0]}, …" if len(names) > 1 else "".join(names))
            line.setCursorPosition(0)
            line.setToolTip(tip(", ".join(names[:40])))
        self.ok.setEnabled(False)
        if source.images or source.labels:
            self.jobs.start(_JOB, partial(preview, source), self._show, self._refuse)
        else:
            self.jobs.stop(_JOB)
            self._refuse("")

    def _refuse(self, problem: str) -> None:
        self.problem.say(problem)
        self.ok.setEnabled(False)
        self.summary.setText("Drop or add images, with their events or a table of labels. A preview appears here.")
        self.notices.hide()
        self._preview.hide()

    def _show(self, found: Preview) -> None:
        self.problem.say("")
        self.summary.setText(found.summary)
        self.notices.setText(" ".join(found.notices))
        self.notices.setVisible(bool(found.notices))
        self.pairing.show_listing(found.pairing)
        self.samples.show_listing(found.samples)
        self.design.show_chart(found.design)
        self._preview.show()
        self.ok.setEnabled(True)

    def apply(self) -> bool:
        self._load(self.source)
        return True

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls())

    def dropEvent(self, event: QDropEvent) -> None:
        self.add([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
