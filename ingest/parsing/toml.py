"""Tolerant parsing of hand-edited TOML, such as protocols and mappings, into msgspec types."""

import operator
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec import inspect

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import (
    find_closest_match,
    normalize_key,
    read_text,
    strip_invisible_characters,
    truncate_for_message,
)
from ingest.parsing.dates import SPANISH_WEEKDAYS, parse_date_or_datetime
from ingest.parsing.scalars import parse_flag, parse_number

MAX_DEPTH = 16

_DEEP_KEY = re.compile(rf"""(?:\.\s*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')\s*+){{{MAX_DEPTH}}}""")
_ASSIGNMENT = re.compile(r"""( *(?:[^\s="'#\[][^="#]*?|"[^"]*")) *= *(\S.*)""")
_CURLY_QUOTED = re.compile('[“”„]([^"“”]*)[“”]')
_ONE_WORD_AND_COMMENT = re.compile(r"([^\s#]+) +# .*")
_PLUS_DIGITS = re.compile(r"^([ \t]*[\w-]+[ \t]*=[ \t]*)(\+\d+)(?=[ \t]*(?:#|$))", re.MULTILINE)
_ERROR_WITH_POSITION = re.compile(r"(.*) \(at (?:line (\d+), column \d+|end of document)\)")


def read_toml[T](
    path: Path, type: type[T], *, max_version: int | None = None, version_key: str = "version"
) -> T:
    """Read the TOML file at `path` into `type`, or raise `InputError`.

    Accepts any key case, `Sí`, `5,5` and missing quotes, but no unknown key. A file whose
    `version_key` exceeds `max_version` is rejected before its other keys are validated.
    """
    try:
        document = _parse_document(read_text(path))
        if max_version is not None:
            _check_version(document, version_key, max_version)
        coerced = _coerce_value(document, _inspect_type(cast(Any, type)), "")
        return msgspec.convert(coerced, type, strict=False)
    except InputError as error:
        raise error.with_location(path) from None
    except msgspec.ValidationError as error:
        cause, _, location = str(error).partition(" - at `$")
        raise InputError(cause, path, location.strip(".`")) from None


def _parse_document(text: str) -> dict[str, Any]:
    depth_error = InputError(Message("is nested more than {limit} levels deep", limit=MAX_DEPTH))
    if _DEEP_KEY.search(text):
        raise depth_error
    # Keep numbers as strings, since they may be text: version 1.10, or phone number +34600000000.
    text = _PLUS_DIGITS.sub(r'\1"\2"', text)
    try:
        document = _try_parse_toml(text) or tomllib.loads(
            _repair_text(text), parse_float=_keep_float_text
        )
    except RecursionError:
        raise depth_error from None
    except ValueError as error:
        match = _ERROR_WITH_POSITION.fullmatch(str(error))
        cause = Message("this is not valid TOML: {reason}", reason=match[1] if match else error)
        line = int(match[2]) if match and match[2] else text.count("\n")
        raise InputError(cause, location=Message("line {line}", line=line)) from None
    if _exceeds_depth(document, MAX_DEPTH):
        raise depth_error
    return document


def _try_parse_toml(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text, parse_float=_keep_float_text)
    except ValueError:
        return None


def _keep_float_text(number: str) -> str:
    return number.replace("_", "")


