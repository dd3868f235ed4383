"""Draws a region's roads, coloured by category, as images for its report."""

import base64
import io
from collections.abc import Sequence
from typing import Final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from models.region.polylines import Polylines
from models.region.projection import Projection
from models.triage.protocol import Hospital
from training.region.writer import RegionContents

UNREACHED_COLOUR: Final = "#c9ced4"
_MARKERS: Final = {"thrombectomy_centre": "square", "stroke_unit": "circle", "general": "sawtooth"}
_MAX_SETTLEMENT_LABELS: Final = 30
_WIDTH_INCHES: Final = 9


def draw_road_map(
    contents: RegionContents,
    hospitals: Sequence[Hospital],
    roads: Polylines,
    categories: NDArray[np.int_],
    colours: Sequence[str],
) -> str:
    """Return a base64 PNG of `roads`, with `hospitals` numbered from 1.

    `categories` holds an index into `colours` for each road, or -1 for `UNREACHED_COLOUR`.
    """
    projection = Projection(*contents.manifest.origin)
    width, height = np.ptp(roads.points, axis=0) + 1
    figure = Figure(figsize=(_WIDTH_INCHES, _WIDTH_INCHES * np.clip(height / width, 0.4, 1)))
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal", adjustable="datalim", frameon=False)
    axes.set(xticks=[], yticks=[])
    axes.invert_yaxis()
    # One line for each category, in which NaN separates the roads.
    points = np.insert(roads.points, roads.offsets[1:], np.nan, axis=0)
    point_categories = np.repeat(categories, np.diff(roads.offsets) + 1)
    line_width = 1.3 if len(roads) < 20_000 else 0.6
    for category, colour in enumerate([UNREACHED_COLOUR, *colours], start=-1):
        axes.plot(*points[point_categories == category].T, color=colour, linewidth=line_width)
    _draw_labels(axes, contents, hospitals, projection)
    _draw_scale_bar(axes, float(max(width, height)))
    axes.text(0.995, 0.005, contents.manifest.attribution, transform=axes.transAxes, ha="right",
              va="bottom", size=8)  # fmt: skip
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode("ascii")


def _draw_labels(
    axes: Axes, contents: RegionContents, hospitals: Sequence[Hospital], projection: Projection
) -> None:
    settlements = [place for place in contents.places if place.kind == "settlement"]
    # A rank is labelled whole or not at all: its alphabetical order is no order of importance.
    omitted_ranks = {place.rank for place in settlements[_MAX_SETTLEMENT_LABELS:]}
    axes.apply_aspect()
    occupied_boxes: list[Bbox] = []
    for place in settlements:
        if place.rank not in omitted_ranks:
            label = axes.annotate(
                place.name,
                projection.project(place.latitude, place.longitude),
                xytext=(0, -20),
                textcoords="offset points",
                ha="center",
                size=9,
                parse_math=False,
                path_effects=[withStroke(linewidth=3, foreground="white")],
            )
            box = label.get_window_extent()
            if box.count_overlaps(occupied_boxes):
                label.remove()
            else:
                occupied_boxes.append(box)
    built_hospitals = contents.manifest.hospitals
    for number, (hospital, built) in enumerate(zip(hospitals, built_hospitals, strict=True), 1):
        is_centre = hospital.kind == "thrombectomy_centre"
        axes.text(
            *projection.project(built.latitude, built.longitude),
            str(number),
            ha="center",
            va="center",
            size=9,
            weight="bold",
            color="white" if is_centre else "black",
            bbox={"boxstyle": _MARKERS[hospital.kind], "fc": "black" if is_centre else "white"},
        )


def _draw_scale_bar(axes: Axes, span_metres: float) -> None:
    kilometres = max((km for km in (1, 2, 5, 10, 20, 50) if km * 5000 <= span_metres), default=0.1)
    left, bottom = axes.dataLim.x0, axes.dataLim.y1 + span_metres / 40
    axes.plot([left, left + kilometres * 1000], [bottom, bottom], color="black", linewidth=2)
    axes.text(left + kilometres * 1000, bottom, f"  {kilometres} km", va="center", size=9)
