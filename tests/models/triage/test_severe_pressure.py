import pytest

from ingest.features import observe
from ingest.recording import Recording
from models.triage.vital_alerts import find_severe_pressure
from tests.ingest.cases.builders import get_time_at_minute


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([("sbp", 0, 231), ("dbp", 1, 104), ("sbp", 9, 224), ("dbp", 9, 130)], "231/104 mmHg"),
        ([("sbp", 0, 231), ("sbp", 0, 150)], "231 mmHg"),
        ([("sbp", 0, 222), ("dbp", 0, 230)], "222 mmHg"),
        ([("sbp", 0, 190), ("dbp", 0, 124), ("sbp", 9, 118), ("dbp", 9, 140)], "190/124 mmHg"),
        ([("sbp", 0, 190), ("dbp", 8, 124)], "diastolic 124 mmHg"),
        ([("sbp", 0, 190), ("dbp", 0, 124), ("dbp", 1, 94)], None),
    ],
)
def test_peak_is_the_highest_possible_pressure_with_its_own_diastolic(readings, expected):
    recording = Recording()
    for signal, minute, value in readings:
        recording = recording.with_reading(signal, get_time_at_minute(minute), value)
    observation = observe({"assessed_at": get_time_at_minute(10)}, recording)
    assert find_severe_pressure(observation) == expected
