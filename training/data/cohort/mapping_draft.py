"""A draft mapping file: the mapping in use, plus an entry to complete for each problem."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Final

import msgspec

from ingest.core.atomic_write import write_atomically
from training.data.cohort.mapping import PLACEHOLDER, VERSION, ColumnMapping
from training.data.cohort.problems import CohortProblem
from training.data.cohort_summary import get_companion_path

_PREAMBLE: Final = f"""\
# A draft mapping. Check it against your data dictionary, replace each "{PLACEHOLDER}", and pass it
# as --mapping. A code's value is Ictus's value, or "" for missing. It quotes your table's cells.\
"""
_OPTION_EXAMPLES: Final = {
    "date_order": '"day_first"  # or "month_first"',
    "keep": '["HOSPITAL"]  # other columns to carry into the table',
    "monitor_clock_offset_minutes": "60  # if the monitors' clocks are an hour ahead",
}


def write_mapping_draft(table_path: Path, text: str) -> Path:
    """Write the draft `text` beside `table_path`, and return its path.

    An existing file with other content may have been edited, so the draft gets the next number.
    """
    content = text.encode()
    suffixes = (".mapping.toml" if n == 1 else f".mapping-{n}.toml" for n in count(1))
    paths = (get_companion_path(table_path, suffix) for suffix in suffixes)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    write_atomically(path, content)
    return path


def format_mapping_draft(
    mapping: ColumnMapping, problems: Sequence[CohortProblem], unused_headers: Sequence[str]
) -> str:
    """Return `mapping` as TOML, with entries for `problems` and comments for `unused_headers`."""
    columns, codes = dict(mapping.columns), {key: dict(v) for key, v in mapping.codes.items()}
    column_hints: dict[str, str] = {}
    code_hints: dict[str, str] = {}
    for problem in problems:
        if problem.target:
            columns.setdefault(problem.header, problem.target)
        if problem.codes:
            entries = codes.setdefault(problem.codes_key, {})
            entries |= {code: PLACEHOLDER for code in problem.codes if code not in entries}
            code_hints[problem.codes_key] = problem.hint
        elif problem.hint:
            column_hints[problem.header] = problem.hint
    lines = [_PREAMBLE, f"version = {VERSION}", *_format_options(mapping), "", "[columns]"]
    for header in dict.fromkeys([*columns, *column_hints, *unused_headers]):
        prefix = "" if header in columns else "# "
        entry = f"{prefix}{_quote(header)} = {_quote(columns.get(header, 'ignore'))}"
        hint = column_hints.get(header, "" if header in columns else "not used")
        lines.append(entry + _format_comment(hint))
    for key, entries in codes.items():
        lines += _format_table(f"codes.{_quote(key)}", entries, code_hints.get(key, ""))
    if mapping.monitor_clock_offsets:
        lines += _format_table("monitor_clock_offsets", mapping.monitor_clock_offsets)
    lines += _format_table("study", msgspec.structs.asdict(mapping.study), "quoted in reports")
    return "\n".join(lines) + "\n"


def _format_options(mapping: ColumnMapping) -> Iterator[str]:
    for name, example in _OPTION_EXAMPLES.items():
        value = getattr(mapping, name)
        yield f"{name} = {_quote(value)}" if value else f"# {name} = {example}"


def _format_table(name: str, entries: Mapping[str, object], hint: str = "") -> list[str]:
    lines = (f"{_quote(key)} = {_quote(value)}" for key, value in entries.items())
    return ["", f"[{name}]{_format_comment(hint)}", *lines]


def _format_comment(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return f"  # {printable}" if text else ""


def _quote(value: object) -> str:
    """Return `value` as TOML, which accepts JSON's strings, numbers and arrays but no raw DEL."""
    return msgspec.json.encode(value).decode().replace("\x7f", r"\u007f")
