"""The schema and loader of a service's protocol file (TOML)."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Annotated, Final, Literal, get_args

from msgspec import Meta, Struct, field, structs

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.parsing.toml import read_toml
from models.scales.definitions import SCALES, StrokeScale, score_madrid_direct

FORMAT_VERSION: Final = 2
BUNDLED_PROTOCOL_DIRECTORY: Final = Path(__file__).parents[1] / "protocols"
PROTOCOL_SUFFIX: Final = ".toml"
DEFAULT_PROTOCOL_NAME: Final = "madrid-direct"

type DurationMinutes = Annotated[float, Meta(ge=0, le=1440)]
type CaseMixWeight = Annotated[float, Meta(gt=0, le=1_000_000)]
type DisplayName = Annotated[str, Meta(min_length=1, max_length=120)]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


class _ProtocolSection(Struct, frozen=True, forbid_unknown_fields=True):
    """Rejects unknown keys, so that a misspelt key cannot silently select a default."""


class ScaleRule(_ProtocolSection, frozen=True):
    """The routing scale, its cut-off, and which version of Madrid-DIRECT to use."""

    name: str
    cut_off: int | None = None
    bands_start_above_180: bool = False
    cortical_items_add_up: bool = False
    examination: Literal["worst", "latest"] = "worst"
    """Which of the valid examinations routes."""


class StrokeCodeCriteria(_ProtocolSection, frozen=True):
    """The exclusion criteria of the stroke code."""

    max_prior_mrs: Annotated[int, Meta(ge=0, le=5)] = 5
    exclude_severe_dementia: bool = False
    exclude_terminal_illness: bool = False


class TreatmentWindows(_ProtocolSection, frozen=True):
    """The treatment windows, in hours since the patient was last known well."""

    thrombolysis_hours: Annotated[float, Meta(gt=0, le=24)] = 4.5
    thrombectomy_hours: Annotated[float, Meta(gt=0, le=72)] = 24


class TimeTargets(_ProtocolSection, frozen=True):
    """The service's time targets, in minutes."""

    on_scene_minutes: Annotated[float, Meta(gt=0, le=240)] = 15


class TravelLimits(_ProtocolSection, frozen=True):
    """Limits on the drive to the centre: in total, and beyond the nearest stroke unit's."""

    max_total_minutes: DurationMinutes | None = None
    max_extra_minutes: DurationMinutes | None = None


class RegionalCaseMix(_ProtocolSection, frozen=True):
    """Counts or percentages: only their proportions matter."""

    lvo: CaseMixWeight
    ischemic_no_lvo: CaseMixWeight
    hemorrhage: CaseMixWeight
    other: CaseMixWeight


class ModelRule(_ProtocolSection, frozen=True):
    """The conditions under which a model may choose the destination."""

    lead_from_probability: Annotated[float, Meta(gt=0, lt=1)] | None = None
    bundle_sha256: str | None = None
    """The SHA-256 of the one bundle file that may lead."""


class DoorTimes(_ProtocolSection, frozen=True):
    """Minutes. The defaults are assumptions, from a public build of the Holodinsky model."""

    local_door_to_needle: DurationMinutes = 60
    local_door_in_door_out: DurationMinutes = 80
    centre_door_to_needle: DurationMinutes = 30
    centre_door_to_puncture: DurationMinutes = 60
    centre_door_to_puncture_transferred: DurationMinutes = 30


class DutyHours(_ProtocolSection, frozen=True):
    """A shift in local time that starts on `weekdays` (default: every day).

    It ends on the next day if `to_hour` is not after `from_hour`.
    """

    from_hour: Annotated[float, Meta(ge=0, lt=24)]
    to_hour: Annotated[float, Meta(ge=0, le=24)]
    weekdays: tuple[Weekday, ...] = ()

    def contains(self, local_time: dt.datetime) -> bool:
        """Return whether `local_time` is in the shift, whose end is exclusive."""
        shifted = local_time - dt.timedelta(hours=self.from_hour)
        elapsed = shifted - shifted.replace(hour=0, minute=0, second=0, microsecond=0)
        duration = dt.timedelta(hours=(self.to_hour - self.from_hour) % 24 or 24)
        weekday = get_args(Weekday)[shifted.weekday()]
        return elapsed < duration and (not self.weekdays or weekday in self.weekdays)


class Hospital(_ProtocolSection, frozen=True):
    """A hospital. Its door times, in minutes, override those of `DoorTimes`.

    Outside its `duty_hours`, a thrombectomy centre counts as a stroke unit, a stroke unit counts
    as a general hospital, and a general hospital is closed.
    """

    name: DisplayName
    kind: Literal["thrombectomy_centre", "stroke_unit", "general"]
    phone: Annotated[str, Meta(max_length=60)] = ""
    door_to_needle: DurationMinutes | None = None
    door_in_door_out: DurationMinutes | None = None
    door_to_puncture: DurationMinutes | None = None
    door_to_puncture_transferred: DurationMinutes | None = None
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None
    neurosurgery: bool = False
    duty_hours: tuple[DutyHours, ...] = ()

    def is_on_duty(self, local_time: dt.datetime) -> bool:
        """Return whether `local_time` is in `duty_hours`; always True without any."""
        return not self.duty_hours or any(shift.contains(local_time) for shift in self.duty_hours)


