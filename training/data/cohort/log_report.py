"""Formatting of the cohort log: which records were included or excluded, and why."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ingest.parsing.field_names import SIMULATED_COLUMN
from training.data.cohort.records import EMPTIED, EXCLUDED, MERGED, CohortLog, CohortLogEntry
from training.data.cohort_summary import CohortSummary, StudyDescription, compute_table_sha256

_MAX_EXAMPLES = 5
_HEADINGS = {MERGED: "Merged", EXCLUDED: "Left out", EMPTIED: "Cells emptied"}
_FLOW_TITLES = {
    "form": "Forms",
    "case": "Cases",
    "export": "Monitor exports",
    "outcome": "Outcomes",
}
_SOURCE_KINDS = tuple(_FLOW_TITLES)


def format_summary(frame: pd.DataFrame, log: CohortLog) -> Iterator[str]:
    """Yield the summary's lines. They hold only counts, so they can go into a report."""
    read_counts = (
        _format_count(log.read_counts[kind], kind)
        for kind in _SOURCE_KINDS
        if log.read_counts[kind]
    )
    yield f"Read: {', '.join(read_counts) or 'nothing'}"
    for action, heading in _HEADINGS.items():
        counts = Counter(_describe_entry(entry) for entry in log.entries if entry.action == action)
        if counts:
            yield f"{heading}:"
            yield from (f"{count:>8,}  {subject}" for subject, count in counts.most_common())
    if len(frame):
        yield from _format_included(frame, log.read_counts["export joined"])


def format_details(log: CohortLog, verbose: bool) -> Iterator[str]:
    """Yield the file, location and cause of log entries: all if `verbose`, else five per reason.

    For the terminal only: file names and cell values may identify a patient.
    """
    by_reason: dict[tuple[str, str], list[CohortLogEntry]] = defaultdict(list)
    for entry in log.entries:
        if entry.action != MERGED or verbose:
            by_reason[entry.reason, entry.column].append(entry)
    for entries in by_reason.values():
        listed = entries if verbose else entries[:_MAX_EXAMPLES]
        for entry in listed:
            location = f", column {entry.column}" if entry.column else ""
            yield f"{entry.action}: {entry.source}{location}: {entry.detail or entry.reason}"
        if omitted_count := len(entries) - len(listed):
            yield f"  and {omitted_count:,} more like these; --verbose lists them"


def build_log_frame(log: CohortLog) -> pd.DataFrame:
    """Return one row per log entry. A single-patient file's name is omitted, as it may identify."""
    return pd.DataFrame(
        [
            (kind, path.name if row and kind != "case" else "", row, action, column, reason)
            for (kind, path, row), action, reason, column, _ in log.entries
        ],
        columns=["input", "file", "row", "action", "column", "reason"],
        dtype=object,
    )


def build_cohort_summary(
    log: CohortLog, study: StudyDescription, table_path: Path
) -> CohortSummary:
    """Return the flow from the records in `log` to the table that was written to `table_path`."""
    steps_by_kind: dict[str, list[tuple[str, int]]] = {
        kind: [(f"{_FLOW_TITLES[kind]} read", log.read_counts[kind])] for kind in _SOURCE_KINDS
    }
    counts = Counter(
        (entry.source.kind, entry.action, entry.reason, _is_whole_case_file(entry))
        for entry in log.entries
        if entry.action != EMPTIED
    )
    unread_steps = []
    for (kind, action, reason, is_file), count in counts.most_common():
        if is_file:  # Its cases were not counted as read.
            unread_steps.append((f"Case files {action}: {reason}", count))
        else:
            steps_by_kind[kind].append((f"{_FLOW_TITLES[kind]} {action}: {reason}", count))
    visit_flow = [
        *steps_by_kind["form"],
        *steps_by_kind["case"],
        (
            "Added: visits with an export and an outcome but no form",
            log.read_counts["export alone"],
        ),
    ]
    linkage_flow = [*steps_by_kind["export"], *steps_by_kind["outcome"], *unread_steps]
    return CohortSummary(
        table_sha256=compute_table_sha256(table_path),
        visit_flow=tuple(step for step in visit_flow if step[1]),
        linkage_flow=tuple(step for step in linkage_flow if step[1]),
        study=study,
    )


def _is_whole_case_file(entry: CohortLogEntry) -> bool:
    return entry.source.kind == "case" and entry.source.row is None


def _format_included(frame: pd.DataFrame, recording_count: int) -> Iterator[str]:
    visits = _format_count(len(frame), "visit")
    patients = _format_count(frame["id"].nunique(), "patient")
    yield f"Included: {visits} of {patients}, {recording_count:,} with a recording"
    diagnoses = frame["diagnosis"].fillna("ischemic, LVO not known").value_counts()
    yield from (f"{count:>8,}  {name}" for name, count in diagnoses.items())
    if simulated_count := int((frame[SIMULATED_COLUMN] == "true").sum()):
        simulated_visits = _format_count(simulated_count, "visit")
        yield f"Simulated: {simulated_visits}. A model trained on this table says so."


def _describe_entry(entry: CohortLogEntry) -> str:
    return f"{entry.column or entry.source.kind}: {entry.reason}"


def _format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
