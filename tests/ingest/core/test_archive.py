import zipfile

import pytest
from hypothesis import given

from ingest.core.archive import read_archive
from ingest.core.errors import InputError
from tests.ingest.monitors.builders import write_zip
from tests.ingest.monitors.test_contract import CORRUPTIONS, corrupt_bytes

FILES = {"a.txt": b"one" * 50, "folder/b.txt": b"two"}


def test_members_are_read_up_to_the_callers_limit(tmp_path):
    path = write_zip(tmp_path / "a.zip", FILES | {"folder/": b""})
    assert read_archive(path, max_bytes=153) == FILES
    with pytest.raises(InputError, match="larger than the limit"):
        read_archive(path, max_bytes=152)


def test_a_name_given_twice_is_refused(tmp_path):
    path = write_zip(tmp_path / "a.zip", FILES)
    with zipfile.ZipFile(path, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("a.txt", "other")
    with pytest.raises(InputError, match="twice"):
        read_archive(path)


def test_an_oversized_listing_is_refused_before_it_is_loaded(tmp_path):
    path = write_zip(tmp_path / "a.zip", {str(number) * 30_000: b"" for number in range(10, 50)})
    with pytest.raises(InputError, match="more than 2000 files"):
        read_archive(path)


@given(corruptions=CORRUPTIONS)
def test_a_damaged_zip_never_gives_other_content(tmp_path, corruptions):
    path = write_zip(tmp_path / "a.zip", FILES)
    path.write_bytes(corrupt_bytes(path.read_bytes(), corruptions))
    try:
        assert set(read_archive(path).values()) <= set(FILES.values())
    except InputError as error:
        assert "a.zip" in str(error)
