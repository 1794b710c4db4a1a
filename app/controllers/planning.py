"""Keeps the Data page's plan in step with its files and settings."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...analysis.core.errors import InputError
from ...analysis.data.source import Source
from ...analysis.importing.sources.recognise import recognise
from ...analysis.report.preview import Outlook, look_at
from ..jobs import Jobs
from ..state.cell import on_change
from ..state.session import DATA, Session

_JOB = "plan"


def _with_added(source: Source, drops: list[list[Path]]) -> Source:
    if source.simulation:
        source = Source()
    for paths in drops:
        source = recognise(paths, source)
    return source


class Planning:
    """Reads headers and tables in the background, and only while the Data page shows."""

    def __init__(self, session: Session, jobs: Jobs) -> None:
        self._session, self._draft, self._jobs = session, session.draft, jobs
        self._drops: list[list[Path]] = []  # not yet sorted into the source
        self._planned = Source()  # the last source that gave a plan, without its corrections
        on_change([self._draft.source, session.page], self.look_again)
        on_change([session.dataset, session.group], self._follow_data)

    def _follow_data(self) -> None:
        if self._session.has_data():
            self._draft.follow(self._session.source())

    def add(self, paths: list[Path]) -> None:
        """Work out what the files are, and add them to the draft."""
        if paths:
            self._drops.append(paths)
            self.look_again()

    def look_again(self) -> None:
        """Make the plan afresh, as the files are now."""
        draft, source = self._draft, self._draft.source.value
        if self._session.page.value != DATA:
            self._drops = []
            self._jobs.stop(_JOB)
        elif self._drops:
            self._start(partial(_with_added, source, list(self._drops)), self._added, self._not_added)
        elif draft.is_empty:
            self._jobs.stop(_JOB)
            self._show(Outlook())
        else:
            self._start(partial(look_at, source), self._show, self._failed)

    def refuse(self, problem: InputError) -> None:
        """Show a problem that arose in loading. It stands until the draft changes, or its files are read again."""
        self._jobs.stop(_JOB)
        self._draft.refuse(problem)
        self._draft.busy.set(False)

    def _start(self, work: Callable[[], object], done: Callable[..., None], failed: Callable[[str], None]) -> None:
        self._draft.busy.set(True)
        self._jobs.start(_JOB, work, done, failed)

    def _added(self, source: Source) -> None:
        self._drops = []
        self._session.messages.problem.emit("")
        self._draft.source.set(source)
        self.look_again()

    def _not_added(self, problem: str) -> None:
        """The draft is as it was, so this is no reason to refuse it."""
        self._drops = []
        self._session.messages.problem.emit(f"Nothing was added. {problem}")
        self.look_again()

    def _failed(self, problem: str) -> None:
        self._show(Outlook(problem=InputError(problem)))

    def _show(self, outlook: Outlook) -> None:
        uncorrected, earlier = self._draft.source.value.replace(correct=()), self._draft.outlook.value
        if outlook.plan is not None:
            self._planned = uncorrected
        elif uncorrected == self._planned and self._draft.source.value.correct:
            # One correction may call for another, which needs the table.
            outlook.plan, outlook.left_out = earlier.plan, earlier.left_out
        self._draft.outlook.set(outlook)
        self._draft.busy.set(False)
