"""Reads one resting 12-lead from Philips Sierra XML, HL7 aECG or DICOM, with ecgdatakit."""

import re
import warnings
from io import BytesIO
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from ingest.core.archive import MEGABYTE
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.monitors.files import ExportFile
from ingest.monitors.lifepak.xml import get_head_tree, get_local_name, iter_elements
from ingest.monitors.measurements import (
    get_millivolts_per_unit,
    parse_lead_name,
    with_derived_leads,
)
from ingest.recording import Recording, SampleArray, TwelveLeadEcg, to_recording_time
from ingest.schema.signals import ECG_MEASUREMENTS, is_plausible

if TYPE_CHECKING:
    from ecgdatakit.models import ECGRecord, Lead

type _Format = Literal["Philips Sierra XML", "HL7 aECG", "DICOM"]

MAX_FILE_BYTES = 8 * MEGABYTE
MAX_SECONDS = 120
_MIN_RATE_HZ, _MAX_RATE_HZ = 100, 8000
_MAX_STATEMENTS = 30
_MAX_TEXT_LENGTH = 200
_DICOM_MAGIC = slice(128, 132)
_FORMATS_BY_ROOT: dict[str, _Format] = {
    "restingecgdata": "Philips Sierra XML",
    "AnnotatedECG": "HL7 aECG",
}
_DOCTYPE = re.compile(rb"<!DOCTYPE\s+(\w+)")
_MEASUREMENT_ATTRIBUTES = {
    "ecg_rate": "heart_rate",
    "ecg_pr": "pr_interval",
    "ecg_qrs": "qrs_duration",
    "ecg_qt": "qt_interval",
    "ecg_qtc": "qtc_bazett",
    "ecg_p_axis": "p_axis",
    "ecg_qrs_axis": "qrs_axis",
    "ecg_t_axis": "t_axis",
}


def exports(files: list[ExportFile]) -> list[list[ExportFile]]:
    """Return each of `files` that is in one of the three formats, as an export of its own."""
    return [[file] for file in files if _detect_format(file)]


def read(files: list[ExportFile], waveforms: bool) -> Recording:
    """Return the 12-lead in the single file `files`, with its leads in mV if `waveforms`."""
    (file,) = files
    format_name = _detect_format(file)
    assert format_name
    record = _parse_record(file, format_name)
    if record.recording.date is None:
        raise InputError(Message("the ECG has no acquisition time"), str(file))
    taken_at = to_recording_time(record.recording.date)
    rate, leads = _convert_leads(record, file)
    values = {
        name: getattr(record.measurements, attribute)
        for name, attribute in _MEASUREMENT_ATTRIBUTES.items()
    }
    measurements = {
        name: float(value)
        for name, value in values.items()
        if value is not None and is_plausible(ECG_MEASUREMENTS[name], value)
    }
    texts = (_clean_text(statement[0]) for statement in record.interpretation.statements)
    statements = tuple(filter(None, texts))[:_MAX_STATEMENTS]
    device = record.recording.device
    return Recording(
        device=_clean_text(device.model) or format_name,
        serial=_clean_text(device.serial_number),
        patient_id=_clean_text(record.patient.patient_id),
        started_at=taken_at,
        twelve_leads=(
            TwelveLeadEcg(taken_at, rate, leads if waveforms else {}, measurements, statements),
        ),
    )


def _detect_format(file: ExportFile) -> _Format | None:
    if file.head[_DICOM_MAGIC] == b"DICM":
        return "DICOM"
    if (root := get_head_tree(file)) is not None:
        return _FORMATS_BY_ROOT.get(get_local_name(root))
    doctype = _DOCTYPE.search(file.head_ascii)
    return _FORMATS_BY_ROOT.get(doctype[1].decode()) if doctype else None


class _MemoryPath(NamedTuple):
    """Stands in for the `Path` from which one of the library's XML parsers reads."""

    content: bytes

    def __str__(self) -> str:
        return "the file"

    def read_bytes(self) -> bytes:
        return self.content


