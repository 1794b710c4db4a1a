"""What a trained analysis predicts for new images."""

from PySide6.QtWidgets import QWidget

from ...analysis.core.notices import texts_of
from ...analysis.report.charts import Listing
from ...analysis.running.applying import Applied
from ..widgets.basics import button, label
from ..widgets.table import TableView
from .base import Dialog
from .files import TSV, Save


class AppliedDialog(Dialog):
    """The scores and the predictions, each of which can be exported."""

    def __init__(self, parent: QWidget, applied: Applied, save: Save) -> None:
        super().__init__(parent, "Predictions for the new images", "Export the predictions…")
        self._save, self._applied = save, applied
        self.scores, self.predictions = TableView(), TableView()
        self.scores.show_listing(Listing("Scores", applied.scores))
        self.predictions.show_listing(Listing("Predictions", applied.predictions))
        export = button("Export the scores…", lambda: save("new_scores", TSV, applied.scores.copy, applied.inputs))
        self.lay_out(
            label(" ".join(texts_of(applied.notices)), "muted", wrap=True),
            (self.scores, 1),
            (self.predictions, 3),
            extra=(export,),
        )
        for widget in (self.scores, export):
            widget.setHidden(applied.scores.empty)
        self.resize(820, 560)

    def apply(self) -> bool:
        self._save("new_predictions", TSV, self._applied.predictions.copy, self._applied.inputs)
        return False
