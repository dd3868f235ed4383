"""Changes to a protocol that keep its hospitals, rota and transfers consistent."""

import datetime as dt
from collections.abc import Collection
from functools import reduce
from typing import Any, get_args

from msgspec.structs import replace

from models.triage.protocol import (
    Hospital,
    RotaDuty,
    Transfer,
    TriageProtocol,
    Weekday,
)

type KeyPath = tuple[str | int, ...]
"""Attribute names and tuple indices, such as `("hospitals", 0, "phone")`."""
type RotaDay = dt.date | Weekday

WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


def get_value(protocol: TriageProtocol, path: KeyPath) -> Any:
    """Return the value at `path`."""
    return reduce(_get_child, path, protocol)


def set_value(protocol: TriageProtocol, path: KeyPath, value: object) -> TriageProtocol:
    """Return `protocol` with `value` at `path`, and the keys that depend on it updated."""
    edited: TriageProtocol = _replace_nested(protocol, path, value)
    match path:
        case ("scale", "name") if value != protocol.scale.name:
            return set_value(edited, ("scale", "cut_off"), None)
        case ("hospitals", int(index), "name"):
            return _rename_references(edited, protocol.hospitals[index].name, str(value))
        case ("hospitals", _, "kind") | ("hospitals",):
            return _drop_dangling_references(edited)
    return edited


def add_hospital(protocol: TriageProtocol, hospital: Hospital) -> TriageProtocol:
    """Return `protocol` with `hospital` appended."""
    return replace(protocol, hospitals=(*protocol.hospitals, hospital))


def remove_item(protocol: TriageProtocol, path: KeyPath, index: int) -> TriageProtocol:
    """Return `protocol` without item `index` of the tuple at `path`, or references to it."""
    items = get_value(protocol, path)
    return set_value(protocol, path, items[:index] + items[index + 1 :])


def set_transfer(
    protocol: TriageProtocol, from_name: str, to_name: str, minutes: float | None
) -> TriageProtocol:
    """Return `protocol` with a fixed transfer time in `minutes`; None removes it."""
    pair = from_name, to_name
    transfers = [t for t in protocol.transfers if (t.from_hospital, t.to_hospital) != pair]
    if minutes is not None:
        transfers.append(Transfer(from_name, to_name, minutes))
    return replace(protocol, transfers=tuple(transfers))


def list_rota_names(protocol: TriageProtocol, day: RotaDay) -> set[str]:
    """Return the hospitals whose duties name `day` itself: a date or a weekday."""
    return {duty.hospital for duty in protocol.rota.duties if day in (*duty.dates, *duty.weekdays)}


def set_rota_names(
    protocol: TriageProtocol, day: RotaDay, names: Collection[str]
) -> TriageProtocol:
    """Return `protocol` with exactly `names` listed for `day`, in one duty for each centre."""
    duties = []
    for centre in protocol.list_hospitals("thrombectomy_centre"):
        own_duties = [duty for duty in protocol.rota.duties if duty.hospital == centre.name]
        days: set[RotaDay] = {d for duty in own_duties for d in (*duty.dates, *duty.weekdays)}
        days = days | {day} if centre.name in names else days - {day}
        if days:
            weekdays = tuple(weekday for weekday in WEEKDAYS if weekday in days)
            dates = tuple(sorted(date for date in days if isinstance(date, dt.date)))
            duties.append(RotaDuty(centre.name, weekdays, dates))
    return set_value(protocol, ("rota", "duties"), tuple(duties))


def _get_child(parent: Any, key: str | int) -> Any:
    return parent[key] if isinstance(key, int) else getattr(parent, key)


def _replace_nested(parent: Any, path: KeyPath, value: object) -> Any:
    if not path:
        return value
    key = path[0]
    child = _replace_nested(_get_child(parent, key), path[1:], value)
    if isinstance(key, int):
        return (*parent[:key], child, *parent[key + 1 :])
    return replace(parent, **{key: child})


def _rename_references(protocol: TriageProtocol, old_name: str, new_name: str) -> TriageProtocol:
    def rename_hospital(name: str) -> str:
        return new_name if name == old_name else name

    duties = [replace(d, hospital=rename_hospital(d.hospital)) for d in protocol.rota.duties]
    transfers = tuple(
        Transfer(rename_hospital(t.from_hospital), rename_hospital(t.to_hospital), t.minutes)
        for t in protocol.transfers
    )
    return replace(protocol, rota=replace(protocol.rota, duties=tuple(duties)), transfers=transfers)


def _drop_dangling_references(protocol: TriageProtocol) -> TriageProtocol:
    names = {hospital.name for hospital in protocol.hospitals}
    centres = {centre.name for centre in protocol.list_hospitals("thrombectomy_centre")}
    duties = tuple(duty for duty in protocol.rota.duties if duty.hospital in centres)
    transfers = tuple(t for t in protocol.transfers if {t.from_hospital, t.to_hospital} <= names)
    return replace(protocol, rota=replace(protocol.rota, duties=duties), transfers=transfers)
