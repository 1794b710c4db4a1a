"""Which runs keep a journal, and how a later run recognises it."""

import hashlib
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version

from ..core.journal import journal
from .work import Work

LEAST_SECONDS = 30.0  # shorter work is not worth the hashing


def resumable(work: Work, seconds: float) -> AbstractContextManager[None]:
    if seconds < LEAST_SECONDS:
        return nullcontext()
    dataset = work.study.dataset
    about = (version("voxelsieve"), work.analysis.model_dump_json(), dataset.checksums, dataset.samples.to_csv())
    digest = hashlib.sha256(repr(about).encode())
    for row in (dataset.grid.ijk, *dataset.values):
        digest.update(row.tobytes())
    return journal(digest.hexdigest()[:32])
