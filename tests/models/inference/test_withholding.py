import csv
import json

import numpy as np
import pytest
from msgspec.structs import replace

from app.cli import main
from ingest.core.errors import InputError
from ingest.features import observe
from models.ask_next import ask_next
from models.bundle import Bundle, load_bundle
from models.estimate import estimate
from models.explain import explain
from models.inference.support import count_support
from models.manifest import Need
from models.triage.examination_check import check_examination_use
from tests.models.bundle_builders import (
    build_columns,
    write_triage_bundle,
    write_two_variant_bundle,
)
from tests.models.example_forms import LEFT_MCA, NORMAL
from tests.models.sample_paths import SAMPLE_DIRECTORY
from training.data.simulation.patients import simulate_patients

NAN = np.nan
FORMS = {
    "subarachnoid": NORMAL | {"headache": True, "vomiting": True},
    "posterior": NORMAL | {"ataxia": 2},
    "hypoglycemia": LEFT_MCA | {"glucose_mmol_l": 2.1},
    "coma": LEFT_MCA | {"consciousness": 3},
}


@pytest.fixture(scope="module")
def triage_bundle():
    return load_bundle("triage")


@pytest.mark.parametrize(
    ("count", "evidence"), [(None, "published"), (0, "simulated"), (29, "patients")]
)
@pytest.mark.parametrize("presentation", FORMS)
def test_the_python_api_withholds_without_support(triage_bundle, presentation, count, evidence):
    support = {name: 500 for name in FORMS if name != presentation}
    support |= {} if count is None else {presentation: count}
    bundle = Bundle(
        replace(triage_bundle.manifest, evidence=evidence, support=support), triage_bundle.graphs
    )
    columns = observe(FORMS[presentation]).columns
    prediction, estimated = bundle.predict(columns), estimate(bundle, columns)
    numbers = (prediction.probabilities, prediction.low, *prediction.stages.values())
    assert all(np.isnan(values).all() for values in numbers)
    assert prediction.withheld.tolist() == [True]
    assert (estimated.probabilities, estimated.intervals, estimated.stages) == (None, None, {})
    assert [presentation in reason for reason in estimated.withheld_reasons] == [True]
    assert explain(bundle, columns) is None
    assert ask_next(bundle, columns) == []
    assert np.isfinite(bundle.predict_raw(columns).probabilities).all()


@pytest.mark.parametrize("presentation", FORMS)
def test_a_supported_presentation_gets_a_probability(tmp_path, presentation):
    weights = {"gaze": 1, "glucose_mg_dl": 0.01}
    bundle = write_triage_bundle(tmp_path / "a.ictus", weights, support={presentation: 30})
    assert estimate(bundle, observe(FORMS[presentation]).columns).probabilities


def test_hypoglycemia_is_withheld_by_a_model_that_does_not_read_glucose(triage_bundle):
    bundle = Bundle(
        replace(triage_bundle.manifest, support={"hypoglycemia": 500}), triage_bundle.graphs
    )
    prediction = bundle.predict(build_columns(gaze=[2, 2, 2], glucose_mg_dl=[59, 60, NAN]))
    assert prediction.withheld.tolist() == [True, False, False]


def test_a_version_1_bundle_records_no_support_and_scores_other_patients_as_before():
    version_1_bundle = load_bundle(SAMPLE_DIRECTORY / "triage-v1.ictus")
    assert all(
        estimate(version_1_bundle, observe(form).columns).withheld for form in FORMS.values()
    )
    probabilities = estimate(version_1_bundle, observe(LEFT_MCA).columns).probabilities
    assert [*probabilities.values()] == pytest.approx(
        [0.6918, 0.0565, 0.1779, 0.0738], abs=1e-4
    )  # From release 0.1.0.


def test_support_counts_only_presentations_that_were_examined():
    columns = build_columns(
        arm_left=[0, NAN, 4, 0, 4],
        headache=[1, 1, 1, 0, 0],
        ataxia=[0, NAN, 0, 1, 0],
        gcs=[15, NAN, 8, 15, 9],
        glucose_mg_dl=[100, 40, 59, 60, NAN],
    )
    expected = {"subarachnoid": 1, "posterior": 1, "hypoglycemia": 2, "coma": 1}
    assert count_support(columns) == expected


def test_the_bundled_support_is_that_of_its_simulation(triage_bundle):
    provenance = triage_bundle.manifest.provenance
    columns = simulate_patients(provenance["patients"], provenance["seed"]).columns
    assert triage_bundle.manifest.support == count_support(columns)


