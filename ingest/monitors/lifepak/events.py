"""Extracts vitals and beat marks from the events of LIFEPAK reports."""

from dataclasses import dataclass, field

import numpy as np

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.monitors.clock_changes import ClockCorrection, RecordSequence, correct_clock
from ingest.monitors.files import ExportFile
from ingest.monitors.lifepak.values import (
    OTHER_VALUE_BIT,
    EventValue,
    is_known_name,
    read_event_values,
)
from ingest.monitors.lifepak.xml import (
    XmlElement,
    describe_line,
    find_text,
    get_local_name,
    iter_elements,
)
from ingest.monitors.readings import (
    MAX_VALUES,
    ReadingCollector,
    check_count,
    parse_iso_time,
)
from ingest.monitors.units import build_kpa_warning, is_likely_kpa
from ingest.recording import TIME_DTYPE, Recording, TimeArray
from ingest.schema.signals import PRESSURE_SIGNALS, SIGNALS, is_plausible

_BEAT_BIT = OTHER_VALUE_BIT << 1


@dataclass
class _Report:
    """One file's beat marks and events with values, in file order."""

    times: list[np.datetime64] = field(default_factory=list)
    signal_masks: list[int] = field(default_factory=list)
    values_by_index: dict[int, tuple[EventValue, ...]] = field(default_factory=dict)
    seen_events: set[tuple[np.datetime64, tuple[EventValue, ...]]] = field(default_factory=set)


