"""A column of times parses as its cells do one by one."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.core.errors import InputError
from ingest.tables import read_table

FORMATS = (
    "%Y-%m-%dT%H:%M:%S.%f",
    "%Y-%m-%d %H:%M:%S+05:45",
    "%Y-%m-%d %Hh%M+05:45",
    "%d/%m/%Y %H:%M",
    "%d de %b de %Y %I:%M:%S %p",
    "miércoles %d.%m.%Y %H:%M:%S,%f",
)


def parse_times(texts):
    content = "\n".join(["time\tage", *(f"{text}\t70" for text in texts)]).encode()
    return read_table("times.tsv", content, date_order="day_first").parse_times("time")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)), min_size=1, max_size=5))
@pytest.mark.parametrize("pattern", FORMATS)
def test_times_are_read_in_each_format(pattern, times):
    unit = "ms" if "%f" in pattern else "s" if "%S" in pattern else "m"
    expected = np.array(times, f"datetime64[{unit}]")
    assert (parse_times(f"{time:{pattern}}" for time in times) == expected).all()


@pytest.mark.parametrize("clock", ["24:05:00", "24:00:01", "10:61:00", "10:05:60", "25:05:09"])
def test_an_invalid_time_is_reported_as_it_was_written(clock):
    with pytest.raises(InputError, match=f"row 3.*14/03/2024 {clock}"):
        parse_times(["14/03/2024 10:00:00", f"14/03/2024 {clock}"])


def test_a_missing_time_and_the_first_second_of_an_unset_clock():
    times = parse_times(["", "1970-01-01 00:00:01"])
    assert times.tolist() == [None, datetime(1970, 1, 1, 0, 0, 1)]
