"""The contract that every reader must satisfy. Register a new monitor in `FORMATS`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.core.errors import InputError
from ingest.features import observe
from ingest.monitors import find_exports, read_export
from ingest.monitors.exports import READERS
from ingest.recording import Recording
from tests.ingest.monitors import builders
from tests.ingest.monitors.builders import (
    LIFEPAK_NAMES,
    VITALS,
    list_readings,
    write_files,
    write_zip,
)

FORMATS = {
    "lifepak 11": ("a_TrendData.xml", builders.make_lifepak_export(11), "cp1252"),
    "lifepak 12": ("TrendData.xml", builders.make_lifepak_export(12), "cp1252"),
    "zoll": ("case.json", builders.make_zoll_export(), "utf-8"),
    "vitals_table": ("vitals.csv", builders.make_vitals_table(), "utf-8"),
}
every_format = pytest.mark.parametrize(
    ("name", "content", "encoding"), FORMATS.values(), ids=FORMATS
)


def assert_vitals(recording):
    assert recording.device
    assert recording.warnings == ()
    for signal in LIFEPAK_NAMES:
        expected = [(seconds, values[signal]) for seconds, values in VITALS if signal in values]
        assert list_readings(recording, signal) == expected


def test_every_reader_is_under_contract():
    """A resting ECG has no vitals, so test_resting_ecg.py applies the contract to it."""
    readers = {reader.__name__.rpartition(".")[2] for reader in READERS}
    assert readers == {name.split()[0] for name in FORMATS} | {"resting_ecg"}


@every_format
@pytest.mark.parametrize("waveforms", [False, True])
def test_a_file_its_directory_and_its_zip_give_the_same_recording(
    tmp_path, name, content, encoding, waveforms
):
    unrelated_files = {"notes.txt": b"hello", f"._{name}": b"\0\5", "form.json": b'{"age": 70}'}
    directory = write_files(tmp_path / "outer" / "inner", {name: content} | unrelated_files)
    archive = write_zip(tmp_path / "a.zip", {f"x/{name}": content, f"__MACOSX/._{name}": b"\0"})
    for path in (directory / name, directory, directory.parent, archive):
        recording = read_export(path, waveforms)
        assert_vitals(recording)
        assert Recording.from_bytes(recording.to_bytes()) == recording
    assert find_exports(tmp_path) == [archive, directory / name]


@every_format
def test_the_format_is_recognised_by_content(tmp_path, name, content, encoding):
    assert_vitals(read_export(write_files(tmp_path, {"export.dat": content}) / "export.dat"))


@every_format
@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_on_windows_gives_the_same_recording(
    tmp_path, name, content, encoding, saved_as
):
    text = content.decode(encoding).replace("\n", "\r\n")
    assert_vitals(read_export(write_files(tmp_path, {name: text.encode(saved_as)}) / name))


@every_format
def test_two_exports_in_a_directory_are_never_merged(tmp_path, name, content, encoding):
    write_files(tmp_path, {name: content, f"b{name}": content.replace(b"I-1", b"I-2")})
    with pytest.raises(InputError, match="2 incidents"):
        read_export(tmp_path)
    assert_vitals(read_export(tmp_path / name))


@every_format
def test_an_empty_file_is_refused_by_name(tmp_path, name, content, encoding):
    with pytest.raises(InputError, match=f"{name}.*empty"):
        read_export(write_files(tmp_path, {name: b""}) / name)


CORRUPTIONS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 12),
        st.binary(max_size=3)
        | st.sampled_from([b"nan", b"1e999", b"-", b"9" * 30, b"null", b"[]", b'"', b",", b"<a/>"]),
    ),
    min_size=1,
    max_size=3,
)


def corrupt_bytes(content, corruptions):
    for position, removed, inserted in corruptions:
        start = int(position * len(content))
        content = content[:start] + inserted + content[start + removed :]
    return content


@every_format
@given(corruptions=CORRUPTIONS)
def test_corruption_gives_a_recording_or_an_input_error(
    tmp_path, name, content, encoding, corruptions
):
    write_files(tmp_path, {name: corrupt_bytes(content, corruptions)})
    try:
        features = observe({}, read_export(tmp_path / name, waveforms=True)).features
    except InputError as error:
        assert name in str(error)
    else:
        assert features["spo2_max"] is None or features["spo2_max"] <= 100
