"""The report on a region, for a medical director to check before it is installed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import cycle, islice
from typing import Final

import jinja2
import numpy as np
from numpy.typing import NDArray

from models.region.places import PlaceIndex
from models.region.projection import Projection
from models.region.road_network import UNREACHABLE
from models.triage.protocol import TriageProtocol
from training.region.coverage import NO_HOSPITAL, RegionCoverage
from training.region.geometry import measure_lengths
from training.region.report_maps import UNREACHED_COLOUR, draw_road_map
from training.region.writer import RegionContents

MAX_EXTRACT_AGE_DAYS: Final = 730
_MAX_QUIET_ROAD_METRES: Final = 100
_DEPARTURE_MINUTES: Final = (60, 180)
_BAND_LIMITS_MINUTES: Final = (15, 30, 45, 60)
_BAND_LEGEND: Final = {
    "Under 15 min": "#3b4cc0",
    "15 to 30 min": "#2aa7a0",
    "30 to 45 min": "#e6b400",
    "45 to 60 min": "#e3650f",
    "60 min or more": "#8b0a1a",
}
_VERDICT_LEGEND: Final = {  # In the order of `RouteVerdict`.
    "A centre is the quickest hospital anyway": "#8fb8de",
    "Direct to the centre is better": "#003f88",
    "No clear difference": "#e6b400",
    "Stroke unit first is better": "#d55e00",
    "The centre is beyond the protocol's travel limits": "#7b3294",
}
_HOSPITAL_COLOURS: Final = (
    "#0072b2", "#e66100", "#009e50", "#d01c8b", "#6a3d9a", "#d4b000", "#00b8d4", "#8c510a",
    "#001f5b", "#ff8fa3", "#8fce00", "#b00000", "#b48cf2", "#004d40", "#7da7ff", "#444444",
)  # fmt: skip
_CATCHMENTS: Final = {
    "Quickest thrombectomy centre": ("thrombectomy_centre",),
    "Quickest stroke unit or centre": ("thrombectomy_centre", "stroke_unit"),
    "Quickest hospital of any kind": ("thrombectomy_centre", "stroke_unit", "general"),
}


@dataclass(frozen=True)
class _RoadMap:
    """An image, with the colour, label and fraction of the road length of each category."""

    title: str
    png_base64: str
    legend: Sequence[tuple[str, str, float]]


def list_warnings(contents: RegionContents) -> list[str]:
    """Return what a reviewer should check in `contents`, although the region is usable."""
    manifest, warnings = contents.manifest, []
    source_date = manifest.source_date
    if source_date and (manifest.built_on - source_date).days > MAX_EXTRACT_AGE_DAYS:
        warnings.append(f"The extract dates from {source_date}: roads may have changed since.")
    for hospital in manifest.hospitals:
        if hospital.road_distance_metres > _MAX_QUIET_ROAD_METRES:
            warnings.append(
                f"{hospital.name} is {hospital.road_distance_metres:.0f} m from the road at which "
                "drives end: check that its coordinates are those of the ambulance entrance."
            )
        names = [other.name for other in manifest.hospitals]
        if unreached := [name for name in names if name not in hospital.transfer_minutes]:
            warnings.append(f"No road leads from {hospital.name} to {', '.join(unreached)}.")
    is_disconnected = contents.network.seconds.min(axis=(1, 2)) == UNREACHABLE
    kilometres = measure_lengths(contents.network.segments)[is_disconnected].sum() / 1000
    if kilometres >= 1:
        warnings.append(
            f"{kilometres:,.1f} km of public road lead to no hospital within the extract. They "
            "are grey on the maps, and a position on them is off the map."
        )
    return warnings


def render_report(contents: RegionContents, protocol: TriageProtocol) -> str:
    """Return a self-contained HTML page on `contents`, which was built from `protocol`."""
    coverage = RegionCoverage(contents, protocol)
    places = PlaceIndex(contents.places, Projection(*contents.manifest.origin))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        manifest=contents.manifest,
        protocol=protocol,
        warnings=list_warnings(contents),
        road_kilometres=coverage.lengths.sum() / 1000,
        describe_position=places.describe_position,
        get_transfer_minutes=coverage.get_transfer_minutes,
        catchment_maps=list(_iter_catchment_maps(contents, protocol, coverage)),
        centre_maps=list(_iter_centre_maps(contents, protocol, coverage)),
    )


def _iter_catchment_maps(
    contents: RegionContents, protocol: TriageProtocol, coverage: RegionCoverage
) -> Iterator[_RoadMap]:
    labels = [f"{number}. {hospital.name}" for number, hospital in enumerate(protocol.hospitals, 1)]
    legend = dict(zip(labels, islice(cycle(_HOSPITAL_COLOURS), len(labels)), strict=True))
    for title, kinds in _CATCHMENTS.items():
        if protocol.list_hospitals(kinds[-1]):  # Otherwise it repeats the previous map.
            indices, _ = coverage.find_quickest(*kinds)
            yield _create_map(title, indices, legend, contents, protocol, coverage)


def _iter_centre_maps(
    contents: RegionContents, protocol: TriageProtocol, coverage: RegionCoverage
) -> Iterator[_RoadMap]:
    if not protocol.list_hospitals("thrombectomy_centre"):
        return
    centres, minutes = coverage.find_quickest("thrombectomy_centre")
    bands = np.where(centres == NO_HOSPITAL, -1, np.digitize(minutes, _BAND_LIMITS_MINUTES))
    title = "Drive to the quickest thrombectomy centre"
    yield _create_map(title, bands, _BAND_LEGEND, contents, protocol, coverage)
    for departure_minutes in _DEPARTURE_MINUTES if protocol.list_hospitals("stroke_unit") else ():
        title = f"Leaving the scene {departure_minutes} minutes after onset"
        verdicts = coverage.compare_routes(departure_minutes)
        yield _create_map(title, verdicts, _VERDICT_LEGEND, contents, protocol, coverage)


def _create_map(
    title: str,
    categories: NDArray[np.int_],
    colours_by_label: dict[str, str],
    contents: RegionContents,
    protocol: TriageProtocol,
    coverage: RegionCoverage,
) -> _RoadMap:
    entries = [*colours_by_label.items(), ("None can be reached", UNREACHED_COLOUR)]
    lengths = np.bincount(categories % len(entries), coverage.lengths, len(entries))
    legend = [
        (colour, label, length / lengths.sum())
        for (label, colour), length in zip(entries, lengths, strict=True)
        if length
    ]
    image = draw_road_map(
        contents, protocol.hospitals, coverage.sections, categories, [*colours_by_label.values()]
    )
    return _RoadMap(title, image, legend)
