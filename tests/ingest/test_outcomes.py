from datetime import date, datetime

import pytest

from ingest import outcomes
from ingest.core.errors import InputError
from ingest.outcomes import match_outcomes, read_outcomes
from ingest.tables import read_table
from ingest.tables.visits import Visit


@pytest.fixture
def load_outcomes(tmp_path):
    def load_outcomes(text):
        (tmp_path / "hospital.csv").write_text(text, "utf-8")
        return read_outcomes(read_table(tmp_path / "hospital.csv"))

    return load_outcomes


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("ISQUEMICO;SI", "lvo"),
        ("Isquémico;NO", "ischemic_no_lvo"),
        ("ISQUEMICO;", "ischemic"),
        ("HEMORRAGICO;NO", "hemorrhage"),
        ("HEMORRAGICO;", "hemorrhage"),
        ("OTROS;NO", "other"),
        (";SI", "lvo"),
        (";NO", None),
    ],
)
def test_the_studys_two_columns_give_the_diagnosis(load_outcomes, cells, expected):
    assert load_outcomes(f"CIPA;TIPO_ICTUS;OGV\nA;{cells}\n")[0].diagnosis == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CIPA;TIPO_ICTUS;OGV\nA;HEMORRAGICO;SI\n", "row 2, column OGV: .* contradict"),
        ("id,diagnosis,lvo\nA,lvo,no\n", "contradict"),
        ("id,age\nA,70\n", "needs a column diagnosis"),
        ("age,diagnosis\n70,lvo\n", "patient's id"),
        ("id,diagnosis\n1.23457E+15,lvo\n", "rounded the id"),
        ("id,date,diagnosis\nA,02/03/2024,lvo\n", "ambiguous"),
    ],
)
def test_invalid_outcomes_are_refused(load_outcomes, text, message):
    with pytest.raises(InputError, match=message):
        load_outcomes(text)


def test_a_date_and_a_time_in_two_columns(load_outcomes):
    (outcome,) = load_outcomes("id;Fecha;Hora;diagnosis\nA;14/03/2024;9:05;lvo\n")
    assert outcome.visit.exact_time == datetime(2024, 3, 14, 9, 5)


def test_each_outcome_goes_to_its_own_visit_or_to_none(load_outcomes):
    recorded = load_outcomes(
        "id,date,diagnosis\n"
        "twice,2024-03-14,lvo\ntwice,2024-09-01,other\n"
        "midnight,2024-03-15,hemorrhage\n7,,other\nlater,2024-04-20,lvo\n"
        "same day,2024-03-14,lvo\nundated,,lvo\n"
        "transfer,2024-03-14,lvo\ntransfer,2024-03-14,lvo\n"
        "dispute,2024-03-14,lvo\ndispute,2024-03-14,other\nblank,2024-03-14,\n000,2024-03-14,lvo\n"
    )
    morning, night = datetime(2024, 3, 14, 9), datetime(2024, 3, 14, 23, 50)
    expected = [
        ("twice", date(2024, 9, 1), "other"),
        ("TWICE", morning, "lvo"),
        ("midnight", night, "hemorrhage"),
        ("007", morning, "other"),
        ("later", morning, outcomes.OTHER_DATE),
        ("same day", morning, outcomes.SEVERAL_VISITS),
        ("same day", night, outcomes.SEVERAL_VISITS),
        ("undated", morning, outcomes.SEVERAL_VISITS),
        ("undated", date(2025, 1, 1), outcomes.SEVERAL_VISITS),
        ("transfer", morning, "lvo"),
        ("dispute", morning, outcomes.OUTCOMES_DISAGREE),
        ("blank", morning, outcomes.NO_DIAGNOSIS),
        ("stranger", morning, outcomes.NO_OUTCOME),
        ("000", morning, outcomes.NO_ID),
    ]
    matches = match_outcomes(
        [Visit.from_id_and_time(id, when) for id, when, _ in expected], recorded
    )
    assert [match.diagnosis or match.reason for match in matches] == [row[2] for row in expected]
