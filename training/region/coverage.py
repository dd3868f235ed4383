"""For each road section: the quickest hospital, and whether going direct to a centre pays."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Final

import numpy as np
from numpy.typing import NDArray

from models.region.polylines import Polylines
from models.triage.protocol import Hospital, TriageProtocol
from models.triage.route_comparison import (
    RACE_POSITIVE_CASE_MIX,
    compare_routes,
    resolve_door_times,
)
from training.region.geometry import measure_lengths, split_lines
from training.region.writer import RegionContents

NO_HOSPITAL: Final = -1
_SECTION_METRES: Final = 300


class RouteVerdict(IntEnum):
    """How going direct to the quickest centre compares with stopping at the quickest unit."""

    CENTRE_IS_QUICKEST = 0
    DIRECT = 1
    TIE = 2
    LOCAL_FIRST = 3
    OVER_TRAVEL_LIMIT = 4


class RegionCoverage:
    """A region's times under the protocol it was built from, with every hospital on call.

    Attributes:
        sections: The road segments, with long ones divided so that a catchment can end within one.
        minutes: The calibrated drive from the middle of each section to each hospital; infinite
            where it is unreachable.
        lengths: The length of each section, in metres.
    """

    def __init__(self, contents: RegionContents, protocol: TriageProtocol) -> None:
        self._protocol = protocol
        self._built_hospitals = contents.manifest.hospitals
        network = contents.network
        self.sections, segments = _divide_segments(network.segments)
        self.lengths = measure_lengths(self.sections)
        totals = np.bincount(segments, self.lengths)
        middles = (
            np.cumsum(self.lengths) - self.lengths / 2 - (np.cumsum(totals) - totals)[segments]
        )
        fractions = np.clip(middles / np.maximum(totals[segments], 1), 0, 1).astype(np.float32)
        seconds = network.interpolate_all_seconds(segments, fractions)
        self.minutes = seconds * (protocol.calibration.factor / 60)

    def find_quickest(self, *kinds: str) -> tuple[NDArray[np.int_], NDArray[np.float32]]:
        """Return each section's quickest hospital of `kinds`, or `NO_HOSPITAL`, and its minutes."""
        is_candidate = [hospital.kind in kinds for hospital in self._protocol.hospitals]
        minutes = np.where(is_candidate, self.minutes, np.inf)
        least_minutes = minutes.min(axis=1)
        indices = np.where(np.isfinite(least_minutes), minutes.argmin(axis=1), NO_HOSPITAL)
        return indices, least_minutes

    def get_transfer_minutes(self, origin: Hospital, destination: Hospital) -> float | None:
        """Return the protocol's fixed transfer time, else the calibrated one, else None."""
        for transfer in self._protocol.transfers:
            if (transfer.from_hospital, transfer.to_hospital) == (origin.name, destination.name):
                return transfer.minutes
        built = self._built_hospitals[self._protocol.hospitals.index(origin)]
        minutes = built.transfer_minutes.get(destination.name)
        return None if minutes is None else minutes * self._protocol.calibration.factor

    def compare_routes(self, departure_minutes: float) -> NDArray[np.int_]:
        """Return each section's `RouteVerdict`, or `NO_HOSPITAL` if it reaches no centre.

        The patient is RACE positive and leaves the scene `departure_minutes` after onset.
        """
        centres, to_centre = self.find_quickest("thrombectomy_centre")
        units, to_unit = self.find_quickest("stroke_unit")
        verdicts = np.where(centres == NO_HOSPITAL, NO_HOSPITAL, RouteVerdict.CENTRE_IS_QUICKEST)
        has_choice = (centres != NO_HOSPITAL) & (to_unit < to_centre)
        to_centre, to_unit = to_centre[has_choice], to_unit[has_choice]
        # Whole minutes leave a few thousand distinct comparisons.
        cases = np.column_stack([centres[has_choice], units[has_choice], to_centre, to_unit])
        distinct, inverse = np.unique(np.rint(cases).astype(int), axis=0, return_inverse=True)
        compared = [self._compare_case(case, departure_minutes) for case in distinct.tolist()]
        limits = self._protocol.travel
        is_over_limit = np.zeros(len(cases), dtype=bool)
        if limits.max_total_minutes is not None:
            is_over_limit |= to_centre > limits.max_total_minutes
        if limits.max_extra_minutes is not None:
            is_over_limit |= to_centre - to_unit > limits.max_extra_minutes
        verdicts[has_choice] = np.where(
            is_over_limit, RouteVerdict.OVER_TRAVEL_LIMIT, np.array(compared, dtype=int)[inverse]
        )
        return verdicts

    def _compare_case(self, case: Sequence[int], departure_minutes: float) -> RouteVerdict:
        protocol = self._protocol
        centre_index, unit_index, to_centre, to_unit = case
        centre, unit = protocol.hospitals[centre_index], protocol.hospitals[unit_index]
        transfer_minutes = self.get_transfer_minutes(unit, centre)
        if transfer_minutes is None:
            return RouteVerdict.DIRECT
        comparison = compare_routes(
            RACE_POSITIVE_CASE_MIX,
            departure_minutes,
            {
                "scene_to_centre": to_centre,
                "scene_to_local": to_unit,
                "local_to_centre": transfer_minutes,
            },
            resolve_door_times(protocol.door_times, unit, centre),
            protocol.windows.thrombolysis_hours * 60,
        )
        return RouteVerdict[comparison.better.upper()]


def _divide_segments(segments: Polylines) -> tuple[Polylines, NDArray[np.int64]]:
    """Return sections of about `_SECTION_METRES` at most, in order, and the segment of each."""
    starts, piece_counts = segments.list_piece_starts(), np.diff(segments.offsets) - 1
    piece_segments = np.repeat(np.arange(len(segments)), piece_counts)
    lengths = np.hypot(*(segments.points[starts + 1] - segments.points[starts]).T, dtype=float)
    distances = np.cumsum(lengths) - lengths
    distances -= distances[np.cumsum(piece_counts) - piece_counts][piece_segments]
    keys = np.column_stack([piece_segments, distances // _SECTION_METRES])
    sections, first_pieces = split_lines(segments, keys)
    return sections, piece_segments[first_pieces]
