import hashlib

import pytest
from msgspec.structs import replace

from ingest.core.errors import InputError
from models.manifest import IntervalEstimate
from models.triage.protocol import ModelRule, RegionalCaseMix, ScaleRule, load_protocol
from tests.models.bundle_builders import LOCAL_VALIDATION, SCALE_COMPARISON, write_validated_bundle
from tests.models.example_forms import LEFT_MCA
from tests.models.sample_paths import PROTOCOL_V1_PATH
from tests.models.triage.test_result import run_triage

# Age makes Madrid-DIRECT negative, while the model's probability of LVO is high.
FORM = LEFT_MCA | {"age": 88, "atrial_fibrillation": True}


def build_protocol(bundle, threshold=0.2, **changes):
    sha256 = hashlib.sha256(bundle.path.read_bytes()).hexdigest()
    return replace(load_protocol(), **{"model": ModelRule(threshold, sha256.upper())} | changes)


@pytest.fixture(scope="module")
def validated_bundle(tmp_path_factory):
    return write_validated_bundle(tmp_path_factory.mktemp("lead") / "validated.ictus", support={})


def test_a_validated_and_named_model_leads_only_when_sure(validated_bundle):
    assert run_triage(FORM, bundle=validated_bundle).destination.kind == "stroke_unit"
    model_led = run_triage(FORM, build_protocol(validated_bundle), validated_bundle)
    assert model_led.destination.kind == "thrombectomy_centre"
    borderline = build_protocol(validated_bundle, 0.69)
    assert model_led.estimate.intervals["lvo"][0] < 0.69 < model_led.estimate.intervals["lvo"][1]
    assert (
        "not sure enough" in run_triage(FORM, borderline, validated_bundle).destination.reasons[1]
    )
    withheld = run_triage(FORM | {"ataxia": 1}, build_protocol(validated_bundle), validated_bundle)
    assert "gives no probability" in withheld.destination.reasons[1]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"evidence": "simulated"}, "not fitted on real patients"),
        ({"local_validation": None}, "no local validation"),
        *(
            ({"local_validation": replace(LOCAL_VALIDATION, **fields)}, expected)
            for fields, expected in [
                ({"lvo_count": 99}, "needs 100"),
                ({"no_lvo_count": 99}, "needs 100"),
                ({"calibration_slope": IntervalEstimate(0.6, 0.1, 1.1)}, "not calibrated"),
                ({"observed_over_expected": IntervalEstimate(1.4, 1.2, 1.6)}, "not calibrated"),
                ({"comparisons": (replace(SCALE_COMPARISON, lvo_count=40),)}, "does not cover"),
                (
                    {"comparisons": (replace(SCALE_COMPARISON, model_net_benefit=(0.2, 0)),)},
                    "did better",
                ),
            ]
        ),
    ],
)
def test_a_model_without_a_qualifying_validation_never_leads(tmp_path, changes, expected):
    bundle = write_validated_bundle(tmp_path / "model.ictus", **changes)
    destination = run_triage(FORM, build_protocol(bundle), bundle).destination
    assert destination.kind == "stroke_unit"
    assert expected in destination.reasons[1]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"model": ModelRule(0.2)}, "does not name"),
        ({"model": ModelRule(0.2, "0" * 64)}, "does not name"),
        ({"threshold": 0.05}, "does not cover"),
        ({"threshold": 0.75}, "did better"),
        ({"scale": ScaleRule("madrid_direct", 3)}, "does not cover"),
        ({"scale": ScaleRule("madrid_direct", 2, bands_start_above_180=True)}, "does not cover"),
    ],
)
def test_a_model_never_leads_under_another_protocol(validated_bundle, changes, expected):
    destination = run_triage(
        FORM, build_protocol(validated_bundle, **changes), validated_bundle
    ).destination
    assert destination.kind == "stroke_unit"
    assert expected in destination.reasons[1]


def test_a_case_mix_does_not_shift_the_probabilities_of_a_leading_model(validated_bundle):
    protocol = build_protocol(validated_bundle, case_mix=RegionalCaseMix(1, 30, 30, 39))
    expected = run_triage(FORM, bundle=validated_bundle).estimate.probabilities
    assert run_triage(FORM, protocol, validated_bundle).estimate.probabilities == expected


def test_the_version_2_protocol_sample_opens_and_a_short_checksum_is_refused(tmp_path):
    sample = PROTOCOL_V1_PATH.with_name("protocol-v2.toml")
    assert load_protocol(sample).model == ModelRule(0.35, "0123456789abcdef" * 4)
    path = tmp_path / "short.toml"
    path.write_text(sample.read_text("utf-8").replace("0123456789abcdef", "", 1), "utf-8")
    with pytest.raises(InputError, match=r"model\.bundle_sha256: must be the 64"):
        load_protocol(path)
