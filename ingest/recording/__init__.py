"""The `Recording` type that every monitor reader returns, and its parts.

Times are on the monitor's wall clock: naive, with millisecond resolution.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.times import to_wall_clock
from ingest.recording import serialization
from ingest.recording.serialization import StoredRecording, StoredSeries, StoredTwelveLead
from ingest.schema.signals import ECG_MEASUREMENTS, SIGNALS

if TYPE_CHECKING:
    import pandas as pd

TIME_DTYPE = np.dtype("datetime64[ms]")
MAX_SAMPLES = 120_000_000
type TimeArray = NDArray[np.datetime64]
type SampleArray = NDArray[np.float32]
type TimeLike = datetime | np.datetime64


def to_recording_time(time: TimeLike) -> np.datetime64:
    """Return `time` as a wall-clock `datetime64[ms]`."""
    return to_wall_clock(time) if isinstance(time, datetime) else time.astype(TIME_DTYPE)


def to_timedelta(seconds: float) -> np.timedelta64:
    """Return `seconds` as a `timedelta64[ms]`."""
    return np.timedelta64(round(seconds * 1000), "ms")


def _make_empty_times() -> TimeArray:
    return np.empty(0, TIME_DTYPE)


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """Values sorted by time. `from_unsorted` builds one from readings in any order."""

    times: TimeArray = field(default_factory=_make_empty_times)
    values: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))

    @classmethod
    def from_unsorted(cls, times: ArrayLike, values: ArrayLike) -> Self:
        """Return `values` sorted by `times`, without duplicate (time, value) pairs."""
        time_array, value_array = np.array(times, TIME_DTYPE), np.array(values, np.float64)
        if (time_array[1:] > time_array[:-1]).all():
            return cls(time_array, value_array)
        order = np.lexsort((value_array, time_array))
        is_first = np.ones(len(time_array), bool)
        is_first[1:] = (np.diff(time_array[order]).astype(np.int64) != 0) | (
            np.diff(value_array[order]) != 0
        )
        indices = np.sort(order[is_first])  # Different values at one time keep their input order.
        indices = indices[np.argsort(time_array[indices], kind="stable")]
        return cls(time_array[indices], value_array[indices])

    def __len__(self) -> int:
        return len(self.times)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, TimeSeries)
            and np.array_equal(self.times, other.times)
            and np.array_equal(self.values, other.values, equal_nan=True)
        )

    def __reduce__(self) -> tuple[Callable[[bytes, bytes], TimeSeries], tuple[bytes, bytes]]:
        """Pickle as bytes, which is several times faster than as two short arrays."""
        times, values = np.asarray(self.times, TIME_DTYPE), np.asarray(self.values, np.float64)
        return _unpickle_series, (times.tobytes(), values.tobytes())

    def slice_until(self, time: np.datetime64) -> TimeSeries:
        """Return the readings at or before `time`."""
        end = self.times.searchsorted(time, "right")
        return self if end == len(self.times) else TimeSeries(self.times[:end], self.values[:end])

    def slice_since(self, time: np.datetime64) -> TimeSeries:
        """Return the readings at or after `time`."""
        start = self.times.searchsorted(time, "left")
        return TimeSeries(self.times[start:], self.values[start:]) if start else self

    def with_value(self, time: np.datetime64, value: float) -> TimeSeries:
        """Return a copy with `value` added at `time`."""
        times, values = np.array([time], TIME_DTYPE), np.array([value], np.float64)
        if not len(self.times):
            return TimeSeries(times, values)
        return TimeSeries.from_unsorted(
            np.concatenate((self.times, times)), np.concatenate((self.values, values))
        )


def _unpickle_series(times: bytes, values: bytes) -> TimeSeries:
    return TimeSeries(np.frombuffer(times, TIME_DTYPE).copy(), np.frombuffer(values).copy())


@dataclass(frozen=True, eq=False)
class WaveformSegment:
    """A contiguous part of a waveform, sampled at `rate` Hz. NaN is a missing sample."""

    start: np.datetime64
    rate: float
    samples: SampleArray

    def slice_until(self, time: np.datetime64) -> WaveformSegment:
        """Return the samples at or before `time`."""
        count = int((time - self.start) / to_timedelta(1) * self.rate) + 1
        return replace(self, samples=self.samples[: max(count, 0)])


@dataclass(frozen=True, eq=False)
class Waveform:
    """One continuous channel, with the name and unit that the export gives it.

    `millivolts_per_unit` is set for a monitoring ECG, and is None for any other channel.
    """

    channel: str
    unit: str
    segments: tuple[WaveformSegment, ...]
    millivolts_per_unit: float | None = None

    def count_samples(self) -> int:
        """Return the number of samples that are not NaN."""
        return sum(int(np.count_nonzero(~np.isnan(segment.samples))) for segment in self.segments)

    def compute_mean(self) -> float | None:
        """Return the mean sample in `unit`, or None if there are no samples."""
        total = sum(
            float(np.nansum(segment.samples, dtype=np.float64)) for segment in self.segments
        )
        return total / count if (count := self.count_samples()) else None


@dataclass(frozen=True, eq=False)
class TwelveLeadEcg:
    """A diagnostic ECG. `leads` are in millivolts, and empty unless waveforms were read."""

    taken_at: np.datetime64
    rate: float = 500.0
    leads: Mapping[str, SampleArray] = field(default_factory=dict)
    measurements: Mapping[str, float] = field(default_factory=dict)
    statements: tuple[str, ...] = ()
    rhythm: float | None = None


@dataclass(frozen=True, eq=False)
class Recording:
    """One incident on one monitor. `Recording()` is empty.

    `readings` holds only signals that have a reading. `rhythm` holds each ECG strip's irregularity
    score at the strip's end time, or NaN if its quality was too low. `unused_readings` holds values
    that are not signals, under the export's names. `unrecognized_names` lists unknown names.
    """

    device: str = ""
    serial: str = ""
    incident_id: str = ""
    patient_id: str = ""
    started_at: np.datetime64 | None = None
    readings: Mapping[str, TimeSeries] = field(default_factory=dict)
    beats: TimeArray = field(default_factory=_make_empty_times)
    waveforms: Mapping[str, Waveform] = field(default_factory=dict)
    twelve_leads: tuple[TwelveLeadEcg, ...] = ()
    rhythm: TimeSeries = field(default_factory=TimeSeries)
    warnings: tuple[str, ...] = ()
    unused_readings: Mapping[str, TimeSeries] = field(default_factory=dict)
    unrecognized_names: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        """Compare the serialized forms."""
        return self is other or (isinstance(other, Recording) and _pack(self) == _pack(other))

    @property
    def last_reading_time(self) -> np.datetime64 | None:
        """The time of the last reading of any signal, or None."""
        return max((series.times[-1] for series in self.readings.values()), default=None)

    def slice_until(self, time: TimeLike) -> Recording:
        """Return the part recorded at or before `time`."""
        end = to_recording_time(time)
        return replace(
            self,
            readings=_drop_empty_series(
                {name: series.slice_until(end) for name, series in self.readings.items()}
            ),
            beats=self.beats[: self.beats.searchsorted(end, "right")],
            waveforms={
                name: replace(
                    wave, segments=tuple(segment.slice_until(end) for segment in wave.segments)
                )
                for name, wave in self.waveforms.items()
            },
            twelve_leads=tuple(ecg for ecg in self.twelve_leads if ecg.taken_at <= end),
            rhythm=self.rhythm.slice_until(end),
            unused_readings=_drop_empty_series(
                {name: series.slice_until(end) for name, series in self.unused_readings.items()}
            ),
        )

    def with_reading(self, signal: str, time: TimeLike, value: float) -> Recording:
        """Return a copy with a reading of `value` added to `signal` at `time`."""
        series = self.readings.get(signal, TimeSeries()).with_value(to_recording_time(time), value)
        return replace(self, readings={**self.readings, signal: series})

    def drop_reading(self, signal: str, time: TimeLike) -> Recording:
        """Return a copy without the readings of `signal` at `time`."""
        series = self.readings.get(signal, TimeSeries())
        is_kept = series.times != to_recording_time(time)
        remaining = TimeSeries(series.times[is_kept], series.values[is_kept])
        return replace(self, readings=_drop_empty_series({**self.readings, signal: remaining}))

    def shift_times(self, delta: timedelta | np.timedelta64) -> Recording:
        """Return a copy with `delta` added to every time."""
        offset = np.timedelta64(delta, "ms")

        def shift_series(series: TimeSeries) -> TimeSeries:
            return TimeSeries(series.times + offset, series.values)

        def shift_waveform(wave: Waveform) -> Waveform:
            segments = (replace(segment, start=segment.start + offset) for segment in wave.segments)
            return replace(wave, segments=tuple(segments))

        return replace(
            self,
            started_at=None if self.started_at is None else self.started_at + offset,
            readings={name: shift_series(series) for name, series in self.readings.items()},
            beats=self.beats + offset,
            waveforms={name: shift_waveform(wave) for name, wave in self.waveforms.items()},
            twelve_leads=tuple(replace(e, taken_at=e.taken_at + offset) for e in self.twelve_leads),
            rhythm=shift_series(self.rhythm),
            unused_readings={
                name: shift_series(series) for name, series in self.unused_readings.items()
            },
        )

    def to_frame(self) -> pd.DataFrame:
        """Return `readings` with a column for each signal, in its unit, and an index `time`.

        A signal without a reading at a row's time is NaN. Different values of one signal at one
        time get a row each, so no reading is lost and the index may repeat.
        """
        import pandas as pd  # Not needed at start-up.

        columns = {}
        for name, series in self.readings.items():
            occurrence = np.arange(len(series)) - series.times.searchsorted(series.times)
            index = pd.MultiIndex.from_arrays([series.times, occurrence], names=["time", None])
            columns[name] = pd.Series(series.values, index)
        if not columns:
            return pd.DataFrame(index=pd.DatetimeIndex(_make_empty_times(), name="time"))
        return pd.DataFrame(columns).sort_index().droplevel(1)

    def to_bytes(self) -> bytes:
        """Serialize, omitting `waveforms`, `unused_readings` and `unrecognized_names`."""
        return serialization.compress_recording(_pack(self))

    @staticmethod
    def from_bytes(stored: bytes) -> Recording:
        """Invert `to_bytes`. Raise InputError if `stored` is corrupt or of a newer version."""
        try:
            return _unpack(serialization.decode_recording(stored))
        except (ValueError, KeyError, OverflowError) as error:
            raise InputError(Message("the stored recording is damaged")) from error


def _drop_empty_series(readings: Mapping[str, TimeSeries]) -> dict[str, TimeSeries]:
    return {name: series for name, series in readings.items() if len(series)}


def _pack(recording: Recording) -> bytes:
    started_at = recording.started_at
    stored = StoredRecording(
        identity=(recording.device, recording.serial, recording.incident_id, recording.patient_id),
        started_at=None if started_at is None else serialization.encode_time(started_at),
        readings={name: _pack_series(series) for name, series in recording.readings.items()},
        beats=serialization.encode_times(recording.beats),
        twelve_leads=[_pack_twelve_lead(ecg) for ecg in recording.twelve_leads],
        rhythm=_pack_series(recording.rhythm),
        warnings=[serialization.encode_warning(warning) for warning in recording.warnings],
    )
    return serialization.encode_recording(stored)


def _unpack(stored: StoredRecording) -> Recording:
    readings = {name: _unpack_series(series) for name, series in stored.readings.items()}
    if not all(name in SIGNALS and len(series) for name, series in readings.items()):
        raise ValueError(f"readings has an unknown or empty signal: {list(readings)}")
    device, serial, incident_id, patient_id = stored.identity
    return Recording(
        device=device,
        serial=serial,
        incident_id=incident_id,
        patient_id=patient_id,
        started_at=None if stored.started_at is None else np.datetime64(stored.started_at, "ms"),
        readings=readings,
        beats=serialization.decode_times(stored.beats),
        twelve_leads=tuple(_unpack_twelve_lead(ecg) for ecg in stored.twelve_leads),
        rhythm=_unpack_series(stored.rhythm),
        warnings=tuple(serialization.decode_warning(*warning) for warning in stored.warnings),
    )


def _pack_series(series: TimeSeries) -> StoredSeries:
    steps = serialization.encode_times(series.times)
    return StoredSeries(steps, series.values.astype("<f8").tobytes())


def _unpack_series(stored: StoredSeries) -> TimeSeries:
    if len(stored.steps) != len(stored.values):
        raise ValueError(f"steps has {len(stored.steps)} bytes, values {len(stored.values)}")
    return TimeSeries(serialization.decode_times(stored.steps), np.frombuffer(stored.values, "<f8"))


def _pack_twelve_lead(ecg: TwelveLeadEcg) -> StoredTwelveLead:
    return StoredTwelveLead(
        taken_at=serialization.encode_time(ecg.taken_at),
        rate=float(ecg.rate),
        leads={name: samples.astype("<f4").tobytes() for name, samples in ecg.leads.items()},
        measurements={name: float(value) for name, value in ecg.measurements.items()},
        statements=ecg.statements,
        rhythm=ecg.rhythm,
    )


def _unpack_twelve_lead(stored: StoredTwelveLead) -> TwelveLeadEcg:
    if not stored.measurements.keys() <= ECG_MEASUREMENTS.keys():
        raise ValueError(f"measurements has an unknown name: {list(stored.measurements)}")
    leads = {name: np.frombuffer(samples, "<f4") for name, samples in stored.leads.items()}
    taken_at = np.datetime64(stored.taken_at, "ms")
    return TwelveLeadEcg(
        taken_at=taken_at,
        rate=stored.rate,
        leads=leads,
        measurements=stored.measurements,
        statements=stored.statements,
        rhythm=stored.rhythm,
    )
