import numpy as np
import pytest

from ingest.features import observe
from ingest.schema.catalogue import NIHSS_ITEMS
from models.bundle import load_bundle
from models.manifest import Manifest, ModelInput, Variant
from models.prognosis.result import compute_prognosis, encode_answers, extract_answers


def build_manifest(*inputs):
    variant = Variant("only", tuple(item.name for item in inputs))
    return Manifest(
        name="m", version="1", task="binary", evidence="patients",
        classes=("a", "b"), inputs=inputs, variants=(variant,),
    )  # fmt: skip


def test_a_total_is_filled_only_when_all_its_items_are_answered():
    manifest, items = (
        build_manifest(ModelInput("nihss")),
        dict.fromkeys(NIHSS_ITEMS, 0) | {"arm_left": 3},
    )
    assert extract_answers(observe(items), manifest) == {"nihss": 3}
    del items["gaze"]
    assert extract_answers(observe(items), manifest) == {}


def test_the_gcs_parts_let_head_injury_warn_of_a_mild_injury():
    bundle = load_bundle("head-injury")
    form = {"age": 30, "pupils_reactive": 2, "gcs_eye": 4, "gcs_verbal": 5, "gcs_motor": 6}
    answers = extract_answers(observe(form), bundle.manifest)
    assert answers["gcs"] == 15
    assert compute_prognosis(bundle, answers).uncertain


def test_glucose_is_converted_and_a_typed_vital_fills_its_mean():
    manifest = build_manifest(ModelInput("glucose_mg_dl"), ModelInput("sbp_mean"))
    answers = extract_answers(observe({"glucose_mmol_l": 10, "sbp": 150}), manifest)
    assert answers == {"glucose_mg_dl": pytest.approx(180.16), "sbp_mean": 150}


def test_a_models_own_coding_of_a_field_is_not_filled_from_the_case():
    manifest = build_manifest(ModelInput("sex", kind="category", levels=("1", "2")))
    assert extract_answers(observe({"sex": "male"}), manifest) == {}


def test_cannot_test_is_missing_and_marks_its_own_column():
    manifest = build_manifest(
        ModelInput("gcs_motor", kind="level"), ModelInput("gcs_motor_untestable", kind="flag")
    )
    columns = encode_answers(
        manifest, extract_answers(observe({"gcs_motor": "untestable"}), manifest)
    )
    assert np.isnan(columns["gcs_motor"][0])
    assert columns["gcs_motor_untestable"][0] == 1


def test_the_interval_narrows_as_inputs_are_answered():
    bundle, sparse_answers = load_bundle("stroke-mortality"), {"face": 1, "arm_left": 2}
    wide = compute_prognosis(bundle, sparse_answers).interval
    narrow = compute_prognosis(
        bundle, sparse_answers | {"age": 70, "consciousness": 0, "language": 0}
    ).interval
    assert wide[0] < compute_prognosis(bundle, sparse_answers).probability < wide[1]
    assert narrow[1] - narrow[0] < (wide[1] - wide[0]) / 2
