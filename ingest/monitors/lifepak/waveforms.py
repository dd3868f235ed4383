"""Parses the channels of a LIFEPAK waveform file."""

import re
from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.monitors.files import ExportFile
from ingest.monitors.lifepak.xml import (
    XmlElement,
    describe_line,
    find_first,
    find_text,
    get_local_name,
    iter_elements,
)
from ingest.monitors.measurements import get_millivolts_per_unit, parse_lead_name
from ingest.monitors.readings import check_count, pack_floats, parse_device_number
from ingest.recording import MAX_SAMPLES, SampleArray, Waveform, WaveformSegment, to_timedelta

_MAX_SEGMENTS = 100_000
_CHUNK_CHARACTERS = 1 << 17
_OFFSET = re.compile(r"(?:(\d{1,2})\.)?(\d{1,3}):(\d\d):(\d\d(?:[.,]\d+)?)")
_PADS = re.compile("paddles|pads", re.IGNORECASE)
# Samples between brackets are a JSON list, and this decoder is twice as fast as numpy's.
_decode = msgspec.json.Decoder(list[float]).decode


class ChannelCollector:
    """Accumulates the segments of one or more waveform files, dropping duplicate segments."""

    def __init__(self) -> None:
        self._channels: dict[str, Waveform] = {}
        self._segments: dict[str, dict[np.datetime64, WaveformSegment]] = {}
        self._sample_count = self._segment_count = 0

    def read(self, file: ExportFile, origin: np.datetime64) -> None:
        """Add the segments of `file`, whose offsets are relative to `origin`."""
        channel = ""
        for element in iter_elements(file, "Channel", "Waveforms"):
            try:
                if get_local_name(element) == "Channel":
                    channel = (element.text or "").strip()[:80]
                elif get_local_name(element) == "Waveforms":
                    self._add_segment(channel, element, origin)
            except InputError as error:
                raise error.with_location(str(file), describe_line(element)) from error

    def build_waveforms(self) -> dict[str, Waveform]:
        """Return the waveforms by channel name, with their segments sorted by time."""
        return {
            name: replace(
                self._channels[name],
                segments=tuple(map(segments_by_start.__getitem__, sorted(segments_by_start))),
            )
            for name, segments_by_start in self._segments.items()
        }

    def _add_segment(self, channel: str, element: XmlElement, origin: np.datetime64) -> None:
        self._segment_count += 1
        check_count(self._segment_count, _MAX_SEGMENTS)
        self._channels.setdefault(channel, _make_empty_waveform(channel, element))
        segments_by_start = self._segments.setdefault(channel, {})
        data = _pop_sample_text(element)
        if not data.lstrip(",").strip():
            return
        count = data.count(",") + 1
        self._sample_count += count
        check_count(self._sample_count, MAX_SAMPLES)
        _check_length(element, count)
        start = origin + read_offset(element)
        if start not in segments_by_start or len(segments_by_start[start].samples) < count:
            segments_by_start[start] = WaveformSegment(
                start, _read_rate(element), _parse_samples(data, count, _read_scale(element))
            )


def read_offset(element: XmlElement) -> np.timedelta64:
    """Return the first `XOffset` below `element`, formatted as [days.]hours:minutes:seconds."""
    text = find_text(element, "XOffset") or "0:00:00"
    if not (match := _OFFSET.fullmatch(text)):
        raise InputError(Message("'{value}' is not a time", value=text[:40]))
    days, hours, minutes, seconds = (parse_device_number(part or 0) for part in match.groups())
    return to_timedelta(((days * 24 + hours) * 60 + minutes) * 60 + seconds)


def _make_empty_waveform(channel: str, element: XmlElement) -> Waveform:
    values = find_first(element, "YValues")
    unit = "" if values is None else values.get("unit", "")
    is_ecg = parse_lead_name(channel) or _PADS.search(channel)
    return Waveform(channel, unit, (), get_millivolts_per_unit(unit or "mV") if is_ecg else None)


def _pop_sample_text(element: XmlElement) -> str:
    """Return the sample text and free the parser's copy, which may be most of the file."""
    if (data := find_first(element, "Data")) is None:
        return ""
    text, data.text = data.text or "", None
    return text


def _read_rate(element: XmlElement) -> float:
    if not 1 <= (rate := parse_device_number(find_text(element, "SampleRate"))) <= 10_000:
        raise InputError(Message("the waveform has no usable sample rate"))
    return rate


def _read_scale(element: XmlElement) -> float:
    if np.isnan(scale := parse_device_number(find_text(element, "Scale") or 1)):
        raise InputError(Message("the waveform's scale is not a number"))
    return scale


def _check_length(element: XmlElement, count: int) -> None:
    """Compare `count` with the declared count, to detect samples split by decimal commas."""
    if count > 1.1 * (declared := parse_device_number(find_text(element, "NumberOfSamples"))) + 1:
        cause = Message(
            "the waveform has {count} samples where {declared} are declared",
            count=count,
            declared=int(declared),
        )
        raise InputError(cause)


def _parse_samples(data: str, count: int, scale: float) -> SampleArray:
    samples, offset = np.empty(count, np.float32), 0
    with np.errstate(all="ignore"):
        for chunk in _split_into_chunks(data):
            numbers = _parse_numbers(chunk)
            samples[offset : offset + len(numbers)] = np.frombuffer(pack_floats(numbers)) * scale
            offset += len(numbers)
    samples[np.isinf(samples)] = np.nan
    return samples


def _split_into_chunks(data: str) -> Iterator[str]:
    """Split `data` at commas, which bounds the size of each list of Python floats."""
    start = 0
    while (end := data.find(",", start + _CHUNK_CHARACTERS)) >= 0:
        yield data[start:end]
        start = end + 1
    yield data[start:]


def _parse_numbers(chunk: str) -> list[float]:
    try:
        return _decode(f"[{chunk}]") or [np.nan]
    except msgspec.DecodeError:  # An empty field, which is a missing sample, is not JSON.
        try:
            return [float(field) if field.strip() else np.nan for field in chunk.split(",")]
        except ValueError as error:
            raise InputError(Message("a sample of the waveform is not a number")) from error
