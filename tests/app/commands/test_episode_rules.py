"""Episodes recorded in part, as totals or as coarse findings, through `ictus triage`.

The expectations are model-labelled, from the rules in docs/reference/protocols.md.
"""

import json
import time

import pytest

from app.cli import main
from tests.app.commands.episodes import (
    BASE,
    CENTRE,
    LEFT_MCA,
    MINOR,
    NORMAL,
    PATIENT,
    UNDECIDED,
    UNIT,
    format_time,
)
from tests.app.commands.test_episodes import write_form_arguments

LOW_GLUCOSE, NORMAL_GLUCOSE = {"glucose_mg_dl": 40}, {"glucose_mg_dl": 130}
HEADACHE_AND_VOMITING = {"headache": True, "vomiting": True}
SEVERE_AND_ANTICOAGULATED = {"sbp": 230, "anticoagulant": True}
COARSE_DEFICIT = {"hemiparesis": True, "aphasia": True}
NO_COARSE_DEFICIT = {"hemiparesis": False, "aphasia": False}


@pytest.fixture
def run_triage(capsys, tmp_path):
    def run_command(forms, *options):
        assert main(["triage", *write_form_arguments(tmp_path, forms), *options, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


# fmt: off
@pytest.mark.parametrize(("forms", "code", "is_raised"), [
    # Parts that allow a total of 8 or less do not show a recovery.
    ({0: BASE | {"gcs": 5}, 10: {"gcs_motor": 5}}, "airway", True),
    ({0: BASE | {"gcs": 4}, 10: {"gcs_eye": 2, "gcs_verbal": 2}}, "airway", True),
    ({0: BASE | {"gcs": 5}, 10: {"gcs_eye": 4}}, "airway", False),
    ({0: BASE | MINOR, 10: {"gcs": 6}}, "worsened", True),
    ({0: BASE | {"gcs": 15}, 10: {"consciousness": 3}}, "worsened", True),
    ({0: BASE | {"consciousness": 2}, 10: {"gcs": 8}}, "worsened", False),
    # A systolic of 230 deducts 4, so a total of 0 is four points of deficit, and -4 is none.
    ({0: BASE | SEVERE_AND_ANTICOAGULATED | {"madrid_direct": 0}}, "hemorrhage_suspected", True),
    ({0: BASE | SEVERE_AND_ANTICOAGULATED | {"madrid_direct": -4}}, "hemorrhage_suspected", False),
    ({0: BASE | {"madrid_direct": 0}, 10: SEVERE_AND_ANTICOAGULATED},
     "hemorrhage_suspected", False),
    ({0: BASE | SEVERE_AND_ANTICOAGULATED | {"race": 4}}, "hemorrhage_suspected", True),
    ({0: BASE | HEADACHE_AND_VOMITING | {"nihss": 22}}, "hemorrhage_suspected", True),
    ({0: BASE | HEADACHE_AND_VOMITING | {"nihss": 1}}, "subarachnoid_suspected", True),
    ({0: BASE | LEFT_MCA | SEVERE_AND_ANTICOAGULATED | LOW_GLUCOSE,
      10: NORMAL_GLUCOSE | {"dysphagia": False}}, "hemorrhage_suspected", True),
    ({0: BASE | LEFT_MCA | {"sbp_max": 230}, 10: {"sbp": 150}}, "severe_hypertension", True),
    ({0: PATIENT | {"sbp_mean": 230}}, "severe_hypertension", True),
])
def test_alert(run_triage, forms, code, is_raised):
    assert (code in [alert["code"] for alert in run_triage(forms)["alerts"]]) is is_raised


@pytest.mark.parametrize(("forms", "destination"), [
    # An unrelated answer does not cancel a deterioration; the same item, given again, does.
    ({0: BASE | MINOR, 10: {"nihss": 20}, 15: {"gcs": 14}}, UNDECIDED),
    ({0: BASE | MINOR, 10: {"arm_right": 4}, 15: {"arm_right": 1}}, UNIT),
    # A deficit during hypoglycemia must be examined again after the correction.
    ({0: BASE | MINOR, 20: LEFT_MCA | LOW_GLUCOSE, 30: NORMAL_GLUCOSE}, UNDECIDED),
    ({0: BASE | MINOR, 20: LEFT_MCA | LOW_GLUCOSE, 30: NORMAL_GLUCOSE | MINOR}, UNIT),
    ({0: BASE | LEFT_MCA, 10: LOW_GLUCOSE, 20: NORMAL_GLUCOSE}, UNDECIDED),
    ({0: BASE | LEFT_MCA, 11: LOW_GLUCOSE, 20: NORMAL_GLUCOSE}, CENTRE),
    # No normal reading precedes the second dose.
    ({0: PATIENT | LEFT_MCA | {"sbp": 150, "glucose_given_at": format_time(-20)},
      10: NORMAL_GLUCOSE | {"glucose_given_at": format_time(5)}}, UNDECIDED),
    # At 80 the total is 4, and at 90 it is -1.
    ({0: BASE | LEFT_MCA | {"age": "80+"}}, UNDECIDED),
    ({0: BASE | LEFT_MCA | {"age": "89+"}}, UNIT),
])
def test_destination(run_triage, forms, destination):
    assert run_triage(forms)["destination"]["kind"] == destination


@pytest.mark.parametrize(("forms", "expected"), [
    ({0: BASE | COARSE_DEFICIT, 10: NORMAL}, "At 12:10: deficit resolved."),
    ({0: BASE | LEFT_MCA, 10: NO_COARSE_DEFICIT}, "At 12:10: no hemiparesis and no aphasia"),
    ({0: BASE | LEFT_MCA, 10: COARSE_DEFICIT}, "At 12:10: no change in the items examined again."),
    ({0: BASE | LEFT_MCA, 10: {"arm_right": 0, "leg_right": 0}, 15: {"gcs": 15}},
     "At 12:10: no right-sided weakness"),
    ({0: BASE | {"gcs": 15}, 10: {"gcs_eye": 1, "gcs_motor": 3}}, "GCS eyes 1, GCS motor 3"),
    ({0: BASE | {"gcs_eye": 1, "gcs_verbal": "untestable"}}, "GCS eyes 1, GCS verbal untestable"),
    ({0: BASE | {"gcs": 4}, 10: MINOR}, "fully alert"),
    ({0: BASE | {"gcs": 14}, 5: {"gcs": 6}, 10: {"gcs": 14}}, "GCS 6"),
    ({0: BASE | NORMAL, 10: LEFT_MCA, 15: {"diplopia": False}, 30: LEFT_MCA}, "Worse at 12:10"),
    ({0: BASE | LEFT_MCA | {"sbp_max": 230}}, "Severe hypertension: peak 230 mmHg."),
    ({0: BASE | LEFT_MCA, 10: {"dbp": 130}}, "Severe hypertension: peak diastolic 130 mmHg."),
])
def test_radio_text(run_triage, forms, expected):
    assert expected in run_triage(forms)["handover"]
# fmt: on


def test_a_recorded_madrid_direct_total_reopens_a_negative_race(run_triage):
    result = run_triage({0: BASE | {"race": 1}, 10: {"madrid_direct": 4}}, "--protocol", "race")
    assert result["destination"]["kind"] == UNDECIDED
    assert "Madrid-DIRECT 4, positive" in result["handover"]


def test_the_age_exception_applies_to_a_recorded_total(run_triage):
    # Age 92 deducts 7, so the total was 4 before it.
    result = run_triage({0: BASE | {"age": 92, "madrid_direct": -3}})
    assert "Only age makes it negative" in result["destination"]["reasons"][-1]


def test_an_age_bound_in_a_table_form_is_unknown(capsys, tmp_path):
    path = tmp_path / "form.csv"
    path.write_text("edad,sexo,sbp\n80+,mujer,150\n", "utf-8")
    assert main(["triage", "--form", str(path)]) == 0
    output = capsys.readouterr()
    assert "Woman of unknown age" in output.out
    assert "The age 80+ counts as unknown" in output.err


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs time.tzset")
@pytest.mark.parametrize(("offsets", "status"), [(("", ""), 1), (("+02:00", "+01:00"), 0)])
def test_forms_in_the_repeated_hour_need_offsets(monkeypatch, tmp_path, offsets, status):
    arguments = []
    for minute, offset in zip((50, 10), offsets, strict=True):
        path = tmp_path / f"form-{minute}.json"
        path.write_text(json.dumps(BASE | {"assessed_at": f"2027-10-31T02:{minute}{offset}"}))
        arguments += ["--form", str(path)]
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Europe/Madrid")
            time.tzset()
            assert main(["triage", *arguments]) == status
    finally:
        time.tzset()
