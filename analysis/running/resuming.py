"""Which runs keep a journal, and how a later run recognises it."""

import hashlib
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version

import numpy as np
from isal import isal_zlib

from ..classifiers.scikit import ScikitLearn
from ..core.journal import journal
from .work import Work

MIN_SECONDS = 30.0  # shorter work is not worth the hashing


def resumable(work: Work, seconds: float) -> AbstractContextManager[None]:
    """Keep a journal of the block if it is long, under a name that changes with the settings and the data."""
    if seconds < MIN_SECONDS:
        return nullcontext()
    if any(isinstance(classifier, ScikitLearn) for classifier in work.classifiers):
        return nullcontext()  # The settings hold only its name, so another object's folds could pass for its own.
    dataset = work.study.dataset
    identity = (version("voxelsieve"), work.analysis.model_dump_json(), dataset.checksums, dataset.samples.to_csv())
    # The files have their checksums. This quick one is for data that was made or changed in memory.
    contents = [isal_zlib.crc32(np.ascontiguousarray(row)) for row in (dataset.grid.ijk, *dataset.values)]
    return journal(hashlib.sha256(repr((identity, contents)).encode()).hexdigest()[:32])
