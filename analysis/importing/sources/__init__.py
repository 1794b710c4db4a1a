"""The forms in which analysts have their data. Each becomes the same `Inputs`."""

from ...core.errors import InputError
from ...data.source import Source
from ...files.in_memory import CANNOT_REPEAT, is_in_memory
from .bids import from_bids
from .inputs import Inputs
from .naming import natural_order
from .onsets import from_event_files
from .spm import from_spm
from .subjects import from_groups, from_participants
from .tables import from_labels

_WAYS = {
    "labels": from_labels,
    "events": from_event_files,
    "onsets": from_event_files,
    "bids": from_bids,
    "spm": from_spm,
    "groups": from_groups,
    "participants": from_participants,
}


def gather(source: Source) -> Inputs:
    given = [name for name in _WAYS if getattr(source, name)]
    if len(given) > 1:
        raise InputError(f"The conditions come from one place: give either {given[0]} or {given[1]}, not both.")
    if source.in_memory:
        _refuse_unclear_pairing(source)
    inputs = _WAYS[given[0]](source) if given else Inputs.of(source.images)
    if source.in_memory:
        inputs.notices.append(CANNOT_REPEAT)
    return inputs


def _refuse_unclear_pairing(source: Source) -> None:
    """What is in memory has no name to be matched by, and cannot follow files that are put in natural order."""
    if source.participants and any(map(is_in_memory, source.images)):
        raise InputError(
            "Participants are matched to the images' file names, and images in memory have none. "
            "Give the table as labels, with a row for each map in the images' order."
        )
    if not (source.events or source.confounds):
        return
    lists = (source.images, source.events, source.confounds)
    if is_in_memory(source.labels) or any(is_in_memory(path) for paths in lists for path in paths):
        for paths in lists:
            if natural_order(paths) != list(paths):
                raise InputError(
                    f"{paths[0].name} and the files after it are in text order (10 before 2), so it is unclear how "
                    "they pair with the inputs in memory. Put every list in natural order, as natsort.natsorted does."
                )
