"""Extracts the 12-leads and the continuous waveforms of a ZOLL case."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
import numpy as np

from ingest.monitors.measurements import parse_lead_name, parse_measurement_name, with_derived_leads
from ingest.monitors.readings import (
    ReadingCollector,
    check_count,
    pack_floats,
    parse_device_number,
)
from ingest.monitors.zoll.clock import MonitorClock
from ingest.monitors.zoll.schema import CaseRecord, TwelveLeadRecord, WaveFrame, WaveRecord
from ingest.recording import (
    MAX_SAMPLES,
    SampleArray,
    TwelveLeadEcg,
    Waveform,
    WaveformSegment,
    to_timedelta,
)
from ingest.schema.signals import ECG_MEASUREMENTS, is_plausible

_MILLIVOLTS_PER_COUNT = 0.0025
# Frames follow each other to within a sample or two; more than this is a gap.
_JITTER_MS = 50
_FLOAT64_BYTES = 8
_decode_floats = msgspec.json.Decoder(list[float]).decode
# Some files have only numeric codes. These are the pairs seen in a file that has both forms.
_CHANNELS_BY_CODE = {
    "1": "Pads",
    "2": "12-Lead I",
    "4": "12-Lead III",
    "15": "CO2 mmHg, Waveform",
    "16": "SpO2 %, Waveform",
    "22": "Filtered ECG",
    "23": "Pads Impedance",
}


def read_twelve_lead(
    stored: TwelveLeadRecord, clock: MonitorClock, readings: ReadingCollector, waveforms: bool
) -> TwelveLeadEcg:
    """Return `stored` with its measurements, and its leads in mV if `waveforms`."""
    measurements = {}
    for name, value in stored.analysis_result.items():
        if measurement := parse_measurement_name(name):
            if is_plausible(ECG_MEASUREMENTS[measurement], parse_device_number(value)):
                measurements[measurement] = parse_device_number(value)
        elif name != "Statements":
            readings.add_unrecognized_name(name)
    leads = {
        lead: _to_sample_array(_decode_samples(counts)) * np.float32(_MILLIVOLTS_PER_COUNT)
        for name, counts in stored.lead_data.items()
        if waveforms and (lead := parse_lead_name(name))
    }
    return TwelveLeadEcg(
        taken_at=clock.correct_time(stored.std_hdr),
        rate=stored.sample_rate,
        leads=with_derived_leads(leads),
        measurements=measurements,
        statements=tuple(_iter_texts(stored.analysis_result.get("Statements"))),
    )


def _iter_texts(node: object) -> Iterator[str]:
    if isinstance(node, str) and node.strip():
        yield node.strip()[:200]
    elif isinstance(node, list | dict):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _iter_texts(child)


def _decode_samples(counts: msgspec.Raw) -> bytes:
    """Return the JSON list `counts` as packed float64."""
    check_count(len(counts) // 8, 1_000_000)
    return pack_floats(_decode_floats(counts))


def _to_sample_array(packed: bytes) -> SampleArray:
    numbers = np.frombuffer(packed)
    return np.where(np.abs(numbers) < 1 << 31, numbers, np.nan).astype(np.float32)


def read_waveforms(records: list[CaseRecord], clock: MonitorClock) -> dict[str, Waveform]:
    """Return the continuous channels in `records` by name, in device counts."""
    decode = msgspec.json.Decoder(WaveRecord, strict=False).decode
    stored = [decode(record.contin_wave_rec) for record in records if len(record.contin_wave_rec)]
    if not stored:
        return {}
    # The clock has whole seconds, so frames are placed by the millisecond counter.
    first = stored[0].std_hdr
    origin = clock.correct_time(first) - to_timedelta(first.msec_time / 1000)
    frames: defaultdict[str, dict[int, WaveFrame]] = defaultdict(dict)
    for waves in stored:
        for wave in waves.waveform if isinstance(waves.waveform, list) else [waves.waveform]:
            frame, code = wave.wave_rec, str(wave.wave_rec.wave_type)
            name = frame.wave_type_var or _CHANNELS_BY_CODE.get(code, f"WaveType {code}")
            frames[name][waves.std_hdr.msec_time] = frame
    channels, total = {}, 0
    for name, by_time in frames.items():
        segments = tuple(_iter_segments(by_time, origin))
        check_count(total := total + sum(len(part.samples) for part in segments), MAX_SAMPLES)
        millivolts = _MILLIVOLTS_PER_COUNT if name == "Pads" or parse_lead_name(name) else None
        channels[name] = Waveform(name, "counts", segments, millivolts)
    return channels


def _iter_segments(
    frames: dict[int, WaveFrame], origin: np.datetime64
) -> Iterator[WaveformSegment]:
    runs: list[tuple[int, float, list[bytes]]] = []
    expected = 0.0
    for time, frame in sorted(frames.items()):
        samples, rate = _decode_samples(frame.unpacked_samples), 1e6 / frame.sample_time
        if not runs or abs(time - expected) > _JITTER_MS or rate != runs[-1][1]:
            runs.append((time, rate, []))
        runs[-1][2].append(samples)
        expected = time + 1000 * (len(samples) // _FLOAT64_BYTES) / rate
    for time, rate, parts in runs:
        if len(values := _to_sample_array(b"".join(parts))):
            yield WaveformSegment(origin + to_timedelta(time / 1000), rate, values)
