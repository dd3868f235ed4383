"""`ictus read`: print the readings and features of a monitor export."""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ingest.core.cli import skip_final_garbage_collection
from ingest.ecg.rhythm import IRREGULAR_THRESHOLD
from ingest.features import WINDOW_MINUTES, Observation, observe
from ingest.monitors import read_export
from ingest.recording import Recording, TimeSeries, TwelveLeadEcg
from ingest.schema.signals import STATISTICS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument(
        "export", type=Path, help="the export: its folder, its zip, or a file in it"
    )
    parser.add_argument(
        "--waveforms", action="store_true", help="also read the traces and score their rhythm"
    )
    parser.add_argument("--json", action="store_true", help="print JSON for scripts")


def run(arguments: argparse.Namespace) -> int:
    """Print `arguments.export` as text or JSON, and return the exit status."""
    skip_final_garbage_collection()
    recording = read_export(arguments.export, arguments.waveforms)
    observation = observe({}, recording)
    warnings = [*observation.warnings, *list_recording_warnings(recording)]
    for warning in warnings:
        print(f"warning: {_replace_control_characters(warning)}", file=sys.stderr)
    if arguments.json:
        document = _build_json_document(recording, observation, arguments.waveforms)
        document["warnings"] = warnings
        print(json.dumps(document, allow_nan=False))
    else:
        print(*map(_replace_control_characters, _format_report(recording, observation)), sep="\n")
    return 0


def list_recording_warnings(recording: Recording) -> Iterator[str]:
    """Yield a warning if `recording` has no vitals, and one for its unparsed content."""
    if not recording.readings:
        yield "The export holds no vitals."
    if recording.unrecognized_names:
        yield _replace_control_characters(
            f"Not understood: {', '.join(recording.unrecognized_names)}."
        )


def _replace_control_characters(text: str) -> str:
    """Replace unprintable characters, so that text from a file cannot control the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _build_json_document(
    recording: Recording, observation: Observation, include_waveforms: bool
) -> dict[str, Any]:
    document = {
        "device": recording.device,
        "serial": recording.serial,
        "incident_id": recording.incident_id,
        "readings": _serialize_readings(recording.readings),
        "unused": _serialize_readings(recording.unused_readings),
        "beats": len(recording.beats),
        "twelve_leads": [
            {
                "taken_at": str(ecg.taken_at),
                "measurements": ecg.measurements,
                "statements": ecg.statements,
            }
            for ecg in recording.twelve_leads
        ],
        "features": observation.features,
    }
    channels = {
        name: {"samples": wave.count_samples(), "mean": wave.compute_mean(), "unit": wave.unit}
        for name, wave in recording.waveforms.items()
    }
    return document | ({"waveforms": channels} if include_waveforms else {})


def _serialize_readings(readings: Mapping[str, TimeSeries]) -> dict[str, list[tuple[str, float]]]:
    return {
        name: list(zip(series.times.astype(str).tolist(), series.values.tolist(), strict=True))
        for name, series in readings.items()
    }


def _format_report(recording: Recording, observation: Observation) -> Iterator[str]:
    identity = {"Serial": recording.serial, "Incident": recording.incident_id}
    yield f"Device    {recording.device}"
    yield from (f"{label:<10}{value}" for label, value in identity.items() if value)
    yield f"Rhythm    {_format_rhythm(observation.features['irregular_rhythm'])}"
    if recording.readings:
        yield from _format_readings(recording)
        yield from _format_features(observation)
    for ecg in recording.twelve_leads:
        yield from _format_twelve_lead(ecg)
    if recording.waveforms:
        yield from ("", f"{'Waveform':<20}{'samples':>10}  mean")
    for name, wave in recording.waveforms.items():
        mean = "-" if (value := wave.compute_mean()) is None else f"{value:.4g} {wave.unit}"
        yield f"{name:<20}{wave.count_samples():>10}  {mean}"


def _format_rhythm(score: float | None) -> str:
    if score is None:
        return "cannot be told"
    verdict = "irregular: look at the ECG for AF" if score >= IRREGULAR_THRESHOLD else "not flagged"
    return f"{verdict} (score {score:.2f})"


def _format_readings(recording: Recording) -> Iterator[str]:
    yield from ("", f"{'Signal':<12}{'readings':>8}{'latest':>8}  at")
    for name, series in recording.readings.items():
        timestamp = _format_timestamp(series.times[-1])
        yield f"{name:<12}{len(series):>8}{series.values[-1]:>8.4g}  {timestamp}"


def _format_features(observation: Observation) -> Iterator[str]:
    yield ""
    yield f"The {WINDOW_MINUTES} minutes to {observation.assessed_at:%Y-%m-%d %H:%M:%S}"
    yield " " * 12 + "".join(f"{name:>8}" for name in STATISTICS)
    for signal in observation.readings:
        values = (observation.features[f"{signal}_{name}"] for name in STATISTICS)
        cells = ("-" if value is None else f"{round(value, 2):.4g}" for value in values)
        yield f"{signal:<12}" + "".join(f"{cell:>8}" for cell in cells)


def _format_twelve_lead(ecg: TwelveLeadEcg) -> Iterator[str]:
    yield from ("", f"12-lead at {_format_timestamp(ecg.taken_at)}")
    yield from (f"  {name:<14}{value:g}" for name, value in ecg.measurements.items())
    yield from (f"  {statement}" for statement in ecg.statements)


def _format_timestamp(time: np.datetime64) -> str:
    return str(time.astype("datetime64[s]")).replace("T", " ")
