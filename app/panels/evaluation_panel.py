"""How accuracy is measured: the folds, and further voxel counts to compare."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from ...analysis.core.errors import InputError
from ...analysis.core.parameters import parameters_of
from ...analysis.evaluation.protocol import Protocol
from ...analysis.results.description import Analysis
from ..state.session import Session
from ..widgets.basics import Banner, column, scrolling
from ..widgets.form import Form

_MORE_COUNTS = replace(
    parameters_of(Analysis)["k"], title="More counts", help="Voxel counts to classify besides the slider's.", default=()
)


class EvaluationPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.form = Form([*parameters_of(Protocol).values(), _MORE_COUNTS])
        self.problem = Banner("error", closable=False)
        column(scrolling(column(self.problem, self.form, None, margin=8)), into=self)
        self.form.changed.connect(self._edited)
        session.settings.changed.connect(self._show)
        session.more_counts.changed.connect(self._show)

    def _show(self) -> None:
        self.form.show_values({**dict(self.session.settings.value.protocol), "k": self.session.more_counts.value})

    def _edited(self) -> None:
        values = self.form.values()
        try:
            checked = Analysis.checked({"k": (1, *values.pop("k")), "protocol": values})
        except InputError as error:
            self.problem.say(str(error))
            return
        self.problem.say("")
        self.session.more_counts.set(checked.k[1:])
        self.session.edit(protocol=checked.protocol)
