"""Lazy, cached scores equal those computed directly from all of a patient's columns."""

import random

from msgspec import structs

from ingest.features import observe
from ingest.schema.catalogue import EXAMINATION_FIELDS, FIELDS
from ingest.schema.columns import make_single_row_columns, take_rows
from models.scales.cached_scores import LazyScaleScores
from models.scales.definitions import SCALES, score_scales
from models.scales.examination import BoundedExamination
from models.scales.score import ScaleScore
from models.triage.protocol import configure_scales, load_protocol
from models.triage.result import compute_triage


def make_random_values(rng):
    values = {"age": rng.choice([60, 86, 88]), "sbp": rng.choice([150, 180, 190, 205])}
    for name in sorted(EXAMINATION_FIELDS):
        if FIELDS[name].kind in ("level", "flag"):
            values[name] = rng.randint(*map(int, FIELDS[name].bounds))
    values = {name: value if rng.random() < 0.8 else None for name, value in values.items()}
    return values | {"heart_rate": 80}


def test_single_patient_scores_equal_the_table_scores():
    rng = random.Random(3)
    for _ in range(60):
        columns = make_single_row_columns(make_random_values(rng))
        expected = score_scales(take_rows(columns, [0, 0]))

        scores = LazyScaleScores(SCALES, columns)

        assert {name: (score.min, score.max) for name, score in scores.items()} == {
            name: (totals.low[0], totals.high[0]) for name, totals in expected.items()
        }


def test_version_warning_appears_exactly_when_another_version_reverses_the_verdict():
    rng, protocol = random.Random(4), load_protocol()
    versions = [
        configure_scales(
            structs.replace(protocol.scale, bands_start_above_180=bands, cortical_items_add_up=add)
        )["madrid_direct"]
        for bands in (False, True)
        for add in (False, True)
    ]
    reversal_count = 0
    for _ in range(150):
        values = make_random_values(rng)
        form = {n: values[n] for n in SCALES["madrid_direct"].items if values[n] is not None}
        triage = compute_triage(observe(form), None, protocol)
        exam = BoundedExamination(triage.observation.columns)
        verdicts = {ScaleScore.from_examination(scale, exam).positive for scale in versions}
        is_reversed = triage.scales["madrid_direct"].positive is not None and (
            verdicts >= {False, True}
        )
        reversal_count += is_reversed

        assert any("Versions of Madrid" in text for text in triage.warnings) == is_reversed
    assert reversal_count > 5