class Transfer(_ProtocolSection, frozen=True):
    """A fixed drive time between two hospitals. It overrides the region file's."""

    from_hospital: DisplayName
    to_hospital: DisplayName
    minutes: DurationMinutes


class DriveCalibration(_ProtocolSection, frozen=True):
    """Converts the routing engine's minutes to the service's.

    The expected drive is `factor` times the engine's, and its range is from `low_ratio` to
    `high_ratio` times the expected drive. `trip_count` is the number of recorded trips behind the
    values; the defaults are assumptions.
    """

    factor: Annotated[float, Meta(ge=0.25, le=4)] = 1
    low_ratio: Annotated[float, Meta(gt=0, le=1)] = 0.8
    high_ratio: Annotated[float, Meta(ge=1, le=16)] = 1.3
    trip_count: Annotated[int, Meta(ge=0)] = 0


class RotaDuty(_ProtocolSection, frozen=True):
    """The weekdays and dates on which a thrombectomy centre is on call."""

    hospital: DisplayName
    weekdays: tuple[Weekday, ...] = ()
    dates: tuple[dt.date, ...] = ()


class Rota(_ProtocolSection, frozen=True, cache_hash=True):
    """The on-call schedule. A duty day starts at `changes_at_hour`, in local time."""

    changes_at_hour: Annotated[float, Meta(ge=0, lt=24)] = 0
    duties: tuple[RotaDuty, ...] = ()


class TriageProtocol(_ProtocolSection, frozen=True):
    """A service's scale, criteria, limits, hospitals and rota."""

    format_version: Annotated[int, Meta(ge=1)]
    name: DisplayName
    scale: ScaleRule
    version: Annotated[str, Meta(max_length=60)] = ""
    stroke_code: StrokeCodeCriteria = field(default_factory=StrokeCodeCriteria)
    windows: TreatmentWindows = field(default_factory=TreatmentWindows)
    travel: TravelLimits = field(default_factory=TravelLimits)
    case_mix: RegionalCaseMix | None = None
    model: ModelRule = field(default_factory=ModelRule)
    door_times: DoorTimes = field(default_factory=DoorTimes)
    hospitals: tuple[Hospital, ...] = ()
    rota: Rota = field(default_factory=Rota)
    targets: TimeTargets = field(default_factory=TimeTargets)
    coordinating_centre_phone: Annotated[str, Meta(max_length=60)] = ""
    transfers: tuple[Transfer, ...] = ()
    calibration: DriveCalibration = field(default_factory=DriveCalibration)

    @property
    def scales(self) -> Mapping[str, StrokeScale]:
        """Every scale by name, with this service's cut-off and version of Madrid-DIRECT."""
        return configure_scales(self.scale)

    @property
    def case_mix_proportions(self) -> dict[str, float] | None:
        """The regional case mix normalised to sum to 1, by diagnosis; None if not set."""
        if self.case_mix is None:
            return None
        counts = structs.asdict(self.case_mix)
        return {name: count / math.fsum(counts.values()) for name, count in counts.items()}

    def list_hospitals(self, *kinds: str) -> tuple[Hospital, ...]:
        """Return the hospitals whose `kind` is one of `kinds`."""
        return tuple(hospital for hospital in self.hospitals if hospital.kind in kinds)

    def list_on_call_centres(self, local_time: dt.datetime) -> tuple[Hospital, ...]:
        """Return the thrombectomy centres on call at `local_time`, by rota and duty hours."""
        centres = self.list_hospitals("thrombectomy_centre")
        return tuple(centre for centre in centres if self.is_centre_on_call(centre, local_time))

    def is_centre_on_call(self, centre: Hospital, local_time: dt.datetime) -> bool:
        """Return whether `centre` is on duty at `local_time`, and on the rota if there is one."""
        day = (local_time - dt.timedelta(hours=self.rota.changes_at_hour)).date()
        is_on_rota = not self.rota.duties or centre.name in _list_rota_names(self.rota, day)
        return is_on_rota and centre.is_on_duty(local_time)


@lru_cache(maxsize=16)
def _list_rota_names(rota: Rota, day: dt.date) -> frozenset[str]:
    """Return the hospitals on `rota` on the duty day `day`. Dates override weekdays."""
    weekday = get_args(Weekday)[day.weekday()]
    return frozenset(duty.hospital for duty in rota.duties if day in duty.dates) or frozenset(
        duty.hospital for duty in rota.duties if weekday in duty.weekdays
    )


