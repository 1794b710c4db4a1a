"""The status bar's account of the running job."""

from PySide6.QtWidgets import QProgressBar, QWidget

from ...analysis.core.progress import Status
from ..jobs import Jobs
from .basics import label, row


class JobStatus(QWidget):
    """A progress bar and its text."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.text = label(role="muted")
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedWidth(200)
        row(self.bar, self.text, None, margin=3, spacing=10, into=self)
        jobs.status_changed.connect(self._show)
        self._show(None)

    def _show(self, status: Status | None) -> None:
        self.bar.setVisible(status is not None)
        self.bar.setValue(round(1000 * status.fraction) if status else 0)
        self.text.setText(str(status) if status else "Ready")