def _exceeds_depth(value: object, max_depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return max_depth == 0 or any(_exceeds_depth(item, max_depth - 1) for item in children)


def _repair_text(text: str) -> str:
    """Repair curly and missing quotes in each line outside multi-line strings."""
    lines = []
    is_in_multiline_string = False
    for line in text.split("\n"):
        has_delimiter = (line.count('"""') + line.count("'''")) % 2 == 1
        lines.append(line if is_in_multiline_string or has_delimiter else _repair_line(line))
        is_in_multiline_string ^= has_delimiter
    return "\n".join(lines)


def _repair_line(line: str) -> str:
    if _try_parse_toml(line) is not None:
        return line
    line = _CURLY_QUOTED.sub(r'"\1"', " ".join(strip_invisible_characters(line).split()))
    assignment = _ASSIGNMENT.fullmatch(line)
    if assignment is None:
        return line
    key, value = assignment.groups()
    if _try_parse_toml(f"{key} = 0") is None:
        key = _quote_string(key)
    if _try_parse_toml(f"key = {value}") is None and value[0] not in "\"'[{#":
        word = _ONE_WORD_AND_COMMENT.fullmatch(value)
        value = _quote_string(word[1]) if word else value if "#" in value else _quote_string(value)
    return f"{key} = {value}"


def _quote_string(text: str) -> str:
    return msgspec.json.encode(text).decode()


def _check_version(document: dict[str, Any], key: str, max_version: int) -> None:
    for name, value in document.items():
        if (
            normalize_key(name) == key
            and _coerce_value(value, inspect.FloatType(), name) > max_version
        ):
            cause = Message(
                "is of format version {version}, newer than this Ictus reads ({newest}); "
                "update Ictus",
                version=truncate_for_message(value),
                newest=max_version,
            )
            raise InputError(cause)


@cache
def _inspect_type(schema: Any) -> inspect.Type:
    return inspect.type_info(schema)


def _coerce_value(value: Any, expected: inspect.Type, location: str) -> Any:
    """Coerce `value` towards the `expected` type, which msgspec then validates."""
    match expected, value:
        case inspect.Metadata(type=inner), _:
            return _coerce_value(value, inner, location)
        case inspect.UnionType(types=types), _:
            non_null_types = [
                option for option in types if not isinstance(option, inspect.NoneType)
            ]
            return (
                _coerce_value(value, non_null_types[0], location)
                if len(non_null_types) == 1
                else value
            )
        case inspect.StructType() | inspect.DataclassType(), dict():
            return _coerce_table(value, expected.fields, location)
        case inspect.DictType(value_type=inner), dict():
            return {
                strip_invisible_characters(key): _coerce_value(
                    item, inner, _join_location(location, key)
                )
                for key, item in value.items()
            }
        case inspect.CollectionType(item_type=inner), _:
            items = value if isinstance(value, list) else [value]
            return [
                _coerce_value(item, inner, f"{location}[{n}]") for n, item in enumerate(items, 1)
            ]
    try:
        return _coerce_scalar(value, expected)
    except InputError as error:
        raise error.with_location(location=location) from None


def _coerce_scalar(value: object, expected: inspect.Type) -> object:
    if isinstance(value, dict | list):
        return value
    text = strip_invisible_characters(str(value))
    match expected:
        case inspect.BoolType():
            return parse_flag(text)
        case inspect.IntType() | inspect.FloatType():
            return _parse_constrained_number(text, expected)
        case inspect.DateType() if isinstance(value, str):
            return parse_date_or_datetime(text)
        case inspect.StrType():
            return text.lower() if isinstance(value, bool) else text
        case inspect.LiteralType(values=options):
            return _match_option(text, options)
        case inspect.EnumType(cls=enum):
            return _match_option(text, [member.value for member in enum])
    return value


def _parse_constrained_number(text: str, expected: inspect.IntType | inspect.FloatType) -> float:
    """Parse `text` and check msgspec's constraints, with messages that can be translated."""
    number, value = parse_number(text), truncate_for_message(text)
    if isinstance(expected, inspect.IntType) and number != round(number):
        raise InputError(Message("'{value}' is not a whole number", value=value))
    for limit, compare, relation in (
        (expected.ge, operator.ge, Message("at least")),
        (expected.gt, operator.gt, Message("above")),
        (expected.le, operator.le, Message("at most")),
        (expected.lt, operator.lt, Message("under")),
    ):
        if limit is not None and not compare(number, limit):
            cause = Message(
                "must be {words} {limit:g}, not {value}", words=relation, limit=limit, value=value
            )
            raise InputError(cause)
    return number


def _match_option(text: str, options: Iterable[object]) -> object:
    by_key = {normalize_key(str(option)): option for option in options}
    key = (
        normalize_key(text)
        if normalize_key(text) in by_key
        else SPANISH_WEEKDAYS.get(normalize_key(text), "")
    )
    if key not in by_key:
        option_list = ", ".join(map(str, by_key.values()))
        cause = Message(
            "'{value}' is not one of {options}",
            value=truncate_for_message(text),
            options=option_list,
        )
        raise InputError(cause)
    return by_key[key]


def _coerce_table(
    table: dict[str, Any], fields: Iterable[inspect.Field], location: str
) -> dict[str, Any]:
    by_key = {normalize_key(field.encode_name): field for field in fields}
    coerced: dict[str, Any] = {}
    for key, value in table.items():
        if (field := by_key.get(normalize_key(key))) is None:
            raise InputError(_describe_unknown_key(key, by_key), location=location)
        if field.encode_name in coerced:
            raise InputError(Message("is given twice"), location=_join_location(location, key))
        coerced[field.encode_name] = _coerce_value(value, field.type, _join_location(location, key))
    for field in by_key.values():
        if field.required and field.encode_name not in coerced:
            raise InputError(
                Message("'{name}' is missing", name=field.encode_name), location=location
            )
    return coerced


def _describe_unknown_key(key: str, known_keys: Iterable[str]) -> Message:
    if suggestion := find_closest_match(key, known_keys):
        return Message(
            "'{name}' is not a setting; did you mean '{suggestion}'?",
            name=truncate_for_message(key),
            suggestion=suggestion,
        )
    return Message(
        "'{name}' is not a setting here; these are: {known}",
        name=truncate_for_message(key),
        known=", ".join(known_keys),
    )


def _join_location(location: str, key: str) -> str:
    return f"{location}.{truncate_for_message(key)}" if location else truncate_for_message(key)
