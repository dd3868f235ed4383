"""Parses a 12-lead report. Its element names are unpublished, so they are matched by pattern."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ingest.monitors.lifepak.values import is_known_name
from ingest.monitors.lifepak.xml import XmlElement, get_local_name
from ingest.monitors.measurements import parse_measurement_name
from ingest.monitors.readings import ReadingCollector, parse_device_number
from ingest.schema.signals import ECG_MEASUREMENTS, is_plausible

# Sections and event fields that every report has, whatever it is about.
_COMMON = frozenset({
    "AdditionalFiles", "Patient", "Device", "RegionMappings", "UnrecognizedData", "Converter",
    "ID", "DateTime", "DeviceTime", "AdjustedTime", "ElapsedTime", "Label", "TemplateIndex",
    "LeadID", "LeadName", "SampleNumber", "SampleRate",
})  # fmt: skip
_STATEMENT = re.compile("statement|interpretation|diagnos", re.IGNORECASE)
_MAX_STATEMENTS = 30


def read_findings(
    report: XmlElement, readings: ReadingCollector
) -> tuple[dict[str, float], tuple[str, ...]]:
    """Return the measurements and statements of `report`, adding unknown names to `readings`."""
    candidates_by_measurement: defaultdict[str, list[tuple[int, str, float]]] = defaultdict(list)
    statements: list[str] = []
    for path, text in _iter_leaves(report, ()):
        name = path[-1]
        if measurement := parse_measurement_name(name):
            candidates_by_measurement[measurement].append(
                (len(path), name, parse_device_number(text.split()[0]))
            )
        elif _STATEMENT.search(" ".join(path)) and re.search(r"[^\W\d]{2}", text):
            statements.append(" ".join(text[:200].split()))
        elif not is_known_name(name):
            readings.add_unrecognized_name(name)
    measurements = {}
    for measurement, candidates in candidates_by_measurement.items():
        if (value := _select_global_value(measurement, candidates)) is None:
            readings.add_unrecognized_name(candidates[0][1])
        else:
            measurements[measurement] = value
    return measurements, tuple(dict.fromkeys(statements))[:_MAX_STATEMENTS]


def _select_global_value(
    measurement: str, candidates: list[tuple[int, str, float]]
) -> float | None:
    """Return the single shallowest value, or None. Deeper values belong to individual leads."""
    min_depth = min(depth for depth, _, _ in candidates)
    value, *others = {value for depth, _, value in candidates if depth == min_depth}
    return value if not others and is_plausible(ECG_MEASUREMENTS[measurement], value) else None


def _iter_leaves(
    parent: XmlElement, path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    for element in parent.iterchildren("{*}*"):
        tag = get_local_name(element)
        if tag in _COMMON:
            continue
        name = element.get("Type") or element.get("Name") or tag
        # In <QRSDuration><Value>92</Value></QRSDuration> the outer name is the one that counts.
        inner = path if name == "Value" and path else (*path, name)
        if _STATEMENT.search(tag):
            inner = (*path, tag, *inner[-1:])
        if text := (element.text or element.get("Value") or "").strip():
            yield inner, text
        yield from _iter_leaves(element, inner)
