import json
import zipfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.cases import events, file
from ingest.cases.case import Case
from ingest.cases.deidentify import deidentify, get_pseudonymous_id
from ingest.cases.file import read_case_file, write_case_file
from ingest.cases.stored_text import restore_text
from ingest.core.errors import InputError
from ingest.core.times import to_wall_clock
from ingest.recording import Recording, TwelveLeadEcg
from tests.ingest.cases.builders import (
    get_time_at_minute,
    make_complete_case,
    make_episode_case,
    make_located_case,
    make_recording,
)

SAMPLES = Path(__file__).with_name("samples")
PASSPHRASE = "it's a long año"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "some.ictuscase"


def rewrite_member(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def read_error_message(path, passphrase=None):
    with pytest.raises(InputError) as raised:
        list(read_case_file(path, passphrase))
    assert str(raised.value).startswith(str(path))
    return str(raised.value)


def make_twelve_lead_case():
    at = get_time_at_minute(1)
    taken_at = to_wall_clock(at)
    recording = Recording(started_at=taken_at, twelve_leads=(TwelveLeadEcg(taken_at),))
    attached = events.TwelveLeadAttached("key", recording.to_bytes(), -30, at=at)
    return Case([events.TwelveLeadsDetached(at=at), attached])


def test_a_separate_twelve_lead_survives_an_export(path):
    case = make_twelve_lead_case()
    write_case_file(path, [case], PASSPHRASE)
    (copy,) = read_case_file(path, PASSPHRASE)
    assert list(copy.events) == list(case.events)
    (ecg,) = copy.get_state().recording.twelve_leads
    assert ecg.taken_at == to_wall_clock(get_time_at_minute(0.5))


def test_the_builders_cover_every_event_type():
    cases = make_complete_case(), make_episode_case(), make_located_case(), make_twelve_lead_case()
    built_events = (event for case in cases for event in case.events)
    assert {*map(type, built_events), events.Redacted} == set(get_args(events.CaseEvent))


def test_by_default_no_position_or_drive_time_is_in_the_file(path):
    write_case_file(path, [make_located_case()])
    with zipfile.ZipFile(path) as archive:
        text = archive.read("cases.jsonl").decode()
    assert [part for part in ("40.1", "-20.", "41.5", "22.25", "Zacarias") if part in text] == []
    [copy] = read_case_file(path)
    assert (len(copy.events), copy.get_state().position) == (3, None)


def test_by_default_no_identifier_or_date_is_anywhere_in_the_file(path):
    case = make_complete_case()
    write_case_file(path, [case])
    with zipfile.ZipFile(path) as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}
        text = archive.read("cases.jsonl").decode()
    [copy] = read_case_file(path)
    for count in range(len(copy.events)):
        if attachment := copy.get_state_after(count).attachment:
            text += repr(attachment.original)
    for secret in ("Zacarias", "SN48151623", "INC-90210", "2026-03", "+02:00", case.id):
        assert secret not in text
    assert [*map(restore_text, copy.get_state().result_event.result.destination.reasons)] == [
        "Madrid-DIRECT 2–3, positive"
    ]
    assert (
        get_pseudonymous_id(copy)
        == get_pseudonymous_id(case)
        == get_pseudonymous_id(deidentify(copy))
    )


@pytest.mark.parametrize("set_back", [0, 60])
def test_a_deidentified_case_gives_the_same_features_at_every_step(set_back):
    case = make_complete_case()
    case.add_event(events.ReadingsTyped({"sbp": 170}, at=get_time_at_minute(3001)))
    case.add_event(events.ReadingsTyped({"sbp": 180}, at=get_time_at_minute(3002 - set_back)))
    copy = deidentify(case)
    for count in range(1, len(case.events) + 1):
        original, deidentified = (
            case.get_state_after(count).observe(),
            copy.get_state_after(count).observe(),
        )
        assert deidentified.features == pytest.approx(original.features)
        assert deidentified.form.get("anticoagulant") == original.form.get("anticoagulant")
    state = copy.state_at_decision()
    assert state.at - state.form["last_known_well"] == timedelta(minutes=97)
    assert (state.observe().form["anticoagulant"], state.diagnosis) == (True, "lvo")
    assert state.recording.readings["sbp"].values.tolist() == [150, 165]


def test_a_monitor_that_counts_from_1970_does_not_date_the_case(path):
    def make_case_attached_after(days):
        unset_clock_recording = make_recording(sbp={0: 150, 2: 260}).shift_times(
            datetime(1970, 1, 1) - datetime(2026, 3, 14)
        )
        exclusion = events.ReadingExcluded(
            "sbp", datetime(1970, 1, 1, 10, 2), at=get_time_at_minute(days * 1440)
        )
        return Case(
            [
                events.RecordingAttached.from_recording(unset_clock_recording, at=exclusion.at),
                exclusion,
            ],
            id="same",
        )

    write_case_file(path, [make_case_attached_after(0), make_case_attached_after(200)])
    first, second = read_case_file(path)
    assert first.events == second.events
    assert first.get_state().observe().readings["sbp"].values.tolist() == [150]


