"""SVG plots for the report. Callers pass aggregates, never one patient's values."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

from training.report.document import Plot

# Okabe and Ito's palette, with a dash pattern for each colour, to stay legible in greyscale.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777"]
_DASHES = ["-", "--", "-.", ":"] * 2
_MARKERS = "os^Dv"
_MAX_LABEL_LENGTH = 30


@dataclass(frozen=True)
class PlotSeries:
    """One series. `low` and `high` add error bars; a reference series is drawn thin and grey."""

    label: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    has_markers: bool = False
    is_reference: bool = False


DIAGONAL = PlotSeries("", [0, 1], [0, 1], is_reference=True)


def plot_lines(
    lines: Sequence[PlotSeries],
    x_label: str,
    y_label: str,
    caption: str,
    y_range: tuple[float, float] | None = None,
) -> Plot:
    """Plot `lines` on shared axes; `y_range` fixes the limits of the y axis."""

    def draw(axes: Axes) -> None:
        for line in lines:
            _draw_line(axes, line)
        axes.set(xlabel=x_label, ylabel=y_label, ylim=y_range)
        if all(np.asarray(line.x).dtype.kind == "i" for line in lines):
            axes.locator_params(axis="x", integer=True)
        labelled = [handle for handle in axes.lines if handle.get_gid()]
        if labelled:
            labels = [str(handle.get_gid()) for handle in labelled]
            axes.legend(labelled, labels, fontsize=8, framealpha=0.7, edgecolor="none")

    return _render(draw, caption, height=3.6, left_margin=0.16)


def plot_bars(values: Mapping[str, float], x_label: str, caption: str) -> Plot:
    """Plot `values` as labelled horizontal bars, from top to bottom."""

    def draw(axes: Axes) -> None:
        axes.barh(range(len(values)), list(values.values()), color=_COLOURS[0])
        axes.set_yticks(range(len(values)), [_truncate_label(name) for name in values])
        axes.locator_params(axis="x", nbins=5)
        axes.set(xlabel=x_label, ylim=(len(values) - 0.4, -0.6))

    return _render(draw, caption, height=0.8 + 0.19 * max(len(values), 4), left_margin=0.42)


def plot_dots(
    names: Sequence[str], series: Mapping[str, Sequence[float]], x_label: str, caption: str
) -> Plot:
    """Plot one row for each of `names`, with one marker from each of `series`."""

    def draw(axes: Axes) -> None:
        axes.axvline(0, color="#999999", linewidth=0.8)
        for (label, values), marker in zip(series.items(), "vo^sD", strict=False):
            axes.plot(values, range(len(names)), marker, linestyle="none", label=label)
        axes.set_yticks(range(len(names)), [_truncate_label(name) for name in names])
        # Empty rows for the legend, which holds two series a line.
        axes.set(xlabel=x_label, ylim=(len(names) - 0.4, -1 - (len(series) + 1) // 2))
        axes.legend(fontsize=8, loc="upper center", ncols=2, borderaxespad=0, edgecolor="none")

    return _render(draw, caption, height=0.8 + 0.19 * max(len(names), 4), left_margin=0.42)


def _draw_line(axes: Axes, line: PlotSeries) -> None:
    if line.is_reference:
        dashes = "--" if line.label else "-"
        axes.plot(line.x, line.y, color="#999999", linewidth=0.9, linestyle=dashes, gid=line.label)
        return
    marker = _MARKERS[len(axes.lines) % len(_MARKERS)] if line.has_markers else ""
    (artist,) = axes.plot(line.x, line.y, marker=marker, markersize=5, gid=line.label)
    if line.low is not None and line.high is not None:
        axes.vlines(np.asarray(line.x), line.low, line.high, color=artist.get_color(), alpha=0.4)


def _truncate_label(name: str) -> str:
    return name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 1] + "…"


def _render(draw: Callable[[Axes], None], caption: str, height: float, left_margin: float) -> Plot:
    buffer = io.BytesIO()
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rc("axes", prop_cycle=cycler(color=_COLOURS, linestyle=_DASHES))
        mpl.rc("axes.spines", top=False, right=False)
        mpl.rc("font", size=9)
        mpl.rc("svg", fonttype="none", hashsalt="ictus")
        mpl.rc("text", parse_math=False)  # a column may be called "cost in $ or $k"
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser supplies the glyphs
        figure = Figure(figsize=(5, height))
        # Fixed margins: automatic layout draws every figure twice.
        draw(figure.add_axes((left_margin, 0.5 / height, 0.96 - left_margin, 1 - 0.6 / height)))
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return Plot(base64.b64encode(buffer.getvalue()).decode("ascii"), caption)
