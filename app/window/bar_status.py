"""Formats the triage's clocks and the monitor's state for the top bar."""

from datetime import datetime
from typing import TYPE_CHECKING

from app.formatting import format_clock_time, format_duration
from app.i18n import tr
from app.session.workspace import Workspace
from app.window.bar_controls import TextPair, TileStatus, WindowStatus
from ingest.cases.pressure import get_latest_pressure
from ingest.features import Observation

if TYPE_CHECKING:
    from models.triage.result import TriageResult

_MINUTES_PER_DAY = 24 * 60
_STALE_READING_MINUTES = 15


def format_time_left(minutes: float) -> str:
    """Return the `minutes` left in a treatment window, rounded down, or that it is closed."""
    return tr("Closed") if minutes < 0 else tr("{duration} left", duration=format_duration(minutes))


def describe_window(triage: TriageResult) -> WindowStatus:
    """Return the time since last known well, and the treatment window that closes next."""
    onset, observation = triage.onset, triage.observation
    found_text, found_lines = "", TextPair()
    if onset.minutes_since_found is not None:
        age = format_duration(onset.minutes_since_found)
        found_text = tr("Found {age} ago", age=age)
        found_lines = TextPair(tr("Found"), tr("{age} ago", age=age))
    last_well = observation.form.get("last_known_well")
    if onset.minutes_since_well is None or not isinstance(last_well, datetime):
        return WindowStatus(
            description=_join_lines(tr("Last well: not known"), found_text),
            onset=TextPair(tr("Last well"), tr("Not known")),
            window=found_lines if found_text else TextPair(tr("Window"), tr("Tap to enter")),
        )
    age = format_duration(onset.minutes_since_well)
    caption = tr("Last well")
    if onset.minutes_since_well < _MINUTES_PER_DAY:
        caption += f" {format_clock_time(last_well, observation.assessed_at)}"
    windows = sorted(triage.clocks.windows, key=lambda window: window.hours)
    window = next((window for window in windows if window.minutes_left >= 0), windows[-1])
    lines = TextPair(
        tr("{hours:g} h window", hours=float(window.hours)), format_time_left(window.minutes_left)
    )
    length_minutes, at_arrival = window.hours * 60, window.minutes_left_at_arrival
    return WindowStatus(
        description=_join_lines(tr("Last well {age} ago", age=age), found_text, ": ".join(lines)),
        onset=TextPair(caption, tr("{age} ago", age=age)),
        window=lines,
        # Rounded, so that the bar is not repainted on every tap.
        elapsed_fraction=round(1 - window.minutes_left / length_minutes, 3),
        arrival_fraction=0 if at_arrival is None else round(1 - at_arrival / length_minutes, 3),
        needs_attention=window.is_closing,
    )


def _join_lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def describe_scene_time(triage: TriageResult) -> TileStatus:
    """Return the time on scene against its target; after the departure, the arrival time."""
    clocks, form = triage.clocks, triage.observation.form
    arrival = f"{clocks.expected_arrival.astimezone():%H:%M}" if clocks.expected_arrival else ""
    if "arrived_at" in form:
        return TileStatus(TextPair(tr("Arrived"), arrival))
    if isinstance(departed_at := form.get("departed_at"), datetime):
        if arrival:
            return TileStatus(TextPair(tr("En route"), tr("ETA {time}", time=arrival)))
        return TileStatus(TextPair(tr("Departed"), f"{departed_at.astimezone():%H:%M}"))
    if clocks.on_scene_minutes is None:
        return TileStatus(TextPair(tr("On scene"), tr("Tap to start")))
    caption = tr("On scene")
    if clocks.on_scene_minutes >= 100:  # Three digits and the target do not fit.
        value = ">99 min"
    else:
        value = f"{int(clocks.on_scene_minutes)}/{clocks.on_scene_target_minutes:.0f} min"
    return TileStatus(TextPair(caption, value), needs_attention=clocks.is_over_target)


def describe_monitor(workspace: Workspace, *, is_compact: bool) -> TileStatus:
    """Return the monitor import's status or, once a recording is attached, the latest vitals.

    If `is_compact`, only the first vital sign is included.
    """
    monitor, is_attached = workspace.monitor_controller, workspace.state.attachment is not None
    if monitor is None:
        return TileStatus(TextPair(value=tr("Monitor")))
    needs_attention = bool(
        monitor.offer
        or monitor.record_offer
        or monitor.is_directory_missing
        or monitor.banner
        or (monitor.error and not is_attached)
    )
    vitals = _format_vitals(workspace.observation)
    if needs_attention or monitor.is_importing or not (is_attached and vitals):
        return TileStatus(TextPair(value=monitor.status), needs_attention)
    signals = list(vitals)[: 1 if is_compact else None]
    # The oldest reading's age, so that an old pressure never looks as recent as the pulse.
    age_minutes = max(map(workspace.observation.get_reading_age_minutes, signals))
    age = format_duration(max(0, age_minutes))
    caption = tr("{age} ago", age=age) if age_minutes >= 1 else tr("Now")
    if is_compact and age_minutes > _STALE_READING_MINUTES:
        caption = age  # The warning icon takes part of the line.
    elif not is_compact and age_minutes < 60:
        caption = tr("Monitor, {time}", time=caption.lower())
    return TileStatus(
        TextPair(caption, " · ".join(vitals[signal] for signal in signals)),
        needs_attention=age_minutes > _STALE_READING_MINUTES,
    )


def _format_vitals(observation: Observation) -> dict[str, str]:
    """Return the latest pressure, heart rate and saturation that exist, keyed by signal."""
    texts = {}
    if pressure := get_latest_pressure(observation.readings):
        texts["sbp"] = pressure.text
    for signal, unit in (("heart_rate", ""), ("spo2", "%")):
        if observation.readings.get(signal):
            texts[signal] = f"{observation.readings[signal].values[-1]:.0f}{unit}"
    return texts
