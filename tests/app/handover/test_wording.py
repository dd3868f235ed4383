"""Wording that a listener could misread, and answers that come from a form's notes."""

import json

import msgspec
import pytest

from app.cli import main
from app.handover.phrasing import format_spoken_time
from app.handover.text import Handover, build_radio_text
from ingest.cases.events import Answered, DestinationDecided, ReadingsTyped
from ingest.features import observe
from models.triage.protocol import Hospital, Rota, RotaDuty, load_protocol
from models.triage.result import compute_triage
from tests.app.handover.episodes import LEFT_HEMISPHERE, NORMAL, at, build_handover, make_episode
from tests.app.handover.test_update import speak_update


def test_a_recent_time_before_midnight_is_not_called_yesterday():
    now = at(14 * 60 + 2)
    assert format_spoken_time(at(13 * 60 + 8), now) == "at 23:08"
    assert format_spoken_time(at(9 * 60), now) == "yesterday at 19:00"


def test_normal_limbs_are_stated_and_an_open_negative_total_is_not():
    findings = {n: v for n, v in NORMAL.items() if not n.startswith("unaware")} | {"language": 1}
    text = build_radio_text(build_handover(make_episode(findings, pressure=(196, 100))))
    assert "mild aphasia, no limb weakness" in text
    assert "Madrid-DIRECT negative;" in text


def test_an_earlier_low_pressure_is_not_part_of_the_hypertension():
    later = (ReadingsTyped({"sbp": s, "dbp": 100}, at=at(m)) for m, s in ((8, 225), (9, 165)))
    text = build_radio_text(build_handover(make_episode(NORMAL, *later, pressure=(58, 31))))
    assert "Hypotension: 58/31 at 10:02. Severe hypertension: 225/100 at 10:08, now 165" in text


def test_the_arrival_is_not_an_update():
    assert speak_update(Answered({"arrived_at": at(50)}, at=at(50))) == ""


def test_a_confirmed_centre_that_is_off_call_names_the_one_on_call():
    hospitals = tuple(Hospital(name, "thrombectomy_centre") for name in ("North", "South"))
    rota = Rota(duties=(RotaDuty("South", weekdays=("saturday",)),))
    protocol = msgspec.structs.replace(load_protocol(), hospitals=hospitals, rota=rota)
    decision = DestinationDecided("thrombectomy_centre", "North", at=at(10))
    state = make_episode(LEFT_HEMISPHERE, decision).get_state()
    triage = compute_triage(state.observe(), None, protocol, decision=decision)
    assert build_radio_text(Handover(triage, state)).endswith("On call at the arrival: South.")


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({"notes": "Toma Sintrom"}, "acenocoumarol"),
        ({"notes": "AF on Eliquis (apixaban)", "anticoagulant": True}, "apixaban"),
        ({"notes": "Toma Sintrom", "anticoagulant_drug": "edoxaban"}, "edoxaban"),
        ({"notes": "Toma Sintrom", "anticoagulant": False}, None),
        ({"notes": "Toma Sintrom. Toma Xarelto."}, None),
        ({"notes": "Su mujer toma Sintrom"}, None),
        ({"notes": "Anticoagulado"}, None),
    ],
)
def test_the_notes_give_the_drug_only_if_they_affirm_one(form, expected):
    assert observe(form).form.get("anticoagulant_drug") == expected


def test_the_command_names_the_drug_and_reports_a_low_glucose_once(tmp_path, capsys):
    path = tmp_path / "form.json"
    path.write_text(json.dumps({"glucose_mg_dl": "LO", "notes": "Toma Sintrom"}))
    assert main(["triage", "--form", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert "Anticoagulated with acenocoumarol" in result["handover"]
    assert sum("LO" in warning for warning in result["warnings"]) == 1
