"""The time on scene, the expected arrival and the time left in each treatment window."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ingest.core.times import add_minutes, compute_minutes_between
from ingest.features import Observation
from ingest.schema.field import Form
from models.triage.destination_drive import Transport
from models.triage.onset import OnsetTiming
from models.triage.protocol import TriageProtocol
from models.triage.route_comparison import resolve_door_times

NextStep = Literal["confirm_destination", "pre_alert", "depart", "arrive"]
Treatment = Literal["thrombolysis", "thrombectomy"]


@dataclass(frozen=True)
class WindowClock:
    """One treatment window. It says nothing about the patient's eligibility for the treatment."""

    treatment: Treatment
    hours: float
    closes_at: datetime
    minutes_left: float
    """Negative once the window has closed."""
    minutes_left_at_arrival: float | None
    door_minutes: float
    """The expected time from arrival at the destination to the start of the treatment."""

    @property
    def is_closing(self) -> bool:
        """Whether the window is open and closes before the arrival plus `door_minutes`.

        Without an expected arrival, the earliest possible one is assumed: now.
        """
        at_arrival = self.minutes_left_at_arrival
        remaining = self.minutes_left if at_arrival is None else at_arrival
        return self.minutes_left >= 0 and remaining < self.door_minutes


@dataclass(frozen=True)
class Clocks:
    """The episode's clocks at the time of the observation."""

    on_scene_minutes: float | None
    """From `on_scene_at` to the departure, or to now; None without `on_scene_at`."""
    on_scene_target_minutes: float
    drive_minutes: float | None
    expected_arrival: datetime | None
    """The recorded arrival, or the departure (default: now) plus the drive; never in the past."""
    windows: tuple[WindowClock, ...]
    """Empty without a plausible last known well."""
    drive_minutes_range: tuple[float, float] | None = None
    """The range around `drive_minutes`; None for a typed time."""

    @property
    def is_over_target(self) -> bool:
        """Whether the time on scene exceeds the protocol's target."""
        return (self.on_scene_minutes or 0) > self.on_scene_target_minutes

    def to_json(self) -> dict[str, Any]:
        """Return the `clocks` object of `ictus triage --json`."""
        arrival = self.expected_arrival
        return {
            "on_scene_minutes": self.on_scene_minutes,
            "on_scene_target_minutes": self.on_scene_target_minutes,
            "drive_minutes": self.drive_minutes,
            "drive_minutes_range": self.drive_minutes_range,
            "expected_arrival": arrival.isoformat() if arrival else None,
            "windows": {
                window.treatment: {
                    "closes_at": window.closes_at.isoformat(),
                    "minutes_left": window.minutes_left,
                    "minutes_left_at_arrival": window.minutes_left_at_arrival,
                }
                for window in self.windows
            },
        }


def compute_clocks(
    observation: Observation, onset: OnsetTiming, protocol: TriageProtocol, transport: Transport
) -> Clocks:
    """Return the clocks at `observation.assessed_at` for a patient going by `transport`."""
    now = observation.assessed_at
    on_scene_at, departed_at, arrived_at = (
        _get_time(observation.form, name) for name in ("on_scene_at", "departed_at", "arrived_at")
    )
    on_scene_minutes = None
    if on_scene_at and (departed_at or not arrived_at):
        on_scene_minutes = max(compute_minutes_between(on_scene_at, departed_at or now), 0)
    arrival = arrived_at or transport.arrival
    windows = []
    if onset.minutes_since_well is not None:
        for treatment, hours, door_minutes in _list_windows(protocol, transport):
            minutes_left = hours * 60 - onset.minutes_since_well
            closes_at = add_minutes(now, minutes_left)
            at_arrival = compute_minutes_between(arrival, closes_at) if arrival else None
            windows.append(
                WindowClock(treatment, hours, closes_at, minutes_left, at_arrival, door_minutes)
            )
    target_minutes = protocol.targets.on_scene_minutes
    minutes_range = transport.option.minutes_range if transport.option else None
    return Clocks(
        on_scene_minutes, target_minutes, transport.minutes, arrival, tuple(windows), minutes_range
    )


def get_next_step(form: Form, is_destination_confirmed: bool) -> NextStep | None:
    """Return the first step that the milestones in `form` lack, or None after the arrival."""
    if "arrived_at" in form:
        return None
    if not is_destination_confirmed:
        return "confirm_destination"
    if "pre_alert_at" not in form:
        return "pre_alert"
    return "arrive" if "departed_at" in form else "depart"


def _list_windows(
    protocol: TriageProtocol, transport: Transport
) -> tuple[tuple[Treatment, float, float], ...]:
    """Return each treatment with its window in hours and its door time in minutes."""
    option = transport.option
    hospital = option.hospital if option else None
    if option:
        is_centre = "thrombectomy_centre" in (transport.kind, *option.kinds)
    else:
        # While undecided, the centre's shorter times are a lower bound.
        is_centre = transport.kind in ("thrombectomy_centre", "undecided")
    if is_centre:
        times = resolve_door_times(protocol.door_times, None, hospital)
        to_needle, to_puncture = times.centre_door_to_needle, times.centre_door_to_puncture
    else:
        times = resolve_door_times(protocol.door_times, hospital, None)
        to_needle = times.local_door_to_needle
        to_puncture = (
            times.local_door_in_door_out
            + (transport.transfer_minutes or 0)
            + times.centre_door_to_puncture_transferred
        )
    return (
        ("thrombolysis", protocol.windows.thrombolysis_hours, to_needle),
        ("thrombectomy", protocol.windows.thrombectomy_hours, to_puncture),
    )


def _get_time(form: Form, name: str) -> datetime | None:
    return time if isinstance(time := form.get(name), datetime) else None
