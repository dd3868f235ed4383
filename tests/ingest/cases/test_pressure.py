import random

import pytest

from ingest.cases.pressure import get_pressure_at
from tests.ingest.cases.builders import make_recording


@pytest.mark.parametrize("seed", range(20))
def test_diastolic_pairs_with_the_nearest_systolic_within_five_minutes(seed):
    generator = random.Random(seed)
    systolic, diastolic = (
        {minute: generator.randrange(*limits) for minute in sorted(generator.sample(range(60), 9))}
        for limits in ((120, 240), (50, 120))
    )
    expected = dict.fromkeys(systolic)
    for minute, value in diastolic.items():
        distance, nearest = min((abs(other - minute), other) for other in systolic)
        if distance <= 5:
            expected[nearest] = value
    readings = make_recording(sbp=systolic, dbp=diastolic).readings
    pressures = [get_pressure_at(readings, index) for index in range(len(systolic))]
    assert pressures == [(systolic[minute], expected[minute]) for minute in systolic]
