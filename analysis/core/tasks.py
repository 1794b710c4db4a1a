"""Independent tasks: on this machine's threads or on a cluster, and never done twice if a journal is open."""

import contextvars
from collections.abc import Callable
from typing import Any

from propcache import cached_property

from . import cluster, journal, progress
from .arrays import Array
from .parallel import CORES, parallel_map


def at_once() -> int:
    """How many tasks keep every core busy."""
    remote = cluster.current.get()
    return max(CORES, 2 * remote.threads) if remote else CORES


class Tasks:
    """`work` for many numbers. It may refer to the data matrix `values`."""

    def __init__(self, work: Callable[[int], Any], values: Array) -> None:
        self._work, self._values = work, values
        self._cluster, pages = cluster.current.get(), journal.pages.get()
        self._page = next(pages) if pages else None

    @cached_property
    def _sent(self) -> Any:
        assert self._cluster
        return self._cluster.send(self._work, self._values)

    def _keep(self, number: int, outcome: Any) -> Any:
        if self._page:
            self._page.write(number, outcome)
        return outcome

    def _do_here(self, number: int) -> Any:
        context = contextvars.copy_context()
        context.run(journal.pages.set, None)  # Tasks within a task start in no fixed order.
        return self._keep(number, context.run(self._work, number))

    def map(self, numbers: range, noun: str | None) -> list[Any]:
        """The outcomes in order. `noun` is as for `parallel_map`."""
        found = {n: outcome for n in numbers if self._page and (outcome := self._page.read(n)) is not None}
        missing = [number for number in numbers if number not in found]
        if not (self._cluster and missing):
            found.update(zip(missing, parallel_map(self._do_here, missing, noun), strict=True))
        else:
            for number, outcome in self._cluster.do(self._sent, missing):
                with progress.part(0 if noun is None else 1 / len(missing)):
                    found[number] = self._keep(number, outcome)
        return [found[number] for number in numbers]
