"""What the program has to tell the analyst."""

from PySide6.QtCore import QObject, Signal

from ...analysis.core.errors import InputError, Question
from ...analysis.data.source import Source


class Messages(QObject):
    """Controllers emit these, and the window decides where they show."""

    problem = Signal(str)  # stays until it is dismissed; "" clears it
    question = Signal(object, object)  # a Source and a Question about it, for the Data page to ask
    news = Signal(str)  # shows for a few seconds

    def refuse(self, source: Source, error: InputError) -> None:
        """Ask a question about `source` with buttons, and show any other refusal as a problem."""
        if isinstance(error, Question):
            self.question.emit(source, error)
        else:
            self.problem.emit(error.text)
