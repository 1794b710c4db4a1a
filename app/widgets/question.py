"""A question about the data, with a button for each answer."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame

from ...analysis.core.errors import Question
from .basics import button, column, label, refill, row


class QuestionBar(QFrame):
    """`answer` is called with the settings of the chosen answer, as keywords."""

    def __init__(self, answer: Callable[..., None]) -> None:
        super().__init__()
        self.setProperty("role", "warning")
        self._answer = answer
        self.text, self._buttons = label(wrap=True), row()
        column(self.text, row(self._buttons, None), margin=12, spacing=10, into=self)
        self.hide()

    def ask(self, question: Question) -> None:
        """Show a question and its answers."""
        self.text.setText(question.text)
        buttons = [button(text, partial(self._answer, **changes)) for text, changes in question.answers.items()]
        refill(self._buttons, buttons)
        self.show()
