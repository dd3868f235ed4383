"""Detects LIFEPAK export files, and groups them by incident."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from weakref import WeakKeyDictionary

from ingest.monitors.files import ExportFile, list_existing_files
from ingest.monitors.lifepak.xml import XmlElement, find_first, find_text, get_head_tree

MAX_TWELVE_LEADS = 40
_MAX_LISTED_FILES = 64
_PARTS = ("TrendData", "Continuous", "Continuous_Waveform", "CprEventLog")
_NAME = re.compile(
    r"(?P<prefix>.*?)(?:trenddata|continuous|cpreventlog|(?P<ecg>12[- _]?lead[ _]?\d*))"
    r"(?P<waveform>_waveform)?\.xml",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ReportHeader:
    """Metadata from a file's first bytes and its name. `root` is None if the file is corrupt."""

    root: XmlElement | None
    incident_id: str
    patient_id: str
    device: str
    prefix: str
    is_waveform: bool
    is_twelve_lead: bool


_header_cache: WeakKeyDictionary[ExportFile, ReportHeader | None] = WeakKeyDictionary()


def get_header(file: ExportFile) -> ReportHeader | None:
    """Return the cached header of a CODE-STAT `file`, or None for any other file."""
    if file not in _header_cache:
        _header_cache[file] = _read_header(file)
    return _header_cache[file]


def exports(files: list[ExportFile]) -> list[list[ExportFile]]:
    """Group `files` by `IncidentID`. A file without one joins the reports with its name prefix."""
    headers = {
        file: file_header
        for file in files
        if (file_header := get_header(file)) and not is_lucas(file)
    }
    incident_ids = {header.incident_id for header in headers.values() if not header.is_waveform} - {
        ""
    }
    by_prefix: defaultdict[str, list[ReportHeader]] = defaultdict(list)
    for header in headers.values():
        by_prefix[header.prefix].append(header)
    groups: defaultdict[str, list[ExportFile]] = defaultdict(list)
    for file, header in sorted(headers.items(), key=lambda item: item[1].is_waveform):
        is_known_incident = header.incident_id in incident_ids
        groups[
            header.incident_id
            if is_known_incident
            else _infer_incident_key(header, by_prefix[header.prefix])
        ].append(file)
    return list(groups.values())


def list_sibling_files(file: ExportFile) -> list[ExportFile]:
    """Return the files that may share an incident with `file`. Paths inside it are not followed."""
    if get_header(file) is None:
        return []
    directory = file.path.parent
    with os.scandir(directory) as entries:
        names = sorted(entry.name for entry in islice(entries, _MAX_LISTED_FILES + 1))
    if (
        len(names) > _MAX_LISTED_FILES
    ):  # Listing a large directory once per file would take quadratic time.
        names = _list_sibling_names(file.name)
    xml_names = (name for name in names if name.lower().endswith(".xml") and name != file.name)
    return list_existing_files(directory, list(xml_names))


def is_lucas(file: ExportFile) -> bool:
    """Return whether `file` comes from a LUCAS chest compression device."""
    header = get_header(file)
    return header is not None and "lucas" in header.device.lower()


def has_export_name(file: ExportFile) -> bool:
    """Return whether `file` is named like a CODE-STAT export."""
    return _NAME.fullmatch(file.name) is not None


def _list_sibling_names(name: str) -> list[str]:
    if not (match := _NAME.fullmatch(name)):
        return []
    numbers = range(1, MAX_TWELVE_LEADS + 1)
    ecgs = (f"12-Lead {number}{part}" for number in numbers for part in ("", "_Waveform"))
    return [f"{match['prefix']}{part}.xml" for part in (*_PARTS, *ecgs)]


def _infer_incident_key(header: ReportHeader, same_prefix_headers: list[ReportHeader]) -> str:
    """Return the only incident that matches the prefix and patient, else a key built from them."""
    compatible = [
        other
        for other in same_prefix_headers
        if len({other.patient_id, header.patient_id} - {""}) < 2
    ]
    incidents = {other.incident_id for other in compatible if not other.is_waveform} - {""}
    patients = sorted({other.patient_id for other in compatible} - {""})
    return incidents.pop() if len(incidents) == 1 else f"{header.prefix}/{patients}"


def _read_header(file: ExportFile) -> ReportHeader | None:
    name, root = _NAME.fullmatch(file.name), get_head_tree(file)
    report = None if root is None else find_first(root, "Report")
    record = None if root is None else find_first(root, "ECGRecord")
    prefix = (name["prefix"] if name else file.name).lower()
    named_ecg = bool(name and name["ecg"])
    if record is not None:
        patient = find_first(record, "PatientDemographics")
        patient_id = "" if patient is None else patient.get("patientID", "")
        is_ecg = named_ecg or "12" in find_text(record, "Type")
        incident, device = find_text(record, "Comment"), find_text(record, "Model")
        return ReportHeader(
            root=record,
            incident_id=incident,
            patient_id=patient_id,
            device=device,
            prefix=prefix,
            is_waveform=True,
            is_twelve_lead=is_ecg,
        )
    if report is not None and (
        name or report.get("IncidentID") or find_text(report, "AdjustedTime")
    ):
        is_ecg = named_ecg or "12" in report.get("Type", "")
        incident, patient_id = report.get("IncidentID", ""), report.get("PatientID", "")
        device = find_text(report, "Model") or find_text(report, "DeviceType")
        return ReportHeader(
            root=report,
            incident_id=incident,
            patient_id=patient_id,
            device=device,
            prefix=prefix,
            is_waveform=False,
            is_twelve_lead=is_ecg,
        )
    return (
        ReportHeader(
            root=root,
            incident_id="",
            patient_id="",
            device="",
            prefix=prefix,
            is_waveform=bool(name["waveform"]),
            is_twelve_lead=named_ecg,
        )
        if name
        else None
    )
