"""Parsers for numbers, units, booleans and missing-value markers in English and Spanish."""

import math
import re
from collections.abc import Iterable
from string import ascii_lowercase

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import fold_case_and_accents, normalize_key, truncate_for_message

_MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat"}
    | {"null", "unknown", "missing", "not assessed", "not evaluated", "not known", "not recorded"}
    | {"nd", "n/d", "#n/d", "n.d.", "s/d", "ns/nc", "desconocido", "desconocida", "no consta"}
    | {"no evaluado", "no evaluada", "no valorado", "no valorada", "sin datos"}
)
_MISSING_WORDS = _MISSING - {""}
_MAX_MISSING_LENGTH = max(map(len, _MISSING))
# What REDCap, SPSS, Stata, SAS and Excel export for a missing value. The abbreviations are HL7
# null flavors, which REDCap offers as missing data codes.
_MISSING_MARKERS = frozenset(
    {"unk", "nask", "asku", "navu", "not asked", "asked but unknown", "no information"}
    | {"#null!", "#¡nulo!", "#nulo!", "sysmis", "$sysmis", "._", "(blank)", "(en blanco)"}
    | {"(null)", "\\n", "n/k", "don't know", "don’t know", "dont know", "do not know", "no sabe"}
    | {"se desconoce", "not documented", "no data", "sin dato", "no registrado", "no registrada"}
    | {f".{letter}" for letter in ascii_lowercase}
)
# These are missing beside numbers, levels or yes and no, but may be categories among other words.
_CONTEXTUAL_MISSING_MARKERS = frozenset(
    {"ni", "inv", "nav", "msk", "np", "oth", "nk", "nr", "dk", "invalid", "masked", "refused"}
    | {"not applicable", "not available", "temporarily unavailable", "unavailable", "declined"}
    | {"not done", "not measured", "not tested", "not obtained", "not reported", "not stated"}
    | {"no aplica", "no procede", "no disponible", "no realizado", "no realizada", "no medido"}
    | {"no medida", "no contesta", "perdido"}
)
_MARKER_WITH_CODE = re.compile(r"(.+) \((?:[a-z]{2,4}|-?\d+)\)")
_MAX_MARKER_LENGTH = 32
_SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/ ]*[!?]|#{3,}|err:\d{3}|#getting_data|#error")
_VALUE_LABEL = re.compile(
    r"[\[(]?(?P<code>\d+)(?:[\])]| ?[.,:=-]) ?(?P<label>[^\W\d].*)"
    r"|(?P<leading_label>[^\W\d].*) \((?P<trailing_code>\d+)\)"
)
_FLAGS = dict.fromkeys(("true", "yes", "y", "t", "si", "s", "verdadero", "cierto"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "f", "falso"), False)
_FLAGS |= dict.fromkeys(("checked", "ticked", "marcado", "seleccionado"), True)
_FLAGS |= dict.fromkeys(("unchecked", "unticked", "desmarcado", "no_marcado", "sin_marcar"), False)

UNIT_SPELLINGS = {
    "a": ("a", "y", "yr", "yrs", "year", "years", "anos"),
    "mm[Hg]": ("mmhg",),
    "/min": ("/min", "1/min", "bpm", "lpm", "ppm", "rpm", "x'", "beats/min", "breaths/min"),
    "%": ("%",),
    "mg/dL": ("mg/dl", "mgdl", "mg%"),
    "mmol/L": ("mmol/l", "mmoll", "mmol"),
    "g/dL": ("g/dl", "gr/dl", "gdl"),
    "kg": ("kg", "kgs", "kilos", "kilograms", "kilogramos"),
    # The ordinal indicator of a Spanish keyboard, as in 36,8 ºC, folds to "o".
    "Cel": ("°c", "oc", "c", "°", "o", "cel", "celsius", "degc", "grados"),
}
_UNITS = {spelling: unit for unit, spellings in UNIT_SPELLINGS.items() for spelling in spellings}
_QUANTITY = re.compile(r"([+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[+-]?[0-9]{1,3})?) ?(.*)")
_GROUPED_DIGITS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_TOP_CODED_AGE = re.compile(r"(?:>=|≥) ?([89]\d)|([89]\d) ?\+|> ?(?P<over>[89]\d)")
_MAX_NUMBER_LENGTH = 60


def is_missing(text: str) -> bool:
    """Return whether the stripped `text` denotes a missing value."""
    return len(text) <= _MAX_MISSING_LENGTH and fold_case_and_accents(text) in _MISSING


def is_top_coded_age(text: str) -> bool:
    """Return whether `text` is a lower bound for an age, such as `80+` or `>89`."""
    return bool(_TOP_CODED_AGE.fullmatch(text.strip()))


def find_missing_texts(texts: list[str]) -> set[str]:
    """Return the `texts` that denote a missing value, with a fast path for large ASCII columns."""
    if "".join(texts).isascii() and _MISSING_WORDS.isdisjoint(map(str.lower, texts)):
        return set()
    return set(filter(is_missing, texts))


def is_missing_marker(text: str, *, contextual: bool = True) -> bool:
    """Return whether `text` is an exporter's marker for a missing value, such as `UNK` or `.a`.

    With `contextual`, markers that could also be a category, such as `NI` or `Not done`, count too.
    """
    if len(text) > _MAX_MARKER_LENGTH:
        return False
    key = fold_case_and_accents(text)
    if key.endswith(")") and (labelled := _MARKER_WITH_CODE.fullmatch(key)):
        key = labelled[1]
        if key in _MISSING_WORDS:
            return True
    return key in _MISSING_MARKERS or (contextual and key in _CONTEXTUAL_MISSING_MARKERS)


