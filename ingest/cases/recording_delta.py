"""Delta encoding of a growing recording: only the additions to a base version are stored."""

from dataclasses import replace

import numpy as np

from ingest.recording import Recording, TimeSeries


def compute_delta(base: Recording, extended: Recording) -> Recording | None:
    """Return the delta from `base` to `extended`, or None if `apply_delta` cannot reproduce it."""
    suffixes = {
        name: _get_changed_suffix(base.readings.get(name, TimeSeries()), series)
        for name, series in extended.readings.items()
    }
    delta = replace(
        extended,
        readings={name: suffix for name, suffix in suffixes.items() if len(suffix)},
        beats=extended.beats[len(base.beats) :],
        twelve_leads=extended.twelve_leads[len(base.twelve_leads) :],
        rhythm=_get_changed_suffix(base.rhythm, extended.rhythm),
    )
    return delta if apply_delta(base, delta) == extended else None


def apply_delta(base: Recording, delta: Recording) -> Recording:
    """Return `base` with `delta` applied."""
    updated = {
        name: _replace_suffix(base.readings.get(name, TimeSeries()), series)
        for name, series in delta.readings.items()
    }
    return replace(
        delta,
        readings={**base.readings, **updated},
        beats=np.concatenate([base.beats, delta.beats]),
        twelve_leads=base.twelve_leads + delta.twelve_leads,
        rhythm=_replace_suffix(base.rhythm, delta.rhythm),
    )


def _get_changed_suffix(base: TimeSeries, extended: TimeSeries) -> TimeSeries:
    """Return `extended` from its first difference on. The last ECG strip may be rescored."""
    count = min(len(base), len(extended))
    is_equal = base.times[:count] == extended.times[:count]
    is_equal &= np.isclose(base.values[:count], extended.values[:count], 0, 0, equal_nan=True)
    first_index = count if is_equal.all() else int(is_equal.argmin())
    return (
        extended.slice_since(extended.times[first_index])
        if first_index < len(extended)
        else TimeSeries()
    )


def _replace_suffix(base: TimeSeries, suffix: TimeSeries) -> TimeSeries:
    if not len(suffix):
        return base
    end = base.times.searchsorted(suffix.times[0])
    return TimeSeries(
        np.append(base.times[:end], suffix.times), np.append(base.values[:end], suffix.values)
    )
