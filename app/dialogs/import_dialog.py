"""Opening data: whatever was dropped, and a preview of the data set that it makes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from ...analysis.core.errors import InputError, Question
from ...analysis.data.source import Kind, Source
from ...analysis.importing.sources.recognise import recognise
from ...analysis.report.preview import Preview, look_at
from ..jobs import Jobs
from ..state.preferences import Preferences
from ..viewer.still import Still
from ..widgets.basics import button, column, label, row
from ..widgets.chart import ChartView
from ..widgets.question import QuestionBar
from ..widgets.table import TableView
from . import files
from .base import Dialog
from .source_editor import SourceEditor

_JOB = "preview"
_INVITATION = (
    "Drop or add what you have: a BIDS or fMRIPrep folder; runs with events, onset files or labels; an SPM.mat; "
    "a folder of maps for each group; or maps with a participants table. A preview appears here."
)


class ImportDialog(Dialog):
    """Edits a `Source` beside its preview, and hands it to `load`. `action` renames the main button."""

    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        preferences: Preferences,
        source: Source,
        load: Callable[[Source], object],
        action: str = "",
    ) -> None:
        super().__init__(parent, "Open data", action or "Load")
        self._action = action
        self.jobs, self.source, self._load = jobs, source, load
        self._choices: dict[str, list[str]] = {}
        self._kind: Kind | None = None  # as the last preview found it
        chooser = files.FileChooser(self, preferences)
        self.setAcceptDrops(True)
        self.add_files = button("Add files…", lambda: self.add(chooser.many("Images and tables", files.ANYTHING)))
        self.add_folder = button("Add a folder…", lambda: self.add(files.as_list(chooser.folder("Folder"))))
        self.editor = SourceEditor(chooser, self.edit)
        left = column(row(self.add_files, self.add_folder, None), (self.editor, 1), spacing=8)
        left.setFixedWidth(380)

        self.summary, self.notices = label(role="headline", wrap=True), label(role="muted", wrap=True)
        self.pairing, self.samples, self.design, self.mask_view = TableView(), TableView(), ChartView(), Still()
        self.samples.setToolTip("Double-click a label to change it, in all the selected rows.")
        self.samples.rows.edited.connect(self._edit_cells)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.pairing, "Pairing")
        self.tabs.addTab(self.samples, "Samples")
        self.design.setFixedHeight(125)
        self.mask_view.setFixedHeight(175)
        self._preview = column((self.tabs, 1), self.design, self.mask_view)
        self.question = QuestionBar(self.edit)
        right = column(self.summary, self.question, self.notices, (self._preview, 100), None)
        self.lay_out((row(left, (right, 1), spacing=16), 1))
        self.resize(1160, 690)
        self.finished.connect(lambda: jobs.stop(_JOB))
        self._hide_preview("")
        self.set_source(source)

    def add(self, paths: list[Path]) -> None:
        """Work out what the files are, and add them to the source."""
        if paths:
            self.ok.setEnabled(False)
            self.jobs.start(_JOB, partial(recognise, paths, self.source), self.set_source, self._hide_preview)

    def edit(self, **changes: Any) -> None:
        """Change some of the source's settings."""
        try:
            source = self.source.replace(**changes)
            if source != self.source:
                self.set_source(source)
        except InputError as error:
            self._hide_preview(str(error))

    def _edit_cells(self, row: int, column: str, text: str) -> None:
        assert self.samples.listing
        rows = {row, *(index.row() for index in self.samples.selectionModel().selectedRows())}
        volumes = [int(self.samples.listing.table.index[number]) + 1 for number in sorted(rows)]
        kept = [edit for edit in self.source.edits if edit.column != column.lower() or edit.volume not in volumes]
        self.edit(edits=[*kept, *({"volume": volume, "column": column.lower(), "text": text} for volume in volumes)])

    def set_source(self, source: Source) -> None:
        """Show a source, and start on its preview."""
        self.source = source
        self.editor.show_source(source, self._choices, self._kind)
        self.ok.setEnabled(False)
        if source.images or source.origin:
            self.jobs.start(_JOB, partial(look_at, source), self._show_preview, self._hide_preview)
        else:
            self.jobs.stop(_JOB)
            self._hide_preview("")

    def _hide_preview(self, problem: str) -> None:
        self.problem.say(problem)
        self.ok.setEnabled(False)
        self.summary.setText("There is no preview until the problem below is put right." if problem else _INVITATION)
        self.question.hide()
        self.notices.hide()
        self._preview.hide()

    def ask(self, question: Question) -> None:
        """Show a question in place of the preview. Nothing can be loaded until it is answered."""
        self.jobs.stop(_JOB)
        self._hide_preview("")
        self.summary.setText("A question about these files")
        self.question.ask(question)

    def _show_preview(self, outcome: tuple[dict[str, list[str]], Preview | InputError]) -> None:
        self._choices, preview = outcome
        self._kind = self.source.kind
        if isinstance(preview, Preview):
            self._kind = "series" if preview.series else "maps"
        self.editor.show_source(self.source, self._choices, self._kind)
        if isinstance(preview, Question):
            self.ask(preview)
            return
        if isinstance(preview, InputError):
            self._hide_preview(str(preview))
            return
        self.question.hide()
        self.problem.say("")
        self.summary.setText(preview.summary)
        self.notices.setText(" ".join(preview.notices))
        self.notices.setVisible(bool(preview.notices))
        self.pairing.show_listing(preview.pairing)
        self.samples.rows.editable = ("Label",) if preview.series else ("Label", "Run", "Subject")
        self.samples.show_listing(preview.samples)
        self.design.show_chart(preview.design)
        self.mask_view.show_layers(preview.grid, preview.layers)
        self._preview.show()
        self.ok.setText(self._action or ("Load" if self.source.labelled else "Just view"))
        self.ok.setEnabled(True)

    def apply(self) -> bool:
        self._load(self.source)
        return True

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls())

    def dropEvent(self, event: QDropEvent) -> None:
        self.add([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])