def find_missing_markers(texts: list[str], *, is_typed: bool) -> set[str]:
    """Return the missing-value markers among a column's distinct `texts`.

    Contextual markers count if the column `is_typed`, or if its other cells are numbers or flags.
    """
    joined = "".join(texts)
    if joined.isascii() and "(" not in joined:  # Fast path for a million distinct cells.
        all_markers = _MISSING_MARKERS | _CONTEXTUAL_MISSING_MARKERS
        if all_markers.isdisjoint(map(str.lower, texts)):
            return set()
    markers = set(filter(is_missing_marker, texts))
    others = (text for text in texts if text and text not in markers)
    if markers and (
        is_typed or all(is_number(text) or normalize_key(text) in _FLAGS for text in others)
    ):
        return markers
    return {text for text in markers if is_missing_marker(text, contextual=False)}


def reject_spreadsheet_error(text: str) -> None:
    """Raise `InputError` if `text` is a spreadsheet's error value, such as `#DIV/0!`."""
    if text.startswith(("#", "E", "e")) and _SPREADSHEET_ERROR.fullmatch(text.lower()):
        raise InputError(
            Message("holds the spreadsheet error {value}", value=truncate_for_message(text))
        )


def split_value_label(text: str) -> tuple[int | None, str]:
    """Split a labelled value such as `1. Yes` or `Yes (1)` into its code and its label.

    Any other `text` is returned whole, with None for the code.
    """
    match = _VALUE_LABEL.fullmatch(text) if len(text) <= _MAX_NUMBER_LENGTH else None
    if match is None:
        return None, text
    return int(match["code"] or match["trailing_code"]), match["label"] or match["leading_label"]


def normalize_answer(text: str) -> str:
    """Return the matching key of `text`. Text with a question mark is kept, so it never matches."""
    return text if "?" in text or "¿" in text else normalize_key(text)


def parse_flag(text: str) -> bool:
    """Parse `text` as a boolean, such as `Sí`, `Y`, `TRUE` or `1`, or raise `InputError`."""
    if (quantity := split_quantity(text)) in ((0, ""), (1, "")):
        return quantity == (1, "")
    word = normalize_answer(split_value_label(text)[1])
    if word not in _FLAGS:
        raise InputError(
            Message("'{value}' is neither yes nor no", value=truncate_for_message(text))
        )
    return _FLAGS[word]


def parse_number(text: str) -> float:
    """Parse `text` as a number with a decimal point or comma, or raise `InputError`.

    A top-coded age such as `89+` gives its lower bound.
    """
    quantity = split_quantity(text)
    if quantity is None or quantity[1]:
        raise InputError(describe_invalid_number(text))
    return quantity[0]


def describe_invalid_number(text: str) -> Message:
    """Return the error message for `text` that is not a number."""
    return Message("'{value}' is not a number", value=truncate_for_message(text))


def split_quantity(text: str) -> tuple[float, str] | None:
    """Return the leading number of `text` and the remainder, or None if there is no number."""
    if len(text) > _MAX_NUMBER_LENGTH:
        return None
    text = fold_case_and_accents(text).replace("−", "-")
    if age := _TOP_CODED_AGE.fullmatch(text):
        return float(age[age.lastindex or 0]) + bool(age["over"]), ""
    if len(re.findall("[.,]", text)) > 1 and (grouped := _GROUPED_DIGITS.fullmatch(text)):
        text = text.replace(grouped[1], "")
    match = _QUANTITY.fullmatch(text)
    if match is None or not math.isfinite(number := float(match[1].replace(",", "."))):
        return None
    return number, match[2]


def is_number(text: str) -> bool:
    """Return whether `parse_number` accepts `text`."""
    quantity = split_quantity(text)
    return quantity is not None and not quantity[1]


def normalize_code(text: str) -> float | str:
    """Return the key by which codes match: `1.0` equals `1`, and case and spacing are ignored."""
    return parse_number(text) if is_number(text) else " ".join(fold_case_and_accents(text).split())


def check_decimal_marks(texts: Iterable[str], default_mark: str) -> None:
    """Raise `InputError` if a mark in `texts`, as in 1,234, may be a thousands separator.

    For columns with no known range. `default_mark` is the decimal mark if no value implies one.
    """
    texts_by_mark: dict[str, list[str]] = {".": [], ",": []}
    for text in texts:
        if len(marks := re.findall("[.,]", text)) == 1:
            texts_by_mark[marks[0]].append(text)
    decimal_marks = [
        mark
        for mark, texts in texts_by_mark.items()
        if not all(map(_GROUPED_DIGITS.fullmatch, texts))
    ]
    for mark, marked_texts in texts_by_mark.items():
        if marked_texts and mark not in (decimal_marks or default_mark):
            cause = Message(
                "'{value}' is ambiguous: its mark may be for decimals or for thousands; "
                "save the numbers without thousands separators",
                value=truncate_for_message(marked_texts[0]),
            )
            raise InputError(cause)


def parse_unit(text: str) -> str | None:
    """Return the catalogue unit that `text` denotes, such as `mm[Hg]` for `(mm Hg)`, or None."""
    return _UNITS.get(re.sub(r"[\s()\[\].]", "", fold_case_and_accents(text)))
