"""The manual: the pages under docs/, which are installed with the program."""

from importlib.resources import files

from PySide6.QtCore import Qt, QUrl
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from ..widgets.basics import button, column, row


class Manual(QDialog):
    """A browser for the manual, which starts at `page`."""

    def __init__(self, parent: QWidget, page: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Voxelsieve manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text = QTextBrowser()
        self.text.setOpenExternalLinks(True)
        self.text.document().setDocumentMargin(18)
        buttons = row(button("Back", self.text.backward), button("Contents", lambda: self.go_to("index")), None)
        column(buttons, (self.text, 1), margin=8, into=self)
        self.go_to(page)
        self.resize(1080, 820)

    def go_to(self, page: str) -> None:
        """Show a page, named without its suffix."""
        self.text.setSource(QUrl.fromLocalFile(str(files("voxelsieve.docs") / f"{page}.md")))
