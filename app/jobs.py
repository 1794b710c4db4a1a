"""The one background runner. The GUI thread starts jobs and hears how they end; it never waits for one."""

import logging
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from ..analysis.core.errors import Cancelled, InputError, Question
from ..analysis.core.progress import Monitor, Status

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Job:
    key: str
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[str], None]
    title: str
    asked: Callable[[Question], object] | None
    monitor: Monitor = field(default_factory=Monitor)
    thread: threading.Thread | None = None
    wanted: bool = True


_own: ContextVar[_Job] = ContextVar("job")  # The threads that a job spreads its work over inherit it.


class Jobs(QObject):
    """Runs one job at a time for each key. A new job stops the old one, and nothing more is heard from that."""

    status_changed = Signal(object)  # the Status of the job that has a title, or None when there is none
    failed = Signal(str)  # for jobs that have no place of their own to show a problem
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._running: dict[str, _Job] = {}
        self._waiting: dict[str, _Job] = {}
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._running

    def busy(self, key: str) -> bool:
        return key in self._waiting or (key in self._running and self._running[key].wanted)

    def start(
        self,
        key: str,
        work: Callable[[], Any],
        done: Callable[[Any], object] = lambda outcome: None,
        failed: Callable[[str], None] | None = None,
        title: str = "",
        asked: Callable[[Question], object] | None = None,
    ) -> None:
        """Run `work` in the background, then `done` or `failed` here. A `title` shows its progress.

        A `Question` goes to `asked`, if there is one, instead of `failed`.
        """
        self.stop(key)
        job = _Job(key, work, done, failed or self.failed.emit, title, asked)
        if key in self._running:
            self._waiting[key] = job
        else:
            self._launch(job)
        if title:
            self.status_changed.emit(Status(title, 0.0, None))

    def relay(self, receiver: Callable[[Any], None], value: Any) -> None:
        """From inside a job: hand a partial result to the GUI thread."""
        self._post(_own.get(), receiver, value)

    def _post(self, job: _Job, receiver: Callable[[Any], object], value: Any) -> None:
        self._posted.emit(lambda: receiver(value) if job.wanted else None)

    def stop(self, key: str) -> None:
        self._waiting.pop(key, None)
        if job := self._running.get(key):
            job.wanted = False
            job.monitor.stop()

    def stop_titled(self) -> None:
        for job in [*self._running.values(), *self._waiting.values()]:
            if job.title:
                self.stop(job.key)

    def shut_down(self) -> None:
        """Stop everything and wait. Files that are being written are finished."""
        for key, job in list(self._running.items()):
            if key.startswith(("save", "export")):
                job.wanted = False
            else:
                self.stop(key)
        for job in self._running.values():
            assert job.thread
            job.thread.join()

    def _call(self, function: Callable[[], object]) -> None:
        function()

    def _launch(self, job: _Job) -> None:
        if job.title:
            job.monitor = Monitor(partial(self._post, job, self.status_changed.emit))
        # Python's threads, because Qt's have stacks too small for OpenBLAS on macOS.
        job.thread = threading.Thread(target=self._work, args=(job,), name=f"voxelsieve-job-{job.key}", daemon=True)
        self._running[job.key] = job
        job.thread.start()

    def _work(self, job: _Job) -> None:
        _own.set(job)
        ending: Callable[[], object] | None = None
        try:
            with job.monitor.watching():
                ending = partial(job.done, job.work())
        except Cancelled:
            pass
        except InputError as error:
            if job.asked and isinstance(error, Question):
                ending = partial(job.asked, error.with_traceback(None))  # Its frames hold the data.
            else:
                ending = partial(job.failed, str(error))
        except MemoryError:
            ending = partial(job.failed, "There is not enough memory. Use a smaller mask or fewer runs.")
        except Exception as error:
            _log.exception("A job failed")
            ending = partial(job.failed, f"Something went wrong in Voxelsieve itself: {type(error).__name__}: {error}")
        finally:
            self._posted.emit(partial(self._finish, job, ending))

    def _finish(self, job: _Job, ending: Callable[[], object] | None) -> None:
        del self._running[job.key]
        if following := self._waiting.pop(job.key, None):
            self._launch(following)
        if job.title and not any(other.title for other in self._running.values()):
            self.status_changed.emit(None)
        if ending and job.wanted:
            ending()
