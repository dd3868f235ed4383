"""Combines the files of one LIFEPAK incident into a recording."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.monitors.files import ExportFile
from ingest.monitors.lifepak.events import IncidentEvents, read_event_time, read_twelve_lead_times
from ingest.monitors.lifepak.incidents import MAX_TWELVE_LEADS, ReportHeader, get_header
from ingest.monitors.lifepak.twelve_leads import read_findings
from ingest.monitors.lifepak.waveforms import ChannelCollector, read_offset
from ingest.monitors.lifepak.xml import XmlElement, find_first, find_text, iter_elements
from ingest.monitors.measurements import parse_lead_name, with_derived_leads
from ingest.monitors.readings import parse_iso_time, sort_unique_times
from ingest.recording import Recording, TwelveLeadEcg, Waveform


def read(files: list[ExportFile], waveforms: bool) -> Recording:
    """Return the recording in one incident's `files`, with its waveforms if `waveforms`."""
    headers = {file: file_header for file in files if (file_header := get_header(file))}
    events, channels = IncidentEvents(), ChannelCollector()
    events.read_reports(
        [
            file
            for file, header in headers.items()
            if not header.is_waveform and not header.is_twelve_lead
        ]
    )
    for file, header in headers.items():
        if waveforms and header.is_waveform and not header.is_twelve_lead:
            origin = (
                _read_acquisition_time(header, events)
                if events.power_on is None
                else events.power_on
            )
            channels.read(file, _require_time(origin, file))
    ecgs = [
        _read_twelve_lead(pair, events, waveforms) for pair in _group_twelve_lead_files(headers)
    ]
    ecgs.sort(key=lambda ecg: ecg[0].taken_at)
    recording = replace(
        _read_identity(list(headers.values())),
        started_at=events.power_on,
        beats=sort_unique_times(events.beats),
        waveforms=(ecgs[-1][1] if ecgs else {}) | channels.build_waveforms(),
        twelve_leads=tuple(ecg for ecg, _ in ecgs),
    )
    return events.add_to_recording(recording)


def _read_identity(headers: list[ReportHeader]) -> Recording:
    roots = [header.root for header in headers if header.root is not None]
    serials = (find_text(root, "SerialNumber") for root in roots)
    return Recording(
        device=next((header.device for header in headers if header.device), "LIFEPAK"),
        serial=next(filter(None, serials), ""),
        incident_id=next((header.incident_id for header in headers if header.incident_id), ""),
        patient_id=next((header.patient_id for header in headers if header.patient_id), ""),
    )


def _group_twelve_lead_files(
    headers: dict[ExportFile, ReportHeader],
) -> list[dict[ExportFile, ReportHeader]]:
    pairs: defaultdict[str, dict[ExportFile, ReportHeader]] = defaultdict(dict)
    for file, header in headers.items():
        if header.is_twelve_lead:
            pairs[file.name.lower().replace("_waveform", "")][file] = header
        if len(pairs) > MAX_TWELVE_LEADS:
            cause = Message("holds more than {limit} 12-leads", limit=MAX_TWELVE_LEADS)
            raise InputError(cause, str(file))
    return list(pairs.values())


def _read_twelve_lead(
    pair: dict[ExportFile, ReportHeader], events: IncidentEvents, waveforms: bool
) -> tuple[TwelveLeadEcg, dict[str, Waveform]]:
    report_file = next((file for file, header in pair.items() if not header.is_waveform), None)
    trace_file = next((file for file, header in pair.items() if header.is_waveform), None)
    report = None if report_file is None else next(iter_elements(report_file))
    if report_file and report is not None:
        for event in report.iter("{*}Event"):
            events.add_twelve_lead_event(event, report_file)
    first_file = next(iter(pair))
    try:
        taken_at = _find_twelve_lead_time(report, pair[trace_file] if trace_file else None, events)
    except InputError as error:
        raise error.with_location(str(first_file)) from error
    ecg = TwelveLeadEcg(_require_time(taken_at, first_file))
    if report is not None:
        measurements, statements = read_findings(report, events.readings)
        ecg = replace(ecg, measurements=measurements, statements=statements)
    return _add_traces(ecg, trace_file, events) if waveforms and trace_file else (ecg, {})


def _add_traces(
    ecg: TwelveLeadEcg, file: ExportFile, events: IncidentEvents
) -> tuple[TwelveLeadEcg, dict[str, Waveform]]:
    channels = ChannelCollector()
    channels.read(file, ecg.taken_at)
    traces, leads, rate = channels.build_waveforms(), {}, None
    for name, trace in traces.items():
        if (lead := parse_lead_name(name)) and trace.segments:
            segment = max(trace.segments, key=lambda part: len(part.samples))
            rate = rate or segment.rate
            if trace.millivolts_per_unit and segment.rate == rate:
                leads[lead] = segment.samples * np.float32(trace.millivolts_per_unit)
            else:  # Omit the lead, which would be drawn at the wrong scale.
                events.readings.add_unrecognized_name(f"{name} ({trace.unit}, {segment.rate:g} Hz)")
    ecg = replace(ecg, rate=rate or ecg.rate, leads=with_derived_leads(leads))
    # The 12-lead is scored as a whole, so its channels are not monitoring leads as well.
    return ecg, {name: replace(trace, millivolts_per_unit=None) for name, trace in traces.items()}


def _find_twelve_lead_time(
    report: XmlElement | None, trace: ReportHeader | None, events: IncidentEvents
) -> np.datetime64 | None:
    if report is not None and len(times := read_twelve_lead_times(report)) == 1:
        return events.clock_changes.correct_time(times.pop())
    if (
        trace
        and trace.root is not None
        and (acquired := _read_acquisition_time(trace, events)) is not None
    ):
        return acquired + read_offset(trace.root)
    event_times = () if report is None else map(read_event_time, report.iter("{*}Event"))
    return max(map(events.clock_changes.correct_time, event_times), default=events.power_on)


def _read_acquisition_time(waveform: ReportHeader, events: IncidentEvents) -> np.datetime64 | None:
    """Return the waveform file's start time, converted to the corrected clock, or None."""
    record = None if waveform.root is None else find_first(waveform.root, "Record")
    if record is None:
        return None
    try:
        time = parse_iso_time(f"{record.get('acquisitionDate')}T{record.get('acquisitionTime')}")
    except InputError:
        return None
    return events.clock_changes.correct_time(time + events.clock_correction)


def _require_time(time: np.datetime64 | None, file: ExportFile) -> np.datetime64:
    if time is None:
        # Parse the file first, to report corruption, which is the likelier cause.
        for _ in iter_elements(file, "Waveforms", "Event"):
            pass
        raise InputError(Message("does not say when it was recorded"), str(file))
    return time
