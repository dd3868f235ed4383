"""The summary and the search text that are stored with each case."""

import re
from datetime import datetime

import msgspec

from app.storage.process_record import ProcessRecord, extract_process_record
from app.storage.triage_decisions import TriageDecisions, extract_triage_decisions
from ingest.cases.case import Case
from ingest.cases.state import CaseState
from ingest.core.text import fold_case_and_accents

_DATE_WORD_COUNT = 4  # The number of date words at the start of a search text.


class CaseSummary(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the case list and the audit show, so that they load no events.

    Attributes:
        age: The patient's age in years.
        advised_kind: The kind of destination that the protocol advised at the decision.
        decided_kind: The kind of destination that the physician chose.
        process: None in a version 1 summary, until `CaseStore.upgrade_summary` recomputes it.
    """

    id: str
    started_at: datetime
    patient_id: str | None = None
    age: float | None = None
    sex: str | None = None
    advised_kind: str | None = msgspec.field(default=None, name="advised")
    decided_kind: str | None = msgspec.field(default=None, name="decided")
    hospital: str | None = None
    diagnosis: str | None = None
    fictional: bool = False
    deidentified: bool = False
    decisions: TriageDecisions = msgspec.field(default_factory=TriageDecisions, name="calls")
    process: ProcessRecord | None = None


def summarize_case(case: Case, state: CaseState) -> CaseSummary:
    """Return the summary of `case`, whose current state is `state`."""
    form, decision = state.form, state.decision
    decision_state = case.state_at_decision()
    age, result_event = form.get("age"), decision_state.result_event
    return CaseSummary(
        id=case.id,
        started_at=case.started_at,
        patient_id=str(form["id"]) if "id" in form else None,
        age=float(age) if isinstance(age, int | float) else None,
        sex=str(form["sex"]) if "sex" in form else None,
        advised_kind=result_event.result.destination.kind if result_event else None,
        decided_kind=decision.kind if decision else None,
        hospital=decision.hospital if decision else None,
        diagnosis=state.diagnosis,
        fictional=case.fictional,
        deidentified=case.deidentified,
        decisions=extract_triage_decisions(case, decision_state),
        process=extract_process_record(state, deidentified=case.deidentified),
    )


def build_search_text(summary: CaseSummary, state: CaseState) -> str:
    """Return the dates, delimited codes and free text of a case, without case or accents."""
    start = summary.started_at
    dates = f"{start:%Y-%m-%d %d/%m/%Y %H:%M} {start.day}/{start.month}/{start.year}"
    age = None if summary.age is None else f"{summary.age:g}"
    codes = (age, summary.sex, summary.decided_kind or summary.advised_kind, summary.diagnosis)
    texts = (summary.patient_id, summary.hospital, state.form.get("notes"))
    words = [
        dates,
        *(delimit_code(code) for code in codes if code),
        *(str(text) for text in texts if text),
    ]
    return fold_case_and_accents(" ".join(words))


def contains_token(text: str, token: str) -> bool:
    """Return whether `token` is a whole number or word in the search `text`, outside its dates."""
    characters = r"\d" if token.isdigit() else "a-z_"
    pattern = f"(?<![{characters}]){re.escape(token)}(?![{characters}])"
    text_after_dates = "".join(text.split(" ", _DATE_WORD_COUNT)[_DATE_WORD_COUNT:])
    return re.search(pattern, text_after_dates) is not None


def delimit_code(code: str) -> str:
    """Return `code` in brackets, so that a substring search matches only the whole code."""
    return f"[{code}]"
