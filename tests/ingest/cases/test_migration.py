"""Stored results of every format version decode to the current record."""

from pathlib import Path

import pytest

from ingest.cases.events import ResultShown
from ingest.cases.file import read_case_file, write_case_file
from ingest.cases.result import ShownScale
from ingest.cases.stored_text import restore_text

SAMPLES = Path(__file__).with_name("samples")


def read_version_1_case():
    """Return a case that release 0.1.0 triaged and exported."""
    [case] = read_case_file(SAMPLES / "version-1-results.ictuscase", "version one sample")
    return case


def test_version_1_result_keeps_its_figures_and_texts():
    result = [e.result for e in read_version_1_case().events if isinstance(e, ResultShown)][2]
    assert result.probabilities["lvo"] == 0.677561512703161
    assert result.intervals.keys() == result.probabilities.keys()
    assert result.scales["race"] == ShownScale(9, 9, positive=True)
    assert restore_text(result.destination.reasons[0]) == "Madrid-DIRECT 4, positive"
    assert restore_text(result.alerts[0].text).startswith("Low SpO2 (90 %).")
    assert (len(result.routes), result.lvo_threshold) == (1, 0.35)
    assert result.model.evidence == "simulated"


def test_version_1_result_separates_alerts_and_drops_withheld_figures():
    result = read_version_1_case().get_state().result_event.result
    assert [alert.code for alert in result.alerts] == [
        "low_spo2",
        "anticoagulant",
        "basilar_suspected",
    ]
    assert [restore_text(warning) for warning in result.warnings] == [
        "This may be posterior-circulation stroke, which the model was not fitted on."
    ]
    assert result.withheld
    assert result.probabilities == result.intervals == result.stages == {}


def test_migrated_case_survives_a_round_trip(tmp_path):
    case, path = read_version_1_case(), tmp_path / "copy.ictuscase"
    write_case_file(path, [case], "several long words")
    assert [copy.events for copy in read_case_file(path, "several long words")] == [case.events]


@pytest.mark.parametrize(
    ("name", "passphrase"), [("version-2", None), ("version-2-complete", "version two sample")]
)
def test_version_2_files_open(name, passphrase):
    [case] = read_case_file(SAMPLES / f"{name}.ictuscase", passphrase)
    assert case.get_state_after(4).is_result_redacted
    state = case.state_at_decision()
    assert (state.form["age"], state.observe().latest["sbp"][1]) == (74, 150)
    assert [alert.code for alert in state.result_event.result.alerts] == ["anticoagulant"]


def test_version_2_episode_opens():
    [case] = read_case_file(SAMPLES / "version-2-episode.ictuscase")
    state = case.get_state()
    observation, result = state.observe(), state.result_event.result
    assert [item.is_valid for item in observation.examinations] == [False, True]
    assert [reading.value for reading in observation.glucose_readings] == [42, 130]
    assert len(observation.treatments) == 3
    assert (result.routing_examination, result.examinations[1].lvo_probability) == (2, 0.25)
    assert (result.alerts[0].severity, len(result.scale_items)) == ("critical", 1)


def test_version_2_positions_open():
    [case] = read_case_file(SAMPLES / "version-2-positions.ictuscase", "sample positions")
    position = case.get_state().position
    assert (position.point.latitude, position.point.source) == (40.1072, "gps")
    assert position.point.hospital_minutes == {"Zacarias": 22.25}
    assert position.minutes_at_decision == {"Zacarias": 41.5}
    assert position.transfer_minutes == {"Unit": {"Zacarias": 30.5}}


def test_version_2_separate_twelve_lead_opens():
    [case] = read_case_file(SAMPLES / "version-2-twelve-lead.ictuscase", "sample twelve-lead")
    [ecg] = case.get_state().recording.twelve_leads
    assert str(ecg.taken_at.astype("datetime64[s]")) == "2026-03-14T10:00:30"
    assert (ecg.rate, ecg.leads["II"].tolist()) == (250, [0, 0.5, -0.25])
    assert ecg.statements == ("Sinus rhythm",)


def test_version_1_changed_glucose_is_one_corrected_reading():
    case, _ = read_case_file(SAMPLES / "version-1-edited.ictuscase")
    observation = case.get_state().observe()
    [examination] = observation.examinations
    assert (examination.answers, examination.is_valid) == ({"arm_right": 4}, True)
    assert [reading.value for reading in observation.glucose_readings] == [7.2]
    assert "glucose_mg_dl" not in observation.form
    assert case.get_state_after(2).form["glucose_mg_dl"] == 42


def test_version_1_items_changed_after_the_decision_are_one_examination():
    _, case = read_case_file(SAMPLES / "version-1-edited.ictuscase")
    [final] = case.get_state().observe().examinations
    [at_decision] = case.state_at_decision().observe().examinations
    assert (final.answers, at_decision.answers) == ({"arm_right": 1}, {"arm_right": 4, "gaze": 2})
