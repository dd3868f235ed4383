import json
from datetime import date

import pytest

from ingest.core.errors import InputError
from ingest.patient_record import read_patient_record

PATIENT = {
    "resourceType": "Patient",
    "id": "p1",
    "identifier": [{"use": "old", "value": "1"}, {"use": "official", "value": "0042"}],
    "name": [{"given": ["Ana"], "family": "Núñez"}],
    "gender": "female",
    "birthDate": "1950-03-27",
}
ENCOUNTER = {"resourceType": "Encounter", "subject": {"reference": "Patient/p1"}}


def make_bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": each} for each in resources]}


@pytest.fixture
def read(tmp_path):
    def read_document(document):
        path = tmp_path / "record.json"
        path.write_text(json.dumps(document, ensure_ascii=False), "utf-8-sig")
        return read_patient_record(path, date(2026, 3, 26))

    return read_document


@pytest.mark.parametrize(
    "document", [PATIENT, make_bundle(ENCOUNTER, PATIENT), ENCOUNTER | {"contained": [PATIENT]}]
)
def test_fhir_gives_id_age_and_sex(read, document):
    record = read(document)
    assert (record.values, record.name) == ({"id": "0042", "age": 75, "sex": "female"}, "Ana Núñez")


def test_a_padded_name_and_a_capitalized_gender_are_read(read):
    record = read(PATIENT | {"gender": "Female", "name": [{"text": "Ana Núñez\0\0"}]})
    assert (record.values["sex"], record.name) == ("female", "Ana Núñez")


def test_encounter_alone_gives_the_subject_identifier(read):
    assert read(ENCOUNTER | {"subject": {"identifier": {"value": "A7"}}}).values == {"id": "A7"}


@pytest.mark.parametrize(
    ("birth_date", "age"),
    [("1950-03-26", 76), ("1950-02", 76), ("1950-04", 75), ("1950-03", None), ("1950", None)],
)
def test_age_is_filled_in_only_if_certain(read, birth_date, age):
    assert read(PATIENT | {"birthDate": birth_date}).values.get("age") == age


def test_form_never_sets_the_diagnosis(read):
    form = {"edad": 80, "diagnosis": "mimic", "last_known_well": "2026-03-26 10:00"}
    values = read(form).values
    assert values.keys() == {"age", "last_known_well"}
    assert values["last_known_well"].tzinfo


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (make_bundle(PATIENT, PATIENT | {"id": "p2"}), "more than one"),
        (make_bundle(ENCOUNTER, PATIENT | {"id": "p2"}), "more than one"),
        (make_bundle(ENCOUNTER | {"status": "cancelled"}, PATIENT), "cancelled"),
        (ENCOUNTER, "no FHIR Patient"),
        (PATIENT | {"birthDate": "27/03/1950"}, "birthDate"),
        (PATIENT | {"birthDate": "2030-01-01"}, "age"),
        (PATIENT | {"identifier": "42"}, "not valid FHIR"),
        ({"resourceType": "Patient"}, "holds no"),
    ],
)
def test_invalid_records_name_their_cause(read, document, cause):
    with pytest.raises(InputError, match=cause):
        read(document)