class IncidentEvents:
    """The merged events of one incident's reports, which may repeat each other's events."""

    def __init__(self) -> None:
        self.readings = ReadingCollector()
        self.beats: TimeArray = np.empty(0, TIME_DTYPE)
        self.power_on: np.datetime64 | None = None
        self.clock_correction: np.timedelta64 = np.timedelta64(0, "ms")
        self.clock_changes = ClockCorrection()
        self._cuffs: list[tuple[np.datetime64, tuple[float | None, ...]]] = []
        self._unitless_co2: list[tuple[np.datetime64, float]] = []
        self._value_count = self._beat_count = 0

    def read_reports(self, files: list[ExportFile]) -> None:
        """Read the events of `files`, with every time on the clock that was set last."""
        reports = [self._read_report(file) for file in files]
        sequences = [
            RecordSequence(
                np.array(report.times, TIME_DTYPE), np.array(report.signal_masks, np.int64)
            )
            for report in reports
        ]
        self.clock_changes = correct_clock(sequences, is_device=True)
        if self.power_on is not None:
            self.power_on = self.clock_changes.correct_start_time(self.power_on)
        for report, sequence, times in zip(
            reports, sequences, self.clock_changes.times, strict=True
        ):
            if self._beat_count:
                self.beats = np.append(self.beats, times[sequence.signal_masks == _BEAT_BIT])
            for index, values in report.values_by_index.items():
                self._add_values(times[index], values, list_unknown=True)

    def add_twelve_lead_event(self, event: XmlElement, file: ExportFile) -> None:
        """Add the vitals of one `event` of a 12-lead's report. Call `read_reports` first."""
        try:
            if event.get("Type") == "PowerOn":
                self._read_power_on(event)
            if values := self._read_values(event):
                time = self.clock_changes.correct_time(read_event_time(event))
                self._add_values(time, values, list_unknown=False)
        except InputError as error:
            raise error.with_location(str(file), describe_line(event)) from error

    def add_to_recording(self, recording: Recording) -> Recording:
        """Return `recording` with the readings and their warnings."""
        previous = None
        # Later events may repeat an old cuff reading, so an unchanged triple counts once.
        for time, pressures in sorted(self._cuffs, key=lambda cuff: cuff[0]):
            if pressures != previous:
                self.readings.add_cuff(time, pressures)
            previous = pressures
        warnings = self.clock_changes.warnings
        if self._unitless_co2 and _is_co2_in_kpa([value for _, value in self._unitless_co2]):
            warnings += (build_kpa_warning("VitalsCO2"),)
        else:
            for time, value in self._unitless_co2:
                self.readings.add("etco2", time, value)
        return self.readings.add_to_recording(recording, warnings)

    def _read_report(self, file: ExportFile) -> _Report:
        report, incidents = _Report(), set()
        for element in iter_elements(file, "Event", "Report"):
            if get_local_name(element) == "Report":
                incidents.add(element.get("IncidentID", ""))
            elif element.getparent() is not None:
                try:
                    self._read_event(element, report)
                except InputError as error:
                    raise error.with_location(str(file), describe_line(element)) from error
        if (count := len(incidents - {""})) > 1:  # A wrapper element can hold several reports.
            cause = Message("holds {count} incidents; export one at a time", count=count)
            raise InputError(cause, str(file))
        return report

    def _read_event(self, event: XmlElement, report: _Report) -> None:
        event_type = event.get("Type")
        if event_type == "QRSSense_Internal":
            report.times.append(read_event_time(event))
            report.signal_masks.append(_BEAT_BIT)
            self._beat_count += 1
            check_count(self._beat_count, MAX_VALUES)
        elif event_type == "PowerOn":
            self._read_power_on(event)
        if not (values := self._read_values(event)):
            return
        time = read_event_time(event)
        # Skip a duplicate event, which would look like a backward clock change.
        if (time, values) not in report.seen_events:
            report.seen_events.add((time, values))
            report.values_by_index[len(report.times)] = values
            report.times.append(time)
            report.signal_masks.append(sum({value.signal_bit for value in values}))

    def _read_power_on(self, event: XmlElement) -> None:
        if self.power_on is None:
            self.power_on = read_event_time(event)
            if device_time := find_text(event, "DateTime") or find_text(event, "DeviceTime"):
                self.clock_correction = self.power_on - parse_iso_time(device_time)

    def _read_values(self, event: XmlElement) -> tuple[EventValue, ...]:
        if values := read_event_values(event):
            self._value_count += len(values)
            check_count(self._value_count, MAX_VALUES)
        return values

    def _add_values(
        self, time: np.datetime64, values: tuple[EventValue, ...], list_unknown: bool
    ) -> None:
        cuff: dict[str, float] = {}
        for name, number, unit, signal, _, reading, is_valid in values:
            if not is_valid:
                if signal and is_plausible(SIGNALS[signal], number):
                    self.readings.add_flagged(signal, time)
            elif signal is None:
                self.readings.add_unused(name, time, number)
                if list_unknown and not is_known_name(name):
                    self.readings.add_unrecognized_name(name)
            elif reading is None:
                self.readings.add_unrecognized_name(f"{name} ({unit})")
            elif signal in PRESSURE_SIGNALS:
                cuff[signal] = reading
            elif signal == "etco2" and not unit:
                self._unitless_co2.append((time, reading))
            else:
                self.readings.add(signal, time, reading)
        if cuff:
            self._cuffs.append((time, tuple(map(cuff.get, PRESSURE_SIGNALS))))


def read_event_time(event: XmlElement) -> np.datetime64:
    """Return the `AdjustedTime` of `event`. Raises `InputError` if it is missing or invalid."""
    element = next(event.iterchildren("{*}AdjustedTime"), None)
    return parse_iso_time(None if element is None else element.text)


def read_twelve_lead_times(report: XmlElement) -> set[np.datetime64]:
    """Return the times of the `12Lead` events in `report`."""
    events = (element for element in report.iter() if get_local_name(element) == "Event")
    return {read_event_time(event) for event in events if event.get("Type") == "12Lead"}


def _is_co2_in_kpa(unitless_values: list[float]) -> bool:
    # The monitor gives mmHg as whole numbers, which are under 10 in a cardiac arrest.
    values = np.array(unitless_values)
    return bool((values % 1 > 0).any()) and is_likely_kpa("etco2", values)