def test_ages_over_89_are_indistinguishable_even_by_the_stored_score():
    assert deidentify(make_complete_case(93)).events == deidentify(make_complete_case(101)).events
    assert [deidentify(make_complete_case(age)).get_state().form["age"] for age in (89, 93)] == [
        89,
        90,
    ]


def test_a_complete_copy_is_unreadable_without_its_passphrase_and_exact_with_it(path):
    cases = [make_complete_case(), Case([events.Answered({"age": 93})], fictional=True)]
    write_case_file(path, cases, PASSPHRASE)
    assert b"Zacarias" not in path.read_bytes()
    assert "needs its passphrase" in read_error_message(path)
    assert "passphrase is wrong" in read_error_message(path, "another long passphrase")
    copies = read_case_file(path, "it's a long an\N{COMBINING TILDE}o ")
    assert [(c.id, c.events, c.fictional) for c in copies] == [
        (c.id, c.events, c.fictional) for c in cases
    ]


@pytest.mark.parametrize("passphrase", ["", " " * 20, "short"])
def test_a_weak_passphrase_writes_nothing(path, passphrase):
    with pytest.raises(InputError, match="at least 12"):
        write_case_file(path, [make_complete_case()], passphrase)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("passphrase", [None, PASSPHRASE])
def test_a_missing_directory_raises_an_input_error(path, passphrase):
    with pytest.raises(InputError, match="cannot be written"):
        write_case_file(path / "gone.ictuscase", [make_complete_case()], passphrase)


@pytest.mark.parametrize(
    ("member", "old", "new", "expected_message"),
    [
        ("ictuscase.json", b"2", b"3", "newer Ictus"),
        ("cases.jsonl", b'"gaze":2', b'"gaze":7', "case 1: gaze has a value"),
        ("cases.jsonl", b'"spo2":95', b'"spo3":95', "case 1: spo3 has a value"),
        ("cases.jsonl", b'"undone"', b'"exploded"', "case 1: is damaged"),
        ("cases.jsonl", b'"destination"', b'"elsewhere"', "case 1: is damaged"),
        ("cases.jsonl", b"{scale}", b"{scale.__class__}", "case 1: is damaged"),
        ("cases.jsonl", b'"gaze":2', b'"gaze":' + b"[" * 100_000, "case 1: is damaged"),
    ],
    ids=range(7),
)
def test_a_changed_file_is_refused_with_location_and_cause(
    path, member, old, new, expected_message
):
    write_case_file(path, [make_complete_case()])
    rewrite_member(path, member, lambda content: content.replace(old, new))
    assert expected_message in read_error_message(path)


def test_other_files_and_oversized_cases_are_refused(path, monkeypatch):
    assert "cannot be read" in read_error_message(path)
    write_case_file(path, [make_complete_case()])
    valid_content = path.read_bytes()
    monkeypatch.setattr(file, "MAX_CASE_BYTES", 100)
    rewrite_member(path, "cases.jsonl", bytes.strip)
    assert "larger than the limit" in read_error_message(path)
    for content in (b"", b"hello", valid_content[:-30]):
        path.write_bytes(content)
        assert "not an Ictus case file" in read_error_message(path)


def iter_json_slots(node):
    """Yield every (container, key) pair of a JSON document."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from iter_json_slots(node[key])


@given(st.integers(0, 10_000), st.sampled_from([None, -1, 1e300, "", "x", [], {}, [[]], True]))
def test_any_changed_value_is_refused_or_gives_a_usable_case(path, position, value):
    def change(line):
        document = json.loads(line)
        slots = list(iter_json_slots(document))
        node, key = slots[position % len(slots)]
        node[key] = value
        return json.dumps(document).encode()

    path.write_bytes((SAMPLES / "version-1.ictuscase").read_bytes())
    rewrite_member(path, "cases.jsonl", change)
    try:
        [case] = read_case_file(path)
    except InputError:
        return
    assert deidentify(case).state_at_decision().observe().columns


@pytest.mark.parametrize(
    ("name", "passphrase"), [("version-1", None), ("version-1-complete", "version one sample")]
)
def test_version_1_files_open(name, passphrase):
    [case] = read_case_file(SAMPLES / f"{name}.ictuscase", passphrase)
    observation = case.state_at_decision().observe()
    assert (observation.form["age"], observation.features["sbp_mean"]) == (74, 157.5)
