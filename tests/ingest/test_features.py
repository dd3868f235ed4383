import statistics
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.features import FEATURE_NAMES, complete_columns, observe
from ingest.recording import Recording, TimeSeries
from ingest.schema.columns import encode_form, get_column
from ingest.schema.signals import STATISTICS

NOON = datetime(2024, 3, 14, 12)


def make_recording(signal, *readings):
    """Return a recording from `readings`, which are (seconds after `NOON`, value) pairs."""
    times = [NOON + timedelta(seconds=seconds) for seconds, _ in readings]
    return Recording(
        device="LIFEPAK 15",
        readings={signal: TimeSeries.from_unsorted(times, [value for _, value in readings])},
    )


def get_statistics(observation, signal):
    return {name: observation.features[f"{signal}_{name}"] for name in STATISTICS}


@given(st.dictionaries(st.integers(-600, 0), st.integers(40, 200), min_size=2, max_size=30))
def test_features_match_the_standard_library(rates):
    seconds, values = zip(*sorted(rates.items()), strict=True)
    duplicated = make_recording("heart_rate", *rates.items(), *rates.items())
    expected = {
        "count": len(values),
        "mean": statistics.mean(values),
        "median": statistics.median(values),
        "min": min(values),
        "max": max(values),
        "sd": statistics.stdev(values),
        "delta": values[-1] - values[0],
        "slope": 60 * statistics.linear_regression(seconds, values).slope,
    }
    observed = get_statistics(observe({"assessed_at": NOON}, duplicated), "heart_rate")
    assert observed == pytest.approx(expected, abs=1e-8)


def test_the_window_includes_both_ends_and_nothing_later():
    readings = make_recording("sbp", (-600.001, 90), (-600, 100), (0, 120), (0.001, 250))
    observation = observe({"assessed_at": NOON}, readings)
    assert (observation.features["sbp_count"], observation.features["sbp_mean"]) == (2, 110)
    assert observation.latest["sbp"] == (NOON, 120)


def test_an_offset_in_the_form_is_the_monitors_wall_clock():
    madrid = NOON.replace(tzinfo=timezone(timedelta(hours=1)))
    assert (
        observe({"assessed_at": madrid}, make_recording("sbp", (0, 120))).features["sbp_count"] == 1
    )


def test_the_time_defaults_to_the_newest_reading_else_now():
    assert observe({}, make_recording("spo2", (-60, 95), (0, 96))).assessed_at == NOON
    assert abs(observe({}).assessed_at - datetime.now().astimezone()) < timedelta(minutes=1)


def test_a_typed_vital_is_the_latest_reading():
    observation = observe({"sbp": 180}, make_recording("sbp", (-120, 150), (0, 160)))
    assert (observation.features["sbp_count"], observation.features["sbp_delta"]) == (3, 30)
    assert observation.columns["sbp"] == [180]


def test_what_readings_do_not_define_is_missing():
    observation = observe({"sbp": 150})
    assert list(get_statistics(observation, "sbp").values()) == [
        1,
        150,
        150,
        150,
        150,
        None,
        None,
        None,
    ]
    assert list(get_statistics(observation, "spo2").values()) == [0] + [None] * 7
    assert observe({"sbp": 150}, make_recording("sbp", (0, 160))).features["sbp_slope"] is None
    assert set(observation.features) <= set(FEATURE_NAMES)


def test_an_old_reading_serves_the_scales_with_its_age_and_a_warning():
    observation = observe({"assessed_at": NOON}, make_recording("sbp", (-3600, 190)))
    assert (observation.columns["sbp"], observation.get_reading_age_minutes("sbp")) == ([190], 60)
    assert np.isnan(complete_columns(observation.columns)["sbp_mean"])
    assert "2024-03-14 11:00" in observation.warnings[0]
    assert observe({"assessed_at": NOON}, make_recording("sbp", (-60, 190))).warnings == ()


def test_notes_fill_only_unanswered_fields():
    observation = observe({"notes": "FA, toma Sintrom", "anticoagulant": False})
    assert observation.fields_from_notes == ("atrial_fibrillation",)
    assert observation.columns["atrial_fibrillation"] == [1]
    assert observation.columns["anticoagulant"] == [0]


@given(st.dictionaries(st.sampled_from(["sbp", "heart_rate", "spo2", "age"]), st.integers(50, 99)))
def test_a_table_row_gets_the_tablets_features(form):
    tablet, table = observe(form).columns, complete_columns(encode_form(form))
    for name in (*FEATURE_NAMES, *form):
        np.testing.assert_array_equal(get_column(table, name), get_column(tablet, name), name)


@given(st.dictionaries(st.sampled_from(["sbp_mean", "sbp_max", "sbp_count"]), st.integers(1, 99)))
def test_features_that_come_with_a_form_count_as_in_a_table(features):
    form = {"sbp": 150}
    row = encode_form(form) | {name: np.array([float(n)]) for name, n in features.items()}
    tablet, table = observe(form, provided_features=features).columns, complete_columns(row)
    for name in FEATURE_NAMES:
        np.testing.assert_array_equal(get_column(table, name), get_column(tablet, name), name)


def test_provided_feature_columns_take_precedence():
    given = {"sbp": np.array([150.0, 150, np.nan]), "sbp_mean": np.array([170, np.nan, np.nan])}
    completed = complete_columns(given)
    np.testing.assert_array_equal(completed["sbp_mean"], [170, 150, np.nan])
    np.testing.assert_array_equal(completed["sbp_count"], [np.nan, 1, 0])