def _parse_record(file: ExportFile, format_name: _Format) -> ECGRecord:
    """Parse `file` in memory: unpacking it would leave patient data on disk, unencrypted."""
    content = bytes(file.read(MAX_FILE_BYTES))
    if format_name != "DICOM":
        list(iter_elements(file))  # Rejects a DOCTYPE, deep nesting and truncation.
    # The library's warnings can quote patient data, and Ictus validates what it uses.
    with warnings.catch_warnings(action="ignore"):
        try:
            if format_name == "DICOM":
                return _parse_dicom(content)
            return _parse_xml(content, format_name)
        except Exception as error:  # Malformed input raises many types inside the library.
            cause = Message(
                "is not a valid {format} ECG: {reason}",
                format=format_name,
                reason=truncate_for_message(str(error)),
            )
            raise InputError(cause, str(file)) from error


def _parse_xml(content: bytes, format_name: _Format) -> ECGRecord:
    # Lazy imports: detecting a format must not load the library.
    from ecgdatakit.parsing.parsers.hl7_aecg import HL7aECGParser
    from ecgdatakit.parsing.parsers.sierra_xml import SierraXMLParser

    parser_type = HL7aECGParser if format_name == "HL7 aECG" else SierraXMLParser
    # `parse` accepts only a path, so a private copy of it runs with `Path` rebound.
    method = parser_type.parse
    parse = FunctionType(method.__code__, method.__globals__ | {"Path": lambda path: path})
    record: ECGRecord = parse(parser_type(), _MemoryPath(content))
    return record


def _parse_dicom(content: bytes) -> ECGRecord:
    from ecgdatakit.parsing.parsers.dicom_waveform import DICOMWaveformParser
    from pydicom import dcmread
    from pydicom.filereader import read_dataset, read_preamble
    from pydicom.uid import DeflatedExplicitVRLittleEndian

    # pydicom inflates a deflated data set without a size limit, so check the file's group 2 first.
    read_preamble(stream := BytesIO(content), force=False)
    file_meta = read_dataset(
        stream,
        is_implicit_VR=False,
        is_little_endian=True,
        stop_when=lambda tag, *_: tag.group != 2,
    )
    if file_meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
        raise ValueError("deflate is not supported")
    return DICOMWaveformParser()._parse_dataset(dcmread(BytesIO(content)), Path("the file"))


def _convert_leads(record: ECGRecord, file: ExportFile) -> tuple[float, dict[str, SampleArray]]:
    """Return the sampling rate in Hz and the standard leads in mV, or raise `InputError`."""
    by_name: dict[str, Lead] = {}
    for lead in record.leads:
        if (name := parse_lead_name(lead.label)) and len(lead.samples):
            by_name.setdefault(name, lead)
    if not by_name:
        raise InputError(Message("the ECG has no standard lead"), str(file))
    rate, *other_rates = {float(lead.sampling_rate) for lead in by_name.values()}
    if other_rates or not _MIN_RATE_HZ <= rate <= _MAX_RATE_HZ:
        cause = Message(
            "the leads need one sampling rate from {low} to {high} Hz",
            low=_MIN_RATE_HZ,
            high=_MAX_RATE_HZ,
        )
        raise InputError(cause, str(file))
    if any(len(lead.samples) > MAX_SECONDS * rate for lead in by_name.values()):
        cause = Message("the ECG is longer than {seconds} s", seconds=MAX_SECONDS)
        raise InputError(cause, str(file))
    leads = {name: _convert_to_millivolts(lead, file) for name, lead in by_name.items()}
    return rate, with_derived_leads(_trim_zero_padding(leads))


def _convert_to_millivolts(lead: Lead, file: ExportFile) -> SampleArray:
    scale = get_millivolts_per_unit(lead.resolution_unit if lead.is_raw else lead.units)
    if scale is None or (lead.is_raw and not lead.resolution):
        raise InputError(Message("the ECG has no voltage scale"), str(file))
    samples = lead.to_physical().samples if lead.is_raw else lead.samples
    return np.asarray(samples * scale, np.float32)


def _trim_zero_padding(leads: dict[str, SampleArray]) -> dict[str, SampleArray]:
    """Drop the trailing samples that are 0 in every lead: drawn, they would look like asystole."""
    length = max(len(np.trim_zeros(samples, "b")) for samples in leads.values())
    return {name: samples[:length] for name, samples in leads.items()} if length else leads


def _clean_text(text: str | None) -> str:
    return " ".join((text or "")[:_MAX_TEXT_LENGTH].split())
