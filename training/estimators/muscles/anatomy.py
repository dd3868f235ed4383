"""The relative positions of the key muscles, as arrays in the order of `KEY_MUSCLES`."""

from typing import Final

import numpy as np

from ingest.schema.catalogue import KEY_MUSCLES, SIDES, UPPER_MYOTOMES

MUSCLE_COUNT: Final = len(KEY_MUSCLES)

_SEGMENTS, _SIDE_INDICES = np.divmod(np.arange(MUSCLE_COUNT), len(SIDES))
IS_LEG: Final = len(UPPER_MYOTOMES) <= _SEGMENTS
IS_SAME_SIDE: Final = _SIDE_INDICES[:, None] == _SIDE_INDICES
IS_SAME_LIMB: Final = IS_SAME_SIDE & (IS_LEG[:, None] == IS_LEG)
SEGMENT_OFFSETS: Final = _SEGMENTS - _SEGMENTS[:, None]
"""[from, to]: how many key muscles further down the cord `to` is."""
