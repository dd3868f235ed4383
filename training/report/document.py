"""The report's data model (sections of text, tables and plots) and its rendering to HTML."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from importlib.resources import files

import jinja2
import numpy as np

from training.arrays import MIN_CELL_COUNT
from training.metrics.bootstrap import ConfidenceInterval, PValueBound

_UNIT_TITLES = {"a": "years", "mm[Hg]": "mm Hg", "Cel": "°C"}


class ReportTopic(Enum):
    """The parts of a report, in the order of the TRIPOD+AI reporting guideline."""

    SUMMARY = "Summary"
    METHODS = "Methods"
    PARTICIPANTS = "Participants"
    DEVELOPMENT = "Model development"
    PERFORMANCE = "Model performance"
    UPDATING = "Model updating"
    LIMITATIONS = "Limitations"


@dataclass(frozen=True)
class ReportTable:
    """A table, initially hidden if `collapsed`. Int cells are patient counts, masked when small."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    collapsed: bool = False


@dataclass(frozen=True)
class Plot:
    """An SVG image from `training.report.plots`. Consecutive plots are laid out side by side."""

    svg_base64: str
    caption: str


@dataclass(frozen=True)
class Caution:
    """A highlighted warning paragraph."""

    text: str


type ReportBlock = str | ReportTable | Plot | Caution


@dataclass(frozen=True)
class ReportSection:
    """A titled sequence of blocks; a string block is a paragraph."""

    topic: ReportTopic
    title: str
    blocks: Sequence[ReportBlock]


@dataclass
class Report:
    """A report whose sections are rendered in topic order, whatever order they were added in.

    `evidence` and `population` describe the patients that the metrics were measured on.
    """

    title: str
    evidence: str
    population: str
    sections: list[ReportSection] = field(default_factory=list)

    def add_sections(self, *sections: ReportSection) -> None:
        """Append the `sections` that have at least one block."""
        self.sections.extend(section for section in sections if section.blocks)

    def render_html(self) -> str:
        """Return the report as one self-contained HTML page without scripts."""
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        environment.filters["cell"] = _format_html_cell
        environment.filters["kind"] = lambda block: type(block).__name__
        template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
        parts = [
            (topic, [section for section in self.sections if section.topic is topic])
            for topic in ReportTopic
        ]
        return environment.from_string(template).render(
            report=self,
            parts=[(topic, sections) for topic, sections in parts if sections],
            simulated=self.evidence == "simulated",
            min_cell_count=MIN_CELL_COUNT,
        )


def format_cell(value: object) -> str:
    """Return `value` as table text; counts under `MIN_CELL_COUNT` are masked and NaN is "n/a"."""
    if isinstance(value, ConfidenceInterval):
        if np.isnan(value.value):
            return "n/a"
        return f"{value.value:z.3f} ({format_cell(value.low)} to {format_cell(value.high)})"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"<{MIN_CELL_COUNT}" if 0 < value < MIN_CELL_COUNT else f"{value:,}"
    if isinstance(value, float | np.floating):
        return "n/a" if np.isnan(value) else f"{value:z.3f}"
    return "n/a" if value is None else str(value)


def _format_html_cell(value: object) -> str:
    """Return `format_cell(value)` with non-breaking spaces inside an interval's brackets."""
    text = format_cell(value)
    return text.replace(" to ", "\u00a0to\u00a0") if isinstance(value, ConfidenceInterval) else text


def format_percentage(count: int, total: int) -> str:
    """Return `count / total` as a percentage, or only a bound if it would reveal a small count."""
    if total < 2 * MIN_CELL_COUNT:
        return "n/a"
    bound = np.ceil(100 * MIN_CELL_COUNT / total)
    if 0 < count < MIN_CELL_COUNT:
        return f"<{bound:.0f}%"
    if 0 < total - count < MIN_CELL_COUNT:
        return f">{100 - bound:.0f}%"
    return f"{count / total:.1%}"


def format_unit(unit: str) -> str:
    """Return the UCUM code `unit` as a reader would write it."""
    return _UNIT_TITLES.get(unit, unit)


def format_p_value(p_value: float) -> str:
    """Return `p_value` to three decimals, as "<0.001", or as a bound if it is a `PValueBound`."""
    if isinstance(p_value, PValueBound):
        return f"<{np.ceil(1000 * p_value) / 1000:.3f}"
    return "<0.001" if p_value < 0.001 else format_cell(p_value)
