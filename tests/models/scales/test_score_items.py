import random

import pytest

from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import encode_form
from models.scales.definitions import SCALES
from models.scales.examination import BoundedExamination
from models.scales.score import ScaleScore
from tests.models.example_forms import LEFT_MCA, NORMAL, remove_fields


def compute_score(name, form):
    return ScaleScore.from_examination(SCALES[name], BoundedExamination(encode_form(form)))


@pytest.mark.parametrize(
    ("name", "form", "points"),
    [
        ("madrid_direct", LEFT_MCA | {"sbp": 195, "age": 86}, "+1 +1 +1 +1 -2 -1"),
        ("madrid_direct", {"arm_left": 4}, "+1 0–1 0–1 0–1 ? ?"),
        ("race", LEFT_MCA, "+2 +2 +2 +1 +1"),
        # Left weakness would select agnosia, which is absent, in place of the failed commands.
        ("race", remove_fields(NORMAL, "arm_left") | {"commands": 2}, "0 0–2 0 0 0–2"),
        ("c_stat", LEFT_MCA, "+2 +1 +1"),
    ],
)
def test_the_sum_is_given_item_by_item(name, form, points):
    texts = " ".join(item.points_text for item in compute_score(name, form).items)
    assert texts == points.replace("-", "\N{MINUS SIGN}")


def test_nihss_items_have_their_numbers():
    items = compute_score("nihss", LEFT_MCA).items
    assert {item.number: item.min for item in items if item.min} == {
        "1b": 2, "1c": 1, "2": 2, "3": 2, "4": 2, "5b": 4, "6b": 3, "8": 1, "9": 2, "10": 1,
    }  # fmt: skip


@pytest.mark.parametrize("name", SCALES)
def test_the_items_sum_to_the_total_and_bound_a_partial_examination(name):
    generator = random.Random(15)
    for _ in range(20):
        form = {
            item: generator.randint(*map(int, FIELDS[item].bounds)) for item in SCALES[name].items
        }
        form["consciousness"] = generator.randint(0, 2)  # Coma would fix other items.
        score = compute_score(name, form)
        assert sum(item.min for item in score.items) == score.min == score.max
        partial = compute_score(name, remove_fields(form, *generator.sample(sorted(form), 2)))
        for bounds, item in zip(partial.items, score.items, strict=True):
            assert bounds.min <= item.min <= bounds.max


@pytest.mark.parametrize(
    ("name", "form", "total", "is_recorded"),
    [
        ("race", {"race": 7}, 7, True),
        ("race", {"race": 7, "face": 2}, 7, True),
        ("race", NORMAL | {"race": 7}, 0, False),
        ("madrid_direct", {"madrid_direct": 5, "age": 70, "sbp": 200}, 5, True),
        ("madrid_direct", {"madrid_direct": -2}, -2, True),
    ],
)
def test_a_recorded_total_replaces_only_missing_items(name, form, total, is_recorded):
    score = compute_score(name, form)
    assert (score.min, score.max, score.is_recorded) == (total, total, is_recorded)
