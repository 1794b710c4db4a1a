"""Leaving out the subjects, runs and samples that the analyst names.

Maps and whole runs are not read at all. A volume within a run is censored: it keeps its place in time, loses its label,
and gets a regressor of its own, so that it has no say in the run's trend, its scale or a GLM.
"""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.notices import Notice
from ..data.leave_out import named_by, parse_rule, rule_text, same_subject
from ..data.source import Source
from .runs import Run

_MAX_LISTED = 10


def _rules_that_apply(source: Source) -> list[str]:
    """When only some subjects are read, the rules for the others name nothing."""
    rules = []
    for rule in source.leave_out:
        subject = parse_rule(rule).get("subject")
        if subject and source.subjects and not any(same_subject(subject, name) for name in source.subjects):
            continue
        rules.append(rule)
    return rules


def samples_to_drop(samples: pd.DataFrame, runs: list[Run], source: Source, notices: list[str]) -> Array:
    """Whether each sample is left unread. `notices` gets the count of all that is left out."""
    rules = _rules_that_apply(source)
    named = np.zeros(len(samples), bool)
    for rule in rules:
        rows = named_by(rule, samples)
        if not rows.any():
            raise InputError(f"{source.origin}: cannot leave out {rule_text(rule)}, because there is no such sample.")
        named |= rows
    if not rules:
        return named
    if named.all():
        raise InputError(f"{source.origin}: every sample is left out.")

    listed = [rule_text(rule) for rule in rules[:_MAX_LISTED]]
    if len(rules) > _MAX_LISTED:
        listed.append(f"and {len(rules) - _MAX_LISTED} more")
    noun = "volumes" if runs else "maps"
    text = f"The analyst left out {named.sum():,} of the {len(named):,} {noun} ({'; '.join(listed)})."
    for run in runs:
        named[run.rows] = named[run.rows].all()
    notices.append(Notice(text, kind="method"))
    return named


def censored(samples: pd.DataFrame, source: Source) -> Array:
    """Whether each of the samples that are read is left out all the same."""
    named = np.zeros(len(samples), bool)
    for rule in source.leave_out:
        named |= named_by(rule, samples)
    return named


def censor_volumes(samples: pd.DataFrame, runs: list[Run], source: Source) -> Array:
    """Take the labels from the volumes that are left out, and give each a regressor. Return which they are."""
    named = censored(samples, source)
    if not named.any():
        return named
    samples.loc[named, "label"] = ""
    for run in runs:
        if not named[run.rows].any():
            continue
        regressors = np.eye(len(run))[:, named[run.rows]]
        if run.confounds is not None:
            regressors = np.hstack([run.confounds, regressors])
        run.confounds = regressors
    return named
