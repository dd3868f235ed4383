"""Converts the times of a ZOLL case's records to the monitor's last clock."""

import numpy as np

from ingest.monitors.clock_changes import (
    ClockCorrection,
    RecordSequence,
    correct_clock,
    correct_clock_by_counter,
)
from ingest.monitors.readings import (
    parse_iso_time,
)
from ingest.monitors.zoll.schema import RecordHeader
from ingest.recording import (
    TIME_DTYPE,
    to_timedelta,
)


class MonitorClock:
    """Converts record times to the monitor's last clock, from the trend reports' `headers`."""

    def __init__(self, headers: list[RecordHeader]) -> None:
        times = np.array([parse_iso_time(header.dev_date_time) for header in headers], TIME_DTYPE)
        self._counter = np.array([header.msec_time for header in headers], np.int64)
        by_counter = correct_clock_by_counter(times, self._counter)
        self._has_counter = by_counter is not None
        self.correction: ClockCorrection = by_counter or correct_clock(
            [RecordSequence(times, np.ones(len(times), np.int64))], is_device=True
        )
        self.report_times = self.correction.times[0]
        self.report_offsets = self.report_times - times

    def correct_time(self, header: RecordHeader) -> np.datetime64:
        """Return the time of a record that is not a trend report."""
        time = parse_iso_time(header.dev_date_time)
        if not (self._has_counter and self.correction.periods and header.msec_time):
            return self.correction.correct_time(time)
        index = np.abs(self._counter - header.msec_time).argmin()
        elapsed = to_timedelta((header.msec_time - int(self._counter[index])) / 1000)
        expected = self.report_times[index] + elapsed
        candidates = (
            time + to_timedelta(period.offset / 1000) for period in self.correction.periods
        )
        return min(candidates, key=lambda candidate: abs(candidate - expected))

    def correct_start_time(self, header: RecordHeader) -> np.datetime64:
        """Return the time of the record that opens the case."""
        return self.correction.correct_start_time(parse_iso_time(header.dev_date_time))
