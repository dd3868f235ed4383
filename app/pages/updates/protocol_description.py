"""Every setting of a protocol as labelled text properties, for display and comparison."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import get_args

from msgspec import structs

from app.formatting import format_number
from app.i18n import localise, tr
from app.pages.protocol_labels import (
    DOOR_TIME_LABELS,
    EXAMINATION_RULE_LABELS,
    HOSPITAL_DOOR_TIME_LABELS,
    HOSPITAL_KIND_LABELS,
    format_hour,
)
from app.result.prediction_panel import format_diagnosis
from models.triage.drive_calibration import describe_calibration
from models.triage.protocol import DutyHours, Hospital, RotaDuty, TriageProtocol, Weekday
from models.triage.rota_coverage import WEEKDAY_LABELS


def format_protocol_name(protocol: TriageProtocol) -> str:
    """Return the name of `protocol`, with its version if it has one."""
    if not protocol.version:
        return protocol.name
    return tr("{name} (version {version})", name=protocol.name, version=protocol.version)


def describe_protocol(protocol: TriageProtocol) -> dict[str, str]:
    """Return the translated settings of `protocol`, keyed by label."""
    return {
        tr("Name"): format_protocol_name(protocol),
        **dict(_describe_screening(protocol)),
        **dict(_describe_limits(protocol)),
        **{
            tr("Hospital: {name}", name=hospital.name): _format_hospital(hospital)
            for hospital in protocol.hospitals
        },
        **dict(_describe_rota(protocol)),
        **dict(_describe_transport(protocol)),
    }


def _describe_screening(protocol: TriageProtocol) -> Iterator[tuple[str, str]]:
    rule, lead_probability = protocol.scale, protocol.model.lead_from_probability
    proportions = (protocol.case_mix_proportions or {}).items()
    case_mix = ", ".join(
        f"{format_diagnosis(name)} {format_number(100 * proportion, 1)} %"
        for name, proportion in proportions
    )
    yield tr("Scale"), localise(protocol.scales[rule.name].label)
    yield tr("Positive from"), str(rule.cut_off)
    yield tr("Examination that routes"), localise(EXAMINATION_RULE_LABELS[rule.examination])
    yield (
        tr("A locally validated model leads"),
        tr("From {share:g} % LVO", share=100 * lead_probability)
        if lead_probability
        else tr("Never"),
    )
    if sha256 := protocol.model.bundle_sha256:
        # In groups of 16 digits, so that the label can wrap.
        yield tr("SHA-256 of the model that may lead"), " ".join(textwrap.wrap(sha256.lower(), 16))
    yield (
        tr("Madrid-DIRECT: pressure bands start above 180"),
        _format_boolean(rule.bands_start_above_180),
    )
    yield tr("Madrid-DIRECT: cortical items add up"), _format_boolean(rule.cortical_items_add_up)
    yield tr("Case mix"), case_mix or tr("The model's own")


def _describe_limits(protocol: TriageProtocol) -> Iterator[tuple[str, str]]:
    stroke_code, windows, travel = protocol.stroke_code, protocol.windows, protocol.travel
    yield tr("Highest prior mRS in the stroke code"), str(stroke_code.max_prior_mrs)
    yield tr("Excludes severe dementia"), _format_boolean(stroke_code.exclude_severe_dementia)
    yield tr("Excludes terminal illness"), _format_boolean(stroke_code.exclude_terminal_illness)
    yield tr("Thrombolysis window"), f"{format_number(windows.thrombolysis_hours)} h"
    yield tr("Thrombectomy window"), f"{format_number(windows.thrombectomy_hours)} h"
    yield tr("Longest drive to the centre"), _format_minutes(travel.max_total_minutes)
    yield tr("Longest extra drive to the centre"), _format_minutes(travel.max_extra_minutes)
    yield tr("Target time on scene"), _format_minutes(protocol.targets.on_scene_minutes)
    for name, minutes in structs.asdict(protocol.door_times).items():
        yield localise(DOOR_TIME_LABELS[name]), _format_minutes(minutes)


def _format_hospital(hospital: Hospital) -> str:
    times = [
        f"{localise(label)}: {_format_minutes(minutes)}"
        for name, label in HOSPITAL_DOOR_TIME_LABELS.items()
        if (minutes := getattr(hospital, name)) is not None
    ]
    kind = localise(HOSPITAL_KIND_LABELS[hospital.kind])
    neurosurgery = tr("Neurosurgery") if hospital.neurosurgery else ""
    position = "" if hospital.latitude is None else f"{hospital.latitude}, {hospital.longitude}"
    shifts = map(_format_duty_hours, hospital.duty_hours)
    return "\n".join(filter(None, (kind, neurosurgery, hospital.phone, position, *shifts, *times)))


def _format_duty_hours(shift: DutyHours) -> str:
    hours = f"{format_hour(shift.from_hour)}–{format_hour(shift.to_hour)}"
    return ", ".join((hours, *_list_weekday_labels(shift.weekdays)))


def _list_weekday_labels(weekdays: Collection[Weekday]) -> list[str]:
    labels = zip(get_args(Weekday), WEEKDAY_LABELS, strict=True)
    return [localise(label) for weekday, label in labels if weekday in weekdays]


def _describe_transport(protocol: TriageProtocol) -> Iterator[tuple[str, str]]:
    if protocol.coordinating_centre_phone:
        yield tr("Coordinating centre"), protocol.coordinating_centre_phone
    for transfer in protocol.transfers:
        label = tr(
            "Transfer from {origin} to {destination}",
            origin=transfer.from_hospital,
            destination=transfer.to_hospital,
        )
        yield label, _format_minutes(transfer.minutes)
    yield tr("Drive times"), localise(describe_calibration(protocol.calibration))


def _describe_rota(protocol: TriageProtocol) -> Iterator[tuple[str, str]]:
    duties_by_hospital: dict[str, list[RotaDuty]] = defaultdict(list)
    for duty in protocol.rota.duties:
        duties_by_hospital[duty.hospital].append(duty)
    if duties_by_hospital:
        yield tr("The rota changes at"), format_hour(protocol.rota.changes_at_hour)
    for name, duties in duties_by_hospital.items():
        yield tr("On call: {name}", name=name), _format_duty_days(duties)


def _format_duty_days(duties: list[RotaDuty]) -> str:
    weekdays = _list_weekday_labels({weekday for duty in duties for weekday in duty.weekdays})
    dates = sorted({date.isoformat() for duty in duties for date in duty.dates})
    return ", ".join(weekdays + dates)


def _format_minutes(minutes: float | None) -> str:
    return tr("No limit") if minutes is None else f"{format_number(minutes)} min"


def _format_boolean(flag: bool) -> str:
    return tr("Yes") if flag else tr("No")
