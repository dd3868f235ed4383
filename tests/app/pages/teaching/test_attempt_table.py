import csv
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from app.pages.file_export import write_csv_rows
from app.pages.teaching.attempt_log import AttemptLog, number_attempts
from app.pages.teaching.attempt_table import build_attempt_rows, read_attempt_table
from ingest.core.errors import InputError

SAMPLES = Path(__file__).parent / "samples"


def read_sample(version):
    return AttemptLog(SAMPLES / f"version-{version}.jsonl").read_attempts()[0]


@pytest.mark.parametrize("trainee", ["NA", "007", "=1+1", 'Núñez; "Pepe", -x'])
@pytest.mark.parametrize("is_saved_by_excel", [False, True])
def test_exported_table_gives_the_same_attempts(tmp_path, trainee, is_saved_by_excel):
    attempts = [replace(each, trainee=trainee) for each in (*read_sample(1), *read_sample(2))]
    path = write_csv_rows(build_attempt_rows(attempts), tmp_path / "class.csv")
    if is_saved_by_excel:
        rows = list(csv.reader(path.read_text("utf-8").splitlines()))
        with path.open("w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows(
                [[cell.replace("0.", "0,") for cell in row] for row in rows] + [["", ""]]
            )
    assert set(read_attempt_table(path)) == set(attempts)


def test_import_merges_spellings_skips_known_tries_and_numbers_by_time(tmp_path):
    local, log = read_sample(2)[0], AttemptLog(tmp_path / "results.jsonl")
    log.append_attempt(local)
    later = replace(local, finished_at=local.finished_at + timedelta(hours=1))
    imported = [local, replace(later, group="MARCH ", trainee="Aná")]
    assert [log.import_attempts(imported), log.import_attempts(imported)] == [1, 0]
    attempts = log.read_attempts()[0]
    assert attempts[-1] == local
    assert number_attempts(attempts) == [(1, local), (2, later)]


def test_other_or_damaged_table_is_refused(tmp_path):
    path = write_csv_rows(build_attempt_rows(read_sample(2)), tmp_path / "class.csv")
    path.write_text(path.read_text("utf-8").replace(",900,", ",long,"), "utf-8")
    with pytest.raises(InputError, match=r"row 3.*seconds"):
        read_attempt_table(path)
    path.write_text("id,diagnosis\n1,lvo\n")
    with pytest.raises(InputError, match="not a table of a class"):
        read_attempt_table(path)


def test_log_saved_by_notepad_loses_no_attempt(tmp_path):
    content = (SAMPLES / "version-2.jsonl").read_bytes().replace(b"\n", b"\r\n \r\n")
    (path := tmp_path / "results.jsonl").write_bytes(b"\xef\xbb\xbf" + content)
    assert AttemptLog(path).read_attempts() == (read_sample(2), 0)
