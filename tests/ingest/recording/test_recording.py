import pickle
import zlib
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.features import observe
from ingest.recording import (
    Recording,
    TimeSeries,
    TwelveLeadEcg,
    Waveform,
    WaveformSegment,
    to_timedelta,
)
from tests.ingest.monitors.test_contract import CORRUPTIONS, corrupt_bytes

START = np.datetime64("2024-03-14T10:00", "ms")
LEADS = {"II": np.float32([0, 1])}
ECG = TwelveLeadEcg(START + to_timedelta(20), 500, LEADS, {"ecg_qrs": 92}, ("Sinus",), 0.25)
RECORDING = Recording(
    "LP15",
    "S-1",
    "I-1",
    "P-1",
    START,
    readings={
        "sbp": TimeSeries.from_unsorted(
            [START + to_timedelta(10), START + to_timedelta(30)], [150, 160]
        )
    },
    beats=START + np.arange(40) * to_timedelta(1),
    twelve_leads=(ECG,),
    rhythm=TimeSeries.from_unsorted(
        [START + to_timedelta(15), START + to_timedelta(35)], [0.125, np.nan]
    ),
    warnings=(Message("Impossible {signal} values left out: {count}.", signal="spo2", count=2),),
)


def test_slice_until_drops_later_data():
    wave = Waveform("II", "mV", (WaveformSegment(START, 10, np.zeros(400, np.float32)),))
    early = replace(RECORDING, waveforms={"II": wave}).slice_until(START + to_timedelta(10))
    assert early.readings["sbp"].values.tolist() == [150]
    assert (len(early.beats), early.waveforms["II"].count_samples()) == (11, 101)
    assert (early.twelve_leads, len(early.rhythm)) == ((), 0)
    assert RECORDING.slice_until(START).readings == {}


def test_a_reading_can_be_added_and_dropped():
    added = RECORDING.with_reading("spo2", START.item(), 95)
    assert added.readings["spo2"] == TimeSeries.from_unsorted([START], [95])
    assert added != RECORDING == added.drop_reading("spo2", START)


def test_shifting_moves_every_time_and_no_feature():
    later = RECORDING.shift_times(timedelta(hours=1))
    assert later.slice_until(START + to_timedelta(3599)).to_bytes() != later.to_bytes()
    assert later.twelve_leads[0].taken_at == ECG.taken_at + to_timedelta(3600)
    assert observe({}, later).features == observe({}, RECORDING).features
    assert pickle.loads(pickle.dumps(later)).shift_times(timedelta(hours=-1)) == RECORDING


def test_the_version_1_sample_opens():
    opened = Recording.from_bytes((Path(__file__).parent / "recording-v1.bin").read_bytes())
    assert opened == RECORDING
    assert opened.warnings[0].template == RECORDING.warnings[0].template


def test_a_newer_version_and_a_bomb_are_refused():
    with pytest.raises(InputError, match="newer Ictus"):
        Recording.from_bytes(b"\2" + RECORDING.to_bytes()[1:])
    with pytest.raises(InputError, match="damaged"):
        Recording.from_bytes(b"\1" + zlib.compress(bytes(65 << 20), 1))


@given(CORRUPTIONS)
def test_a_damaged_recording_opens_or_is_refused(corruptions):
    packed = corrupt_bytes(zlib.decompress(RECORDING.to_bytes()[1:]), corruptions)
    try:
        assert (
            "sbp_count" in observe({}, Recording.from_bytes(b"\1" + zlib.compress(packed))).features
        )
    except InputError as error:
        assert "damaged" in str(error)