@cache
def configure_scales(rule: ScaleRule) -> Mapping[str, StrokeScale]:
    """Return `SCALES` with `rule`'s cut-off and version of Madrid-DIRECT."""
    scales = dict(SCALES)
    for name, deduct_age in (("madrid_direct", True), ("madrid_direct_modified", False)):
        compute_terms = partial(
            score_madrid_direct,
            deduct_age=deduct_age,
            bands_start_above_180=rule.bands_start_above_180,
            cortical_items_add_up=rule.cortical_items_add_up,
        )
        scales[name] = replace(scales[name], compute_terms=compute_terms)
    if rule.cut_off is not None:
        scales[rule.name] = replace(scales[rule.name], cut_off=rule.cut_off)
    return scales


def load_protocol(source: str | Path = DEFAULT_PROTOCOL_NAME) -> TriageProtocol:
    """Load and validate `source`: a protocol file's path, or a bundled protocol's name.

    Raises `InputError`, which names the invalid key.
    """
    bundled_paths = {
        path.stem: path for path in BUNDLED_PROTOCOL_DIRECTORY.glob(f"*{PROTOCOL_SUFFIX}")
    }
    path = Path(source) if Path(source).is_file() else bundled_paths.get(str(source), Path(source))
    protocol = read_toml(
        path, TriageProtocol, max_version=FORMAT_VERSION, version_key="format_version"
    )
    try:
        return validate_protocol(protocol)
    except InputError as error:
        raise error.with_location(path) from None


def validate_protocol(protocol: TriageProtocol) -> TriageProtocol:
    """Check the rules that span keys, and return `protocol` with its scale normalised.

    Raises `InputError`, which names the invalid key.
    """
    _validate_hospitals(protocol)
    _validate_transfers(protocol)
    sha256 = protocol.model.bundle_sha256
    if sha256 is not None and not re.fullmatch("[0-9a-fA-F]{64}", sha256):
        cause = Message("must be the 64 hexadecimal digits of the model file's SHA-256")
        raise InputError(cause, location="model.bundle_sha256")
    return structs.replace(protocol, scale=_validate_scale_rule(protocol.scale))


def _validate_scale_rule(rule: ScaleRule) -> ScaleRule:
    name = rule.name.strip().lower().replace("-", "_").replace(" ", "_")
    # GCS cannot route, because a higher total is a milder finding.
    routing_scales = [candidate for candidate in SCALES if candidate != "gcs"]
    if name not in routing_scales:
        cause = Message(
            "{name} is not one of {known}", name=rule.name, known=", ".join(routing_scales)
        )
        raise InputError(cause, location="scale.name")
    max_total = int(SCALES[name].score_columns({}).high[0])
    cut_off = SCALES[name].cut_off if rule.cut_off is None else rule.cut_off
    if cut_off is None or not 1 <= cut_off <= max_total:
        cause = Message("the cut-off must be from 1 to {most}", most=max_total)
        raise InputError(cause, location="scale.cut_off")
    return structs.replace(rule, name=name, cut_off=cut_off)


def _validate_hospitals(protocol: TriageProtocol) -> None:
    seen: set[str] = set()
    for hospital in protocol.hospitals:
        if hospital.name in seen:
            cause = Message("{name} is listed twice", name=hospital.name)
            raise InputError(cause, location="hospitals")
        if (hospital.latitude is None) != (hospital.longitude is None):
            cause = Message("{name} needs both latitude and longitude", name=hospital.name)
            raise InputError(cause, location="hospitals")
        seen.add(hospital.name)
    centres = {centre.name for centre in protocol.list_hospitals("thrombectomy_centre")}
    for duty in protocol.rota.duties:
        if duty.hospital not in centres:
            cause = Message("{name} is not a listed thrombectomy centre", name=duty.hospital)
            raise InputError(cause, location="rota.duties")
        if not (duty.weekdays or duty.dates):
            cause = Message("a duty of {name} has no weekdays and no dates", name=duty.hospital)
            raise InputError(cause, location="rota.duties")


def _validate_transfers(protocol: TriageProtocol) -> None:
    names = {hospital.name for hospital in protocol.hospitals}
    seen: set[tuple[str, str]] = set()
    for transfer in protocol.transfers:
        pair = transfer.from_hospital, transfer.to_hospital
        for name in pair:
            if name not in names:
                cause = Message("{name} is not a listed hospital", name=name)
                raise InputError(cause, location="transfers")
        if pair[0] == pair[1]:
            cause = Message("a transfer starts and ends at {name}", name=pair[0])
            raise InputError(cause, location="transfers")
        if pair in seen:
            cause = Message("{name} is listed twice", name=" - ".join(pair))
            raise InputError(cause, location="transfers")
        seen.add(pair)
