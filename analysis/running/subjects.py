"""Many subjects, each analysed alone, and side by side as far as memory allows."""

import threading
from collections.abc import Callable
from dataclasses import replace

import psutil

from ..core import cluster, progress
from ..core.errors import InputError
from ..core.journal import until_done
from ..core.parallel import CORES, batch_slices, parallel_map
from ..data.source import Source
from ..importing.one_by_one import subject_sources
from ..results.cohort import Cohort
from ..results.description import Analysis
from ..results.results import Results
from ..store.project import SavedView, with_excerpt

_ROOM = 4  # the memory to allow for each subject, in data matrices: others may have more runs than the first


def _cohort(analysis: Analysis, outcomes: dict[str, Results | str | None]) -> Cohort:
    """The subjects who have finished, in their own order. A problem is text."""
    cohort = Cohort(analysis, waiting=tuple(name for name, found in outcomes.items() if found is None))
    for name, found in outcomes.items():
        if isinstance(found, Results) and cohort.members and found.design.classes != cohort.first.design.classes:
            found = f"The classes differ from the others': {', '.join(found.design.classes)}."
        if isinstance(found, Results):
            cohort.members[name] = found
        elif found:
            cohort.failures[name] = found
    return cohort


def each_subject(
    analysis: Analysis, analyse: Callable[[Source, int], Results], on_update: Callable[[Cohort], None]
) -> Cohort:
    """`analyse` is given one subject's source, and the number of subjects."""
    sources, lock, sizes = subject_sources(analysis.data), threading.Lock(), []
    outcomes: dict[str, Results | str | None] = dict.fromkeys(sources)

    def one(name: str) -> None:
        try:
            with progress.part(1 / len(sources), name):
                results = analyse(sources[name], len(sources))
            sizes.append(results.dataset.values.nbytes)
            outcomes[name] = with_excerpt(results, SavedView())
        except InputError as error:
            outcomes[name] = str(error)
        with lock:
            if (cohort := _cohort(analysis, outcomes)).members:
                on_update(cohort)

    waiting, remote = list(sources), cluster.current.get()
    with until_done():
        while waiting and not sizes:  # The first to succeed shows how many will fit in memory.
            one(waiting.pop(0))
        if not sizes:
            raise InputError("No subject could be analysed. {}: {}".format(*next(iter(outcomes.items()))))
        fitting = max(1, psutil.virtual_memory().available // (_ROOM * sizes[0]))
        if remote:
            # Here each subject only reads its images and waits, so more of them than cores can be under way.
            parallel_map(one, waiting, threads=min(fitting, max(remote.threads, CORES)))
        else:
            for batch in batch_slices(len(waiting), len(sources) if fitting >= CORES else fitting):
                parallel_map(one, waiting[batch])
    return replace(_cohort(analysis, outcomes), complete=True)
