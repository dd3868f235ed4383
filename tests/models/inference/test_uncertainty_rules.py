import csv
import json

import pytest
from msgspec.structs import replace

from app.cli import main
from ingest.features import observe
from ingest.schema.catalogue import NIHSS_ITEMS, POSTERIOR_SIGNS
from models.bundle import Bundle, load_bundle
from models.estimate import estimate
from models.inference.uncertainty_rules import IMPROVEMENT_REASON, POSSIBLE_STROKE_REASON

NORMAL = dict.fromkeys(NIHSS_ITEMS, 0) | {"age": 30, "sbp": 115, "dbp": 70, "gcs": 15}
NORMAL |= dict.fromkeys((*POSTERIOR_SIGNS, "headache", "vomiting", "seizure"), False)
HEMIPLEGIA = dict.fromkeys(NIHSS_ITEMS, 0) | {"age": 77, "sbp": 140, "atrial_fibrillation": True}
HEMIPLEGIA |= {"arm_left": 4, "leg_left": 4, "face": 2, "gaze": 2, "neglect": 2, "visual": 2}


@pytest.fixture(scope="module")
def triage_bundle():
    return load_bundle("triage")


def estimate_form(bundle, form):
    return estimate(bundle, observe(form).columns)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"gcs": 5}, "coma"),
        ({"consciousness": 3, "age": 60}, "coma"),
        ({"vertigo": True, "diplopia": True}, "posterior"),
        (HEMIPLEGIA | {"diplopia": True}, "posterior"),
        (HEMIPLEGIA | {"arm_right": 3}, "posterior"),
        (NORMAL | {"headache": True}, "subarachnoid"),
    ],
)
def test_an_assumed_presentation_is_answered_and_uncertain(triage_bundle, form, cause):
    estimated = estimate_form(triage_bundle, form)
    assert estimated.probabilities and estimated.uncertain and not estimated.withheld
    assert any(cause in text and "assumptions" in text for text in estimated.uncertain_reasons)
    assert set(estimated.uncertain_reasons) <= set(estimated.warnings)
    real = Bundle(replace(triage_bundle.manifest, evidence="patients"), triage_bundle.graphs)
    assert not any("assumptions" in text for text in estimate_form(real, form).warnings)


@pytest.mark.parametrize("sign", [{"leg_right": 1}, {"dysphagia": True}])
def test_a_hemispheric_syndrome_explains_a_drift_or_dysphagia(triage_bundle, sign):
    estimated = estimate_form(triage_bundle, HEMIPLEGIA | sign)
    assert estimated.probabilities["lvo"] > 0.7 and not estimated.uncertain


@pytest.mark.parametrize(
    "form",
    [
        NORMAL,
        NORMAL | {"sensory": 1},
        NORMAL | {"arm_left": 2, "seizure": True},
        {"nihss": 0, "age": 25, "sbp": 110, "seizure": True},
    ],
)
def test_a_mimic_is_never_a_confident_answer(triage_bundle, form):
    estimated = estimate_form(triage_bundle, form)
    assert estimated.probabilities["other"] > 0.5
    assert estimated.uncertain and POSSIBLE_STROKE_REASON in estimated.uncertain_reasons


@pytest.mark.parametrize("evidence", ["simulated", "patients"])
def test_after_an_improvement_only_lvo_is_a_confident_answer(triage_bundle, evidence):
    bundle = Bundle(replace(triage_bundle.manifest, evidence=evidence), triage_bundle.graphs)
    lacunar = NORMAL | {"age": 70, "sbp": 190, "arm_left": 3, "leg_left": 3, "diabetes": True}

    def estimate_change(form, change):
        return estimate(bundle, observe(form).columns | {"nihss_change": [change]})

    assert not estimate_change(lacunar, 0).uncertain
    for form, change in (
        (lacunar, -4),
        (lacunar, -6),
        (HEMIPLEGIA | {"gaze": 1, "neglect": 0, "visual": 0}, -11),
    ):
        estimated = estimate_change(form, change)
        assert estimated.uncertain and estimated.uncertain_reasons == (IMPROVEMENT_REASON,)
    assert not estimate_change(HEMIPLEGIA, -4).uncertain


def test_the_commands_give_the_reason(tmp_path, capsys):
    form_path, table_path, output_path = (tmp_path / name for name in ("f.json", "t.csv", "o.csv"))
    form_path.write_text(json.dumps({"gcs": 5}))
    table_path.write_text("gcs,glucose_mg_dl\n5,100\n5,40\n")
    expected = "This may be coma, for which the model rests mostly on assumptions."

    assert main(["triage", "--form", str(form_path), "--json"]) == 0
    assert expected in json.loads(capsys.readouterr().out)["uncertain_reasons"]
    assert main(["predict", "triage", str(table_path), "--out", str(output_path), "--details"]) == 0
    answered, withheld = csv.DictReader(output_path.read_text("utf-8-sig").splitlines())
    assert expected in answered["uncertain_reasons"]
    assert (answered["withheld"], withheld["uncertain_reasons"]) == ("", "")
