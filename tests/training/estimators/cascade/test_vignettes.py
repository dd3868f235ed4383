"""The bundled model on the textbook vignettes, which were committed before it was fitted."""

import tomllib
from pathlib import Path

import pytest

from ingest.features import observe
from ingest.schema.catalogue import NIHSS_ITEMS
from models.estimate import estimate

VIGNETTES = tomllib.loads(Path(__file__).with_name("vignettes.toml").read_text("utf-8"))[
    "vignettes"
]


@pytest.fixture(scope="module")
def results(triage_bundle):
    """By vignette name: whether the expected diagnosis ranks first, and whether it is uncertain."""
    results = {}
    for vignette in VIGNETTES:
        form = dict.fromkeys(NIHSS_ITEMS if vignette["complete"] else (), 0) | vignette["form"]
        estimated = estimate(triage_bundle, observe(form).columns)
        leading = max(estimated.probabilities, key=estimated.probabilities.get)
        results[vignette["name"]] = (leading == vignette["expected"], estimated.uncertain)
    return results


def test_each_vignette_has_the_expected_diagnosis_or_is_uncertain(results):
    assert len(results) >= 40
    assert [name for name, flags in results.items() if not any(flags)] == []


def test_the_vignettes_do_not_pass_by_uncertainty_alone(results):
    assert sum(is_expected for is_expected, _ in results.values()) >= 2 / 3 * len(results)
    assert sum(not is_uncertain for _, is_uncertain in results.values()) >= 5
