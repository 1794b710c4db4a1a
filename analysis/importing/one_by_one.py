"""The subjects of a source, each as a source of its own."""

from collections.abc import Callable
from typing import TypeVar

from natsort import natsorted

from ..core.errors import InputError
from ..data.leave_out import remaining_subjects
from ..data.source import Source
from .sources import bids
from .sources.naming import subject_in
from .sources.tables import read_labels

Outcome = TypeVar("Outcome")


def subject_sources(source: Source) -> dict[str, Source]:
    """No image is opened here, so one that is broken cannot hide the other subjects."""
    single = source.replace(each_subject=False)
    if source.bids:
        found = {f"sub-{name}": single for name in bids.options(bids.find_runs(source.bids))["subjects"]}
    elif source.labels and "subject" in (table := read_labels(source.labels[0], source)):
        found = dict.fromkeys(table["subject"], single)
    elif source.labels:
        found = {name: single for path in source.images if (name := subject_in(path))}
    else:
        lists = {field: getattr(source, field) for field in ("images", "events", "onsets", "confounds")}
        found = {
            name: single.replace(
                **{field: [p for p in paths if subject_in(p) == name] for field, paths in lists.items()}
            )
            for name in filter(None, map(subject_in, source.images))
        }
    wanted = {name.removeprefix("sub-") for name in source.subjects}
    remaining = remaining_subjects(list(found), source.leave_out)
    names = natsorted(name for name in remaining if not wanted or name.removeprefix("sub-") in wanted)
    if not names:
        raise InputError(f"{source.origin}: no subjects were found, by a subject column or by sub- in the file names.")
    return {name: found[name].replace(subjects=[name]) for name in names}


def first_good(source: Source, attempt: Callable[[Source], Outcome]) -> Outcome:
    """`attempt` on the source or, if its subjects go one by one, on the first for whom it works."""
    problems = []
    for own in subject_sources(source).values() if source.each_subject else [source]:
        try:
            return attempt(own)
        except InputError as error:
            problems.append(error)
    raise problems[0]
