"""The forms in which analysts have their data. Each becomes the same `Inputs`."""

from ...core.errors import InputError
from ...data.source import Source
from .bids import from_bids
from .inputs import Inputs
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
    return _WAYS[given[0]](source) if given else Inputs.of(source.images)
