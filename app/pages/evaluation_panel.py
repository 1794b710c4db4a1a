"""How accuracy is measured and the selections are described."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from ...analysis.core.errors import InputError
from ...analysis.core.parameters import parameters_of
from ...analysis.data.covariates import covariate_names
from ...analysis.evaluation.protocol import Protocol
from ...analysis.results.description import Analysis, Reporting
from ..state.cell import on_change
from ..state.session import Session
from ..widgets.basics import Banner, column, label, refill, scrolling
from ..widgets.form import Form
from .questions import QuestionList

_MORE_COUNTS = replace(
    parameters_of(Analysis)["k"], title="More counts", help="Voxel counts to classify besides the slider's.", default=()
)


class EvaluationPanel(QWidget):
    """Forms for the session's `Protocol` and `Reporting`."""

    def __init__(self, session: Session, choose_file: Callable[[], Path | None]) -> None:
        super().__init__()
        self.session = session
        self._holder, self._columns = column(), [""]
        self.reporting = Form(parameters_of(Reporting).values(), choose_file=choose_file)
        self.problem = Banner("error", closable=False)
        self.questions = QuestionList(session)
        parts = (
            self.problem,
            self.questions,
            self._holder,
            label("Describing the selections", "heading"),
            self.reporting,
        )
        self.scheduler = QLineEdit()
        self.scheduler.setPlaceholderText("None: run on this machine")
        self.scheduler.textChanged.connect(lambda text: session.scheduler.set(text.strip()))
        cluster = (label("Dask scheduler's address", "heading"), self.scheduler)
        column(scrolling(column(*parts, *cluster, None, margin=8)), into=self)
        self.reporting.changed.connect(self._edited)
        on_change([session.settings, session.more_counts, session.dataset], self._show)
        self._show()

    def _show(self) -> None:
        settings, dataset = self.session.settings.value, self.session.dataset.value
        columns = covariate_names(dataset.samples) if dataset else []
        if columns != self._columns:
            declared = parameters_of(Protocol)
            names = dict.fromkeys(["permutations", "nested", "tune", *declared])
            shown = [declared[name] for name in names if name != "covariates" or columns]
            self._columns, self.form = columns, Form([_MORE_COUNTS, *shown], {"covariates": columns})
            self.form.changed.connect(self._edited)
            refill(self._holder, [self.form])
        self.form.show_values({**dict(settings.protocol), "k": self.session.more_counts.value})
        # A setting without effect is hidden, unless it is set and so needs clearing.
        protocol, series = settings.protocol, dataset is None or dataset.kind == "series"
        self.form.set_visible("test_run", protocol.split == "one-run" or protocol.test_run is not None)
        self.form.set_visible("block_means", series or protocol.block_means != "no")
        self.reporting.show_values(dict(settings.reporting))

    def _edited(self) -> None:
        values = self.form.values()
        try:
            checked = Analysis.checked(
                {"k": (1, *values.pop("k")), "protocol": values, "reporting": self.reporting.values()}
            )
        except InputError as error:
            self.problem.say(error.text)
            return
        self.problem.say("")
        self.session.more_counts.set(checked.k[1:])
        self.session.edit(protocol=checked.protocol, reporting=checked.reporting)
