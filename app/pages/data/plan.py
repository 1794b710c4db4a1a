"""The plan: each image with what goes with it, and then what was left out."""

from PySide6.QtWidgets import QWidget

from ...dialogs import files
from ...state.session import Session
from ...widgets.basics import column
from ...widgets.table import TableView


class PlanView(QWidget):
    """Shows the draft's plan."""

    def __init__(self, session: Session, chooser: files.FileChooser) -> None:
        super().__init__()
        self._session, self._chooser = session, chooser
        self.table = TableView()
        column(self.table, into=self)

    def refresh(self) -> bool:
        """Show the plan, and say whether there is one."""
        preview = self._session.draft.outlook.value.preview
        if preview and preview.pairing is not self.table.listing:
            self.table.show_listing(preview.pairing)
        return preview is not None