@pytest.mark.parametrize("presentation", ["subarachnoid", "posterior", "hypoglycemia"])
def test_the_commands_withhold_with_the_reason(tmp_path, capsys, presentation):
    form_path, table_path, output_path = (tmp_path / name for name in ("f.json", "t.csv", "o.csv"))
    form = FORMS[presentation]
    form_path.write_text(json.dumps(form))
    table_path.write_text(f"{','.join(form)}\n{','.join(map(str, form.values()))}\n")
    expected = f"This may be {presentation}"
    model = (
        "triage" if presentation == "hypoglycemia" else str(SAMPLE_DIRECTORY / "triage-v1.ictus")
    )

    assert main(["triage", "--bundle", model, "--form", str(form_path)]) == 0
    text = capsys.readouterr().out
    assert expected in text
    assert "%" not in text

    assert main(["triage", "--bundle", model, "--form", str(form_path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["probabilities"], result["intervals"], result["stages"]) == (None, None, {})
    assert result["withheld"]
    assert expected in result["withheld_reasons"][0]

    assert main(["predict", model, str(table_path), "--out", str(output_path), "--details"]) == 0
    (row,) = csv.DictReader(output_path.read_text("utf-8-sig").splitlines())
    assert {value for key, value in row.items() if key.startswith(("p_", "low_", "high_"))} == {""}
    assert expected in row["withheld"]
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize(
    ("form", "has_probabilities"),
    [
        ({"arm_right": 0, "leg_right": 0}, False),
        ({"arm_left": 0, "leg_left": 0, "gaze": 2, "face": 1}, False),
        ({"leg_left": 0}, False),
        ({"arm_right": 0, "leg_right": 0, "arm_left": 3}, True),
        ({"arm_right": 0, "leg_right": 0, "arm_left": 0, "leg_left": 0}, True),
        ({"arm_right": 0, "leg_right": 0, "nihss": 14}, True),
        ({"arm_right": 3}, True),
    ],
)
def test_the_normal_side_alone_gives_no_probability(triage_bundle, form, has_probabilities):
    columns = observe({"age": 70, "sbp": 150} | form).columns
    estimated = estimate(triage_bundle, columns)
    assert (
        bool(estimated.probabilities) == bool(explain(triage_bundle, columns)) == has_probabilities
    )
    assert bool(estimated.incomplete_reason) != has_probabilities
    assert ask_next(triage_bundle, columns)


@pytest.mark.parametrize(
    "function", [Bundle.predict, estimate, explain, ask_next], ids=lambda item: item.__name__
)
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"gaze": [99]}, "99 is not a whole number from 0 to 2"),
        ({"face": [1.5]}, "1.5 is not a whole number"),
        ({"age": [-3]}, "from 0 to 120"),
        ({"sbp_slope": [np.inf]}, "inf is not a finite number"),
        ({"headache": [2]}, "from 0 to 1"),
        ({"glucose_mg_dl": [3]}, "glucose_mg_dl"),
        ({"gazee": [1]}, "did you mean 'gaze'"),
        ({"NIHSS": [1]}, "did you mean 'nihss'"),
        ({"sex": ["female"]}, "must hold numbers"),
        ({"gaze": [[1]]}, "shape"),
        ({"gaze": [1, 2], "face": [1]}, "same length"),
    ],
)
def test_an_unknown_key_or_impossible_value_is_an_error(triage_bundle, function, columns, expected):
    with pytest.raises(InputError, match=expected):
        function(triage_bundle, columns)


def test_a_models_own_category_is_validated_against_its_levels(tmp_path):
    with pytest.raises(InputError, match="from 0 to 1"):
        write_two_variant_bundle(tmp_path / "toy.ictus").predict({"age": [60], "ward": [2]})


@pytest.mark.parametrize(
    "form", [{"glucose_mmol_l": 0.5}, {"glucose_mg_dl": 1500}, {"arm_left": "untestable"}]
)
def test_values_at_the_limits_of_a_form_are_valid(triage_bundle, form):
    assert triage_bundle.predict(observe({"gaze": 1} | form).columns).probabilities.shape == (1, 4)


@pytest.mark.parametrize(
    ("weights", "needs", "is_reported"),
    [
        ({"gaze": 1}, (), False),
        ({"age": 0.01}, (), True),
        ({"gaze": 0.01, "age": 0.01}, (), True),
        ({"nihss": 0.2}, (Need(("nihss",)),), True),
    ],
)
def test_a_bundle_that_ignores_the_examination_is_reported(tmp_path, weights, needs, is_reported):
    bundle = write_triage_bundle(tmp_path / "a.ictus", weights, needs)
    assert bool(check_examination_use(bundle)) == is_reported
