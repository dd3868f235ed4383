"""The binary encoding of a region file's arrays.

An array is stored as the differences between consecutive rows, in little-endian integers that wrap
around, with the first bytes of all values before their second bytes. Both steps help Deflate.
"""

from collections.abc import Mapping
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from models.region.polylines import Polylines

MANIFEST_NAME: Final = "manifest.json"
CHECKSUMS_NAME: Final = "checksums.json"
PLACES_NAME: Final = "places.json"
_UNITS_PER_METRE: Final = 10


def encode_array(array: NDArray[Any], dtype: type[np.integer]) -> bytes:
    """Return `array` encoded as integers of `dtype`."""
    differences = array.astype(np.dtype(dtype).newbyteorder("<"), order="C")
    differences[1:] -= differences[:-1].copy()
    return differences.ravel().view(np.uint8).reshape(-1, differences.itemsize).T.tobytes()


def decode_array[T: np.integer](data: bytes, dtype: type[T], *row_shape: int) -> NDArray[T]:
    """Return the array of `dtype` in `data`. Raises `ValueError` unless it holds whole rows."""
    stored_dtype = np.dtype(dtype).newbyteorder("<")
    planes = np.frombuffer(data, np.uint8).reshape(stored_dtype.itemsize, -1)
    array: NDArray[T] = np.stack(list(planes), axis=1).view(stored_dtype).reshape(-1, *row_shape)
    np.cumsum(array, axis=0, dtype=dtype, out=array)
    return array


def encode_polylines(prefix: str, lines: Polylines) -> dict[str, bytes]:
    """Return the members under `prefix` that store `lines`, rounded to decimetres."""
    return {
        f"{prefix}/points": encode_array(np.rint(lines.points * _UNITS_PER_METRE), np.int32),
        f"{prefix}/offsets": encode_array(lines.offsets, np.int32),
    }


def decode_polylines(prefix: str, members: Mapping[str, bytes]) -> Polylines:
    """Return the lines under `prefix` in `members`. Raises `ValueError` if they are invalid."""
    points = decode_array(members[f"{prefix}/points"], np.int32, 2).astype(np.float32)
    points /= _UNITS_PER_METRE
    offsets = decode_array(members[f"{prefix}/offsets"], np.int32).astype(np.int64)
    if not len(offsets) or offsets[0] or offsets[-1] != len(points) or np.any(np.diff(offsets) < 2):
        raise ValueError(f"{prefix}/offsets does not match {prefix}/points")
    return Polylines(points, offsets)
