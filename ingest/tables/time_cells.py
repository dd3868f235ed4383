"""Reduces a column of timestamps to few distinct texts, in any format that writes HH:MM.

The digits below ten minutes are replaced by zeros and returned as offsets. So the one parser of
dates validates every spelling, but runs once for each ten minutes instead of once for each row.
"""

import numpy as np
from numpy.typing import NDArray

from ingest.tables.sheet import FactorizedColumn

_ZERO = ord("0")
_FRACTION_MILLISECONDS = (100, 10, 1, 0, 0, 0, 0, 0, 0)
_PADDING = "\0" * 20  # Longer than any distance from a colon at which a byte is read.


def split_time_offsets(texts: list[str]) -> tuple[FactorizedColumn, NDArray[np.timedelta64]]:
    """Return `texts` rounded down to ten minutes, and the millisecond offset of each from that.

    A text without a time of day such as 14:32 is unchanged. No text may contain a NUL.
    """
    data = np.frombuffer(bytearray("\0".join(["", *texts, _PADDING]), "utf-8"), np.uint8)
    separators = np.flatnonzero(data == 0)[: len(texts) + 1]
    all_colons = np.append(np.flatnonzero(data == ord(":")), separators[-1])
    colons = all_colons[all_colons.searchsorted(separators[:-1])]  # Each text's first.

    def read_digits(distance: int) -> NDArray[np.uint8]:
        """Return the digit at `distance` from each colon. Any other byte gives over 9."""
        return data[colons + distance] - np.uint8(_ZERO)

    def remove_digits(distance: int, is_selected: NDArray[np.bool_]) -> NDArray[np.int64]:
        digits = read_digits(distance).astype(np.int64) * is_selected
        data[colons[is_selected] + distance] = _ZERO
        return digits

    before_hour = data[colons - 3]
    is_offset = (before_hour == ord("+")) | (before_hour == ord("-"))
    is_hour_24 = (read_digits(-2) == 2) & (read_digits(-1) == 4)  # Only 24:00:00 is valid.
    has_minutes = (colons < separators[1:]) & ~is_offset & ~is_hour_24
    has_minutes &= (read_digits(1) < 6) & (read_digits(2) < 10)
    has_seconds = has_minutes & (data[colons + 3] == ord(":"))
    has_seconds &= (read_digits(4) < 6) & (read_digits(5) < 10)
    milliseconds = 60_000 * remove_digits(2, has_minutes)
    milliseconds += 10_000 * remove_digits(4, has_seconds) + 1000 * remove_digits(5, has_seconds)
    mark = data[colons + 6]
    has_digit = has_seconds & ((mark == ord(".")) | (mark == ord(",")))
    for distance, weight in enumerate(_FRACTION_MILLISECONDS, 7):
        has_digit &= read_digits(distance) < 10
        if not has_digit.any():
            break
        milliseconds += weight * remove_digits(distance, has_digit)
    rounded = _factorize_runs(data[1 : separators[-1] + 1], np.diff(separators))
    return rounded, milliseconds.view("m8[ms]")


def _factorize_runs(data: NDArray[np.uint8], lengths: NDArray[np.intp]) -> FactorizedColumn:
    """Factorize the NUL-terminated texts in `data`, hashing only those unlike their predecessor."""
    if len(lengths) and lengths.min() == lengths.max():
        cells = data.view(f"S{lengths[0]}")
    else:
        cells = np.array(data.tobytes().split(b"\0")[:-1], dtype=object)
    is_first = np.ones(len(cells), np.bool_)
    is_first[1:] = cells[1:] != cells[:-1]
    runs = FactorizedColumn.from_texts([cell.decode() for cell in cells[is_first].tolist()])
    return FactorizedColumn(runs.codes[is_first.cumsum() - 1], runs.distinct)
