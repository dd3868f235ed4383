"""Checks the table in docs/reference/fields.md. To regenerate it, run

python -m tests.ingest.schema.test_field_table
"""

import re
from pathlib import Path

from ingest.parsing.field_names import find_field_name
from ingest.schema.catalogue import FIELDS

PAGE = Path(__file__).parents[3] / "docs" / "reference" / "fields.md"
TABLE = re.compile(r"(?<=<!-- fields -->\n).*(?=<!-- end of fields -->)", re.DOTALL)
UNITS = {"a": "years", "mm[Hg]": "mmHg"}


def format_values(field):
    if field.kind == "number":
        return f"{field.low:g} to {field.high:g} {UNITS.get(field.unit, field.unit)}".strip()
    if field.kind == "level":
        levels = [f"{level} {label}" for level, label in field.levels.items()]
        return "; ".join([*levels, "`untestable`"] if field.may_be_untestable else levels)
    if field.kind == "category":
        return ", ".join(f"`{level}`" for level in field.levels)
    return {"flag": "yes or no", "time": "date and time", "text": "text"}[field.kind]


def render_field_table():
    lines = ["| Field | Meaning | Values | Also known as |", "|---|---|---|---|"]
    for field in FIELDS.values():
        is_later_muscle = field.group == "cord" and field.name != "c5_left"
        meaning = f"{field.label}: {field.hint.lower()}" if field.group == "cord" else field.label
        values = "as `c5_left`" if is_later_muscle else format_values(field)
        aliases = ", ".join(f"`{alias}`" for alias in field.aliases)
        lines.append(f"| `{field.name}` | {meaning} | {values} | {aliases} |")
    return "\n".join(lines) + "\n"


def test_the_documented_fields_are_the_catalogues():
    assert TABLE.search(PAGE.read_text("utf-8"))[0] == render_field_table(), __doc__


def test_no_two_fields_share_a_name_or_alias():
    for field in FIELDS.values():
        assert {find_field_name(name.upper()) for name in (field.name, *field.aliases)} == {
            field.name
        }


def test_a_header_may_give_the_unit_that_ends_a_field_name():
    headers = ("Temperatura (ºC)", "Peso (kilos)", "Temperature (°F)", "Weight (lb)")
    assert [*map(find_field_name, headers)] == ["temperature_c", "weight_kg", None, None]


if __name__ == "__main__":
    PAGE.write_text(
        TABLE.sub(lambda _: render_field_table(), PAGE.read_text("utf-8")), "utf-8", newline=""
    )
