"""Which questions Run asks, and their parameters."""

from PySide6.QtWidgets import QCheckBox, QWidget

from ...analysis.core.errors import InputError
from ...analysis.core.parameters import parameters_of
from ...analysis.questions import QUESTIONS, questions_of
from ..state.session import Session
from ..widgets.basics import column, label, literal, tip
from ..widgets.form import Form


class QuestionList(QWidget):
    """A tick for each question, with a form under those that are ticked. With nothing to choose, it is hidden."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.ticks: dict[str, QCheckBox] = {}
        self.forms: dict[str, Form] = {}
        widgets: list[QWidget] = [label("Questions", "heading")]
        for name, question in QUESTIONS.items():
            tick, form = QCheckBox(literal(question.title)), Form(parameters_of(question).values())
            tick.setToolTip(tip(question.summary()))
            tick.clicked.connect(self._edited)
            form.changed.connect(self._edited)
            self.ticks[name], self.forms[name] = tick, form
            widgets += [tick, form]
        column(*widgets, spacing=2, into=self)
        if len(QUESTIONS) == 1:
            self.hide()
        session.settings.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        settings = self.session.settings.value
        for name, tick in self.ticks.items():
            asked = name in settings.questions
            tick.setChecked(asked)
            tick.setEnabled(settings.questions != (name,))  # One question must stay.
            self.forms[name].setVisible(asked and bool(self.forms[name].fields))
            # Values from the command line are saved as text.
            question = QUESTIONS[name].checked(settings.parameters.get(name, {}))
            self.forms[name].show_values(question.parameters())

    def _edited(self) -> None:
        asked = [name for name, tick in self.ticks.items() if tick.isChecked()]
        given = self.session.settings.value.parameters
        parameters = {name: values for name, values in given.items() if name not in QUESTIONS}
        for name in asked:
            values = {key: value for key, value in self.forms[name].values().items() if value is not None}
            if values:
                parameters[name] = values
        try:
            questions_of(self.session.settings.value.replace(questions=asked, parameters=parameters))
        except InputError as error:
            self.session.messages.problem.emit(error.text)
            return
        self.session.edit(questions=asked, parameters=parameters)
