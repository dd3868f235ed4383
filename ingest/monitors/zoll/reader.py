"""Detects a ZOLL case, decodes it and combines its records into a recording."""

import codecs
from dataclasses import replace

import msgspec

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.monitors.files import ExportFile
from ingest.monitors.readings import (
    ReadingCollector,
    check_count,
)
from ingest.monitors.zoll.clock import MonitorClock
from ingest.monitors.zoll.schema import (
    CaseRecord,
    IdentityRecord,
    ZollExport,
)
from ingest.monitors.zoll.trends import add_cuff_readings, add_trend
from ingest.monitors.zoll.waveforms import read_twelve_lead, read_waveforms
from ingest.recording import (
    Recording,
)

MAX_OBJECTS = 4_000_000


def exports(files: list[ExportFile]) -> list[list[ExportFile]]:
    """Return each of `files` that is a ZOLL case, as an export of its own."""
    return [
        [file]
        for file in files
        if file.head_ascii.startswith(b"{") and b'"ZOLL"' in file.head_ascii
    ]


def read(files: list[ExportFile], waveforms: bool) -> Recording:
    """Return the recording in the single case `files`, with its waveforms if `waveforms`."""
    (file,) = files
    try:
        return _build_recording(_read_records(file), waveforms)
    except InputError as error:
        raise error.with_location(str(file)) from error
    except RecursionError as error:
        raise InputError(Message("is nested too deeply"), str(file)) from error
    except (msgspec.DecodeError, UnicodeError) as error:
        if "truncated" in str(error):
            cause = Message("the file is cut short (truncated); export or copy it again")
        else:
            cause = Message(
                "is not a ZOLL case that can be read: {reason}", reason=str(error)[:200]
            )
        raise InputError(cause, str(file)) from error


def _read_records(file: ExportFile) -> list[CaseRecord]:
    content = file.read()
    check_count(content.count(b"{"), MAX_OBJECTS)
    cases = msgspec.json.decode(
        _to_json_document(content, file), type=ZollExport, strict=False
    ).zoll
    if len(cases.full_disclosure) > 1:
        count = len(cases.full_disclosure)
        raise InputError(Message("holds {count} incidents; export one at a time", count=count))
    records = [record for case in cases.full_disclosure for record in case.full_disclosure_record]
    return records + cases.report12_lead


def _to_json_document(content: bytearray, file: ExportFile) -> bytearray | str:
    """Return `content` for msgspec, which parses the device's own UTF-8 without a decoded copy."""
    if not content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content
    from ingest.core.text import decode_text  # Lazy import: only a re-saved file needs it.

    return decode_text(content, str(file))


def _build_recording(records: list[CaseRecord], waveforms: bool) -> Recording:
    readings = ReadingCollector()
    reports = [record.trend_rpt for record in records if record.trend_rpt]
    clock = MonitorClock([report.std_hdr for report in reports])
    for report, time in zip(reports, clock.report_times, strict=True):
        add_trend(report.trend, time, readings)
    add_cuff_readings(reports, clock, readings)
    ecgs = {
        ecg.taken_at: ecg
        for stored in filter(None, (record.ecg12_lead_rec for record in records))
        if (ecg := read_twelve_lead(stored, clock, readings, waveforms))
    }
    recording = replace(
        _read_identity(records, clock),
        warnings=clock.correction.warnings,
        waveforms=read_waveforms(records, clock) if waveforms else {},
        twelve_leads=tuple(ecgs[time] for time in sorted(ecgs)),
    )
    return readings.add_to_recording(recording)


def _read_identity(records: list[CaseRecord], clock: MonitorClock) -> Recording:
    """Skip `PatientInfo`, which holds device defaults such as a 45-year-old male."""
    case = next(filter(None, (record.new_case for record in records)), IdentityRecord())
    device = next(
        filter(None, (record.device_configuration for record in records)), IdentityRecord()
    )
    return Recording(
        device="ZOLL X Series",
        serial=device.device_serial_number,
        incident_id=case.unique_case_id,
        started_at=clock.correct_start_time(case.std_hdr) if case.std_hdr else None,
    )
