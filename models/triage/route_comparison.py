"""Comparison of direct and nearest-first transport, by the model of Holodinsky et al. (2018).

The coefficients are those on which two public implementations agree; the paper's supplement was not
available. The totals compare routes and are not a prognosis: they overestimate the outcomes of
untreated patients, and omit the harm that RACECAT found in transporting a hemorrhage further.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal

from msgspec import structs

from ingest.core.message import Message
from models.triage.protocol import DoorTimes, Hospital

DRIVE_LABELS: Final = {
    "scene_to_local": Message("Drive to the nearest stroke unit"),
    "scene_to_centre": Message("Drive to the thrombectomy centre"),
    "local_to_centre": Message("Transfer between the two"),
}
"""The labels of the drive times, in minutes, that a crew may enter."""

RACE_POSITIVE_CASE_MIX: Final = {
    "lvo": 0.5294,
    "ischemic_no_lvo": 0.1176,
    "hemorrhage": 0.3137,
    "other": 0.0392,
}
TIE_TOLERANCE: Final = 0.01
_THROMBOLYSIS_LIMIT_MINUTES: Final = 270
_THROMBECTOMY_FLOOR_MINUTES: Final = 1505  # The polynomial would rise again much later.


@dataclass(frozen=True)
class RouteComparison:
    """The modelled probability of an excellent outcome by each route."""

    direct: float
    local_first: float
    local_hospitals: tuple[str, ...] = ()
    """The stroke units whose door times were used; empty for the protocol's defaults."""

    @property
    def better(self) -> Literal["direct", "local_first", "tie"]:
        """The route with the higher probability, or "tie" within `TIE_TOLERANCE`."""
        if abs(self.direct - self.local_first) <= TIE_TOLERANCE:
            return "tie"
        return "direct" if self.direct > self.local_first else "local_first"

    @property
    def summary(self) -> Message:
        """A translatable sentence that names the better route and its advantage."""
        points = round(abs(self.direct - self.local_first) * 100, 1)
        verdict = {
            "tie": Message("No clear difference between the routes"),
            "direct": Message("Direct transport is better by {points} in 100", points=points),
            "local_first": Message("Nearest first is better by {points} in 100", points=points),
        }[self.better]
        if not self.local_hospitals:
            return verdict
        names = ", ".join(self.local_hospitals)
        return Message("{verdict} (nearest: {names})", verdict=verdict, names=names)


def predict_lvo_thrombolysis_outcome(minutes: float) -> float:
    """Return P(excellent outcome) for LVO, with thrombolysis `minutes` after onset."""
    if minutes >= _THROMBOLYSIS_LIMIT_MINUTES:
        return 0.1328
    return 0.2359 - 0.0004 * minutes + 0.0000002 * minutes**2


def predict_no_lvo_thrombolysis_outcome(minutes: float) -> float:
    """Return P(excellent outcome) without LVO, with thrombolysis `minutes` after onset."""
    if minutes >= _THROMBOLYSIS_LIMIT_MINUTES:
        return 0.4622
    return 0.6343 - 0.0005 * minutes - 0.00000005 * minutes**2


def predict_lvo_thrombectomy_outcome(minutes: float) -> float:
    """Return P(excellent outcome) for LVO, with thrombectomy `minutes` after onset."""
    if minutes >= _THROMBECTOMY_FLOOR_MINUTES:
        return 0.129
    return max(0.3394 - 0.0002 * minutes + 0.00000004 * minutes**2, 0.129)


def compare_routes(
    case_mix: Mapping[str, float],
    departure_minutes: float,
    drive_minutes: Mapping[str, float],
    door_times: DoorTimes,
    thrombolysis_window_minutes: float = _THROMBOLYSIS_LIMIT_MINUTES,
) -> RouteComparison:
    """Compare both routes for a patient who leaves the scene `departure_minutes` after onset.

    `case_mix` holds the probability of each diagnosis, and `drive_minutes` has every key of
    `DRIVE_LABELS`. `thrombolysis_window_minutes` is 0 if thrombolysis is contraindicated.
    """

    def predict_outcome(needle_minutes: float, puncture_minutes: float) -> float:
        needle_minutes = (
            needle_minutes
            if needle_minutes < thrombolysis_window_minutes
            else _THROMBOLYSIS_LIMIT_MINUTES
        )
        thrombolysis_outcome = predict_lvo_thrombolysis_outcome(needle_minutes)
        return (
            case_mix["lvo"]
            * (
                thrombolysis_outcome
                + (1 - thrombolysis_outcome) * predict_lvo_thrombectomy_outcome(puncture_minutes)
            )
            + case_mix["ischemic_no_lvo"] * predict_no_lvo_thrombolysis_outcome(needle_minutes)
            + case_mix["hemorrhage"] * 0.24
            + case_mix["other"] * 0.90
        )

    centre_arrival = departure_minutes + drive_minutes["scene_to_centre"]
    local_arrival = departure_minutes + drive_minutes["scene_to_local"]
    transfer_arrival = (
        local_arrival + door_times.local_door_in_door_out + drive_minutes["local_to_centre"]
    )
    return RouteComparison(
        predict_outcome(
            centre_arrival + door_times.centre_door_to_needle,
            centre_arrival + door_times.centre_door_to_puncture,
        ),
        predict_outcome(
            local_arrival + door_times.local_door_to_needle,
            transfer_arrival + door_times.centre_door_to_puncture_transferred,
        ),
    )


def resolve_door_times(
    defaults: DoorTimes, local: Hospital | None, centre: Hospital | None
) -> DoorTimes:
    """Return `defaults`, overridden by the door times that `local` and `centre` state."""
    overrides = {}
    for name in defaults.__struct_fields__:
        role, _, attribute = name.partition("_")
        minutes = getattr(local if role == "local" else centre, attribute, None)
        if minutes is not None:
            overrides[name] = minutes
    return structs.replace(defaults, **overrides)
