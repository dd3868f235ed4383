"""Road segments with their drive times to each hospital."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from models.region.polylines import Polylines
from models.region.road_index import RoadPoint

UNREACHABLE: Final = 0xFFFF
FRACTION_STEPS: Final = 254
TURN_AROUND_SECONDS: Final = 60
"""The time to turn round on a two-way road. An assumption."""


@dataclass(frozen=True)
class RoadNetwork:
    """The roads between junctions. Direction 0 runs along a segment's points, and 1 against them.

    Attributes:
        segments: The shape of each segment.
        seconds: The drive from the start of a direction, along the whole segment and on to each
            hospital, or `UNREACHABLE`. Of shape (segment count, 2, hospital count).
        traversal_seconds: The drive along the segment alone. Of shape (segment count, 2).
        forward_from: The fraction of the segment, in `FRACTION_STEPS`, from which the engine
            prefers direction 0; one step more if it never does. That is not always the quicker
            one: it avoids private roads and tracks. Of shape (segment count, hospital count).
    """

    segments: Polylines
    seconds: NDArray[np.uint16]
    traversal_seconds: NDArray[np.uint16]
    forward_from: NDArray[np.uint8]

    def interpolate_seconds(self, point: RoadPoint) -> list[float | None]:
        """Return the seconds from `point` to each hospital; None where it is unreachable.

        A drive starts in the direction that the engine prefers. If `point.direction` is the other
        one, the vehicle drives on or turns round, whichever is quicker.
        """
        forward, backward = self.traversal_seconds[point.segment].tolist()
        covered = forward * point.fraction, backward * (1 - point.fraction)
        step = point.fraction * FRACTION_STEPS
        results: list[float | None] = []
        for stored, first_step in zip(
            self.seconds[point.segment].T.tolist(),
            self.forward_from[point.segment].tolist(),
            strict=True,
        ):
            preferred = 0 if step >= first_step else 1
            # The difference is negative past the entrance on a hospital's own segment.
            seconds = abs(stored[preferred] - covered[preferred])
            if point.direction is not None and point.direction != preferred:
                driving_on = abs(stored[point.direction] - covered[point.direction])
                seconds = min(driving_on, seconds + TURN_AROUND_SECONDS)
            results.append(None if stored[preferred] == UNREACHABLE else seconds)
        return results

    def interpolate_all_seconds(
        self, segments: NDArray[np.int64], fractions: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Return `interpolate_seconds` for many points without a direction, with inf for None."""
        is_forward = fractions[:, None] * FRACTION_STEPS >= self.forward_from[segments]
        stored = np.where(is_forward, self.seconds[segments, 0], self.seconds[segments, 1])
        forward, backward = self.traversal_seconds[segments].T[..., None]
        covered = np.where(
            is_forward, forward * fractions[:, None], backward * (1 - fractions[:, None])
        )
        return np.where(stored == UNREACHABLE, np.float32(np.inf), np.abs(stored - covered))
