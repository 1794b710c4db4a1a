"""Regressors: events convolved with SPM's canonical haemodynamic response."""

import numpy as np
from scipy import special

from ..core.arrays import Array

_LENGTH = 32.0  # seconds
_IMPULSE = 1 / 50  # in TRs: the duration of an event that has none, as in nilearn


def _step_response(delay: Array) -> Array:
    """The integral of the difference of two gamma densities, which makes the convolution exact."""
    delay = np.clip(delay, 0, _LENGTH)
    return special.gammainc(6, delay) - special.gammainc(16, delay) / 6


def event_regressors(onsets: Array, durations: Array, times: Array) -> Array:
    """Volumes x events. The response to a long event levels off at 1."""
    durations = np.fmax(durations, _IMPULSE * (times[-1] - times[0]) / max(len(times) - 1, 1))
    delay = times[:, None] - onsets
    return (_step_response(delay) - _step_response(delay - durations)) / _step_response(np.array(_LENGTH))


def is_measurable(onsets: Array, durations: Array, times: Array) -> Array:
    """Whether the volumes catch a tenth of the height of each event's own response, however short the event is."""
    whole = event_regressors(np.full(len(onsets), times[0]), durations, times)
    return event_regressors(onsets, durations, times).max(axis=0) > 0.1 * whole.max(axis=0)
