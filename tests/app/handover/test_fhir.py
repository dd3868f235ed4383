import json
import re
from datetime import datetime

import pytest
from fhir.resources.R4B.bundle import Bundle

from app.handover.fhir import build_fhir_bundle
from app.handover.fhir_elements import ICTUS_CODE_SYSTEM
from ingest.cases.case import Case
from ingest.cases.events import Answered, DestinationDecided, ReadingsTyped, Undone
from ingest.schema.catalogue import FIELDS
from tests.app.handover.episodes import (
    at,
    build_handover,
    make_crowded_case,
    make_longest_case,
    make_wake_up_case,
)
from tests.app.handover.readers import build_fhir_resources, filter_by_code


@pytest.mark.parametrize("case_factory", [make_wake_up_case, make_longest_case])
def test_fhir_validates_and_meets_the_vital_signs_profile(case_factory):
    content = build_fhir_bundle(build_handover(case_factory()))
    Bundle.model_validate_json(content)
    subject, *others = json.loads(content)["entry"]
    others = [entry["resource"] for entry in others]
    assert {resource["subject"]["reference"] for resource in others} == {subject["fullUrl"]}
    vitals = [resource for resource in others if "meta" in resource]
    units = {"8480-6": "mm[Hg]", "8462-4": "mm[Hg]", "8867-4": "/min", "2708-6": "%"}
    assert [v["code"]["coding"][0]["code"] for v in vitals] == ["85354-9"] * 2 + [
        "8867-4",
        "2708-6",
    ]
    for vital in vitals:
        assert vital["status"] == "final"
        assert vital["category"][0]["coding"] == [
            {
                "system": "http://terminology.hl7.org/CodeSystem/observation-category",
                "code": "vital-signs",
            }
        ]
        assert datetime.fromisoformat(vital["effectiveDateTime"]).tzinfo
        assert ("component" in vital) != ("valueQuantity" in vital)
        for part in vital.get("component", [vital]):
            coding, quantity = part["code"]["coding"][0], part["valueQuantity"]
            assert coding["system"] == "http://loinc.org"
            assert (quantity["system"], quantity["code"]) == (
                "http://unitsofmeasure.org",
                units[coding["code"]],
            )
            assert quantity["unit"]


def test_fhir_values():
    case = make_wake_up_case()
    case.add_event(ReadingsTyped({"sbp": 170}, at=at(11)))
    resources = build_fhir_resources(build_handover(case, with_model=True))
    *_, cuff, typed = filter_by_code(resources, "85354-9")
    assert [part["valueQuantity"]["value"] for part in cuff["component"]] == [152, 84]
    assert cuff["effectiveDateTime"] == "2026-03-14T10:05:00+02:00"
    assert "dataAbsentReason" in typed["component"][1]
    assert filter_by_code(resources, "70967-5")[0]["valueInteger"] == 4
    assert "dataAbsentReason" in filter_by_code(resources, "70191-2")[0]
    assert filter_by_code(resources, "70188-8") == filter_by_code(resources, "72089-6") == []
    assert filter_by_code(resources, "madrid_direct")[0]["valueInteger"] == 4
    [risk] = [resource for resource in resources if resource["resourceType"] == "RiskAssessment"]
    assert sum(p["probabilityDecimal"] for p in risk["prediction"]) == pytest.approx(100, abs=0.2)


@pytest.mark.parametrize(
    ("kind", "hospital", "expected_time"),
    [
        ("thrombectomy_centre", "Hospital del Río", "10:10"),
        ("thrombectomy_centre", "Another hospital", "10:35"),
        ("stroke_unit", "Hospital del Río", "10:35"),
    ],
)
def test_decision_time_changes_only_with_the_destination(kind, hospital, expected_time):
    case = make_wake_up_case()
    case.add_event(DestinationDecided(kind, hospital, "road closed", at=at(35)))
    decision = case.get_state().decision
    assert (f"{decision.at:%H:%M}", decision.reason) == (expected_time, "road closed")
    [resource] = filter_by_code(build_fhir_resources(build_handover(case)), "destination")
    assert resource["effectiveDateTime"] == f"2026-03-14T{expected_time}:00+02:00"


def test_every_examination_glucose_treatment_and_milestone_has_its_own_time():
    handover = build_handover(make_crowded_case(), with_model=True)
    Bundle.model_validate_json(build_fhir_bundle(handover))
    resources = build_fhir_resources(handover)

    def list_times(items):
        return [item["effectiveDateTime"][11:16] for item in items]

    examinations = filter_by_code(resources, "examination")
    assert list_times(examinations) == ["10:05", "10:10", "10:18", "10:24", "10:27"]
    members = {member["reference"][9:] for item in examinations for member in item["hasMember"]}
    assert members < {resource["id"] for resource in resources}
    races = filter_by_code(resources, "race")
    assert list_times(races) == ["10:05", "10:10", "10:18"]
    assert [race["valueInteger"] for race in races] == [9, 1, 9]
    assert ["interpretation" in race for race in races] == [False, True, True]
    glucose = filter_by_code(resources, "2339-0")
    assert list_times(glucose) == ["10:02", "10:09"]
    assert [item["valueQuantity"]["value"] for item in glucose] == [48, 130]
    doses = [item for item in resources if item["resourceType"] == "MedicationAdministration"]
    assert list_times(doses) == ["10:06", "10:11", "10:21"]
    assert list_times(filter_by_code(resources, "pre_alert_at")) == ["10:13"]
    assert filter_by_code(resources, "anticoagulant_drug")[0]["valueString"] == "acenocoumarol"
    assert filter_by_code(resources, "29463-7")[0]["valueQuantity"]["code"] == "kg"
    assert filter_by_code(resources, "alert_hemorrhage_suspected")[0]["resourceType"] == "Flag"


def test_every_code_is_from_the_catalogue_hl7_or_the_project():
    content = build_fhir_bundle(build_handover(make_crowded_case(), with_model=True)).decode()
    known_loinc = {field.loinc for field in FIELDS.values()} | {"85354-9", "59408-5"}
    codings = re.findall(r'"system": "([^"]+)",\s+"code": "([^"]+)"', content)
    assert {code for system, code in codings if system == "http://loinc.org"} < known_loinc
    assert {system for system, _ in codings if "terminology.hl7.org" not in system} == {
        "http://loinc.org",
        "http://unitsofmeasure.org",
        ICTUS_CODE_SYSTEM,
    }


def test_an_incomplete_scale_is_a_range():
    handover = build_handover(Case([Answered({"found_at": at(0)}, at=at(1))]))
    Bundle.model_validate_json(build_fhir_bundle(handover))
    [scale] = filter_by_code(build_fhir_resources(handover), "madrid_direct")
    assert (scale["valueRange"]["high"], "valueInteger" in scale) == ({"value": 4}, False)


def test_fhir_gives_each_answer_and_scale_its_own_time():
    case = make_wake_up_case()
    case.add_event(Answered({"arm_right": 3}, at=at(15)))
    case.add_event(Answered({"glucose_mmol_l": 9.0}, at=at(20)))
    case.add_event(Undone(at=at(21)))
    case.add_event(Answered({"prior_mrs": 1}, at=at(25)))
    resources = build_fhir_resources(build_handover(case))
    codes = ("15074-8", "70967-5", "madrid_direct")  # Glucose, right arm and a scale.
    times = [filter_by_code(resources, code)[0]["effectiveDateTime"][11:16] for code in codes]
    assert times == ["10:07", "10:15", "10:15"]


def test_fhir_answer_keeps_its_age_when_the_clock_is_set_back():
    case = make_wake_up_case()
    case.add_event(Answered({"prior_mrs": 1}, at=at(-50)))
    [glucose] = filter_by_code(build_fhir_resources(build_handover(case)), "15074-8")
    age = at(-50) - datetime.fromisoformat(glucose["effectiveDateTime"])
    assert age.total_seconds() == pytest.approx(180, abs=1)
