"""Parses the column headers of a table of vitals, as devices and databases write them."""

import re
from functools import cache
from typing import Final, NamedTuple

from ingest.core.text import normalize_key
from ingest.monitors.measurements import parse_st_signal_name
from ingest.monitors.units import get_unit_factor
from ingest.parsing.field_names import HEADER_WITH_UNIT, normalize_name
from ingest.schema.signals import SIGNALS

BLOOD_PRESSURE: Final = "blood_pressure"
"""The pseudo-signal of a column whose cells hold both pressures, like 171/94."""

_MAX_HEADER_LENGTH: Final = 200
# Every pattern matches a result of `normalize_name`: lower case, with no accents or separators.
_CUFF = (
    "(?:nibp|nbp|bp|pni|pani|tani|ta|pa|cuff|noninvasive|(?:noninvasive)?bloodpressure"
    "|(?:presion|tension)(?:arterial)?|nompressbldnoninv|mdcpress(?:cuff|bldnoninv))"
)
_PATTERNS: Final = {
    "heart_rate": "(?:ecg|ekg)?(?:hr|heartrate)(?:ecg)?|nomecgcardbeatrate"
    "|mdcecg(?:heart|cardbeat)rate|evitals10",
    "spo2": "(?:pleth)?spo2|sp02|sao2|o2sat(?:uration)?|oxygensaturation|sat|sats|saturation"
    "|saturacion(?:de)?(?:o2|oxigeno)|pulseox(?:imetry)?|o2saturationpulseoxymetry"
    "|(?:nom|mdc)pulsoximsato2|evitals12",
    "sbp": f"{_CUFF}?(?:sys|syst|systolic|sbp|sis|sistolica)(?:{_CUFF}|pressure)?|(?:ni?|pni)?bps"
    "|pnis|nisbp|rrsys|evitals06",
    "dbp": f"{_CUFF}?(?:dia|dias|diast|diastolic|dbp|diastolica)(?:{_CUFF}|pressure)?|(?:ni?)?bpd"
    "|pnid|nidbp|rrdia|evitals07",
    "map": f"{_CUFF}(?:mean|map|mbp|media)|mean(?:{_CUFF}|arterialpressure)|(?:ni)?mbp|ni?bpm|pnim",
    "resp_rate": "rr|resp|resprate|respirations?|respirationrate|breathingrate"
    "|(?:nom|mdc)resprate|evitals14",
    "etco2": "endtidal(?:co2|carbondioxide)|co2et|petco2|(?:nom|mdc)(?:away)?co2et|evitals16",
    BLOOD_PRESSURE: f"{_CUFF}|{_CUFF}?(?:sysdia|sbpdbp|tastad|paspad|systolicdiastolic)"
    "(?:map|mean)?",
}
# A second source of a signal, which is read only if the table lacks the first.
_FALLBACK_PATTERNS: Final = {
    "heart_rate": "pulso|pr|(?:spo2|pleth)?pulse(?:rate)?|spo2pr|plethhr"
    "|(?:nom|mdc)(?:pleth|pulsoxim)?pulsrate",
    "resp_rate": "awrr|rrco2|co2rr|(?:nom|mdc)(?:away|co2)resprate",
}
# In order of preference. A header that says UTC is not matched, as its times are not local.
_TIME_KEYS: Final = (
    "time", "timestamp", "datetime", "hora", "fechahora", "fechayhora", "dateandtime", "charttime",
    "observationtime", "measurementtime", "measurementdatetime", "recordedat", "measuredat",
    "takenat", "localtime", "evitals01",
)  # fmt: skip
_DATE_KEYS: Final = ("date", "fecha")
_FLAG_HEADER: Final = re.compile(
    "(?P<subject>.*?)(?:is)?(?:(?P<negative>invalid|suspect|artifact|artefacto?|error|sospechosa?)"
    "|(?P<positive>validity|valid[oa]?)|(?:data)?(?:status|state)|quality|estado|calidad)"
)


class SignalHeader(NamedTuple):
    """A header's signal, and its unit as written, or "" if it states none."""

    signal: str
    unit: str
    is_fallback: bool


class FlagHeader(NamedTuple):
    """A validity column. `signal` is None if it applies to the whole row.

    `invalid_when` is the boolean that marks an invalid reading; None if cells are status words.
    """

    signal: str | None
    invalid_when: bool | None


def parse_signal_header(header: str) -> SignalHeader | None:
    """Parse a header such as `ECG_HR`, `EtCO2 (kPa)`, `etco2_kpa` or `Solar8000/HR`."""
    header = header[:_MAX_HEADER_LENGTH].strip()
    bracketed = HEADER_WITH_UNIT.fullmatch(header)
    candidates = [(bracketed[1], bracketed[2])] if bracketed else []
    candidates += [
        (header[: m.start()], header[m.start() :]) for m in re.finditer("[ _,/%]", header)
    ]
    for name, suffix in candidates:
        unit = suffix.strip(" _,")
        if unit and (match := _match_signal(name)) and is_unit(unit):
            return match._replace(unit=unit)
    if match := _match_signal(header):
        return match
    device, _, name = header.partition("/")
    return parse_signal_header(name) if re.fullmatch(r"[A-Za-z]+\d{2,}\w*", device) else None


def is_unit(text: str) -> bool:
    """Whether `text` spells a unit of any signal."""
    is_blank = not text.strip(" ()[].")
    return not is_blank and any(get_unit_factor(signal, text) is not None for signal in SIGNALS)


def parse_flag_header(header: str) -> FlagHeader | None:
    """Parse a header such as `NIBP Status`, `spo2_valid` or `IsSuspect`."""
    if not (match := _FLAG_HEADER.fullmatch(normalize_name(header[:_MAX_HEADER_LENGTH]))):
        return None
    subject = _match_signal(match["subject"])
    if match["subject"] and subject is None:
        return None
    invalid_when = True if match["negative"] else False if match["positive"] else None
    return FlagHeader(subject.signal if subject else None, invalid_when)


def find_time_header(headers: list[str]) -> str | None:
    """Return the header of the time column, else that of the date column, else None."""
    return _find_header(headers, (*_TIME_KEYS, *_DATE_KEYS))


def find_date_header(headers: list[str]) -> str | None:
    """Return the header of the date column, or None."""
    return _find_header(headers, _DATE_KEYS)


def _find_header(headers: list[str], keys: tuple[str, ...]) -> str | None:
    by_key = {}
    for header in reversed(headers):
        match = HEADER_WITH_UNIT.fullmatch(header[:_MAX_HEADER_LENGTH].strip())
        has_comment = match and not re.search("utc|gmt", normalize_key(match[2]))
        by_key[normalize_name(match[1] if match and has_comment else header)] = header
    return next((by_key[key] for key in keys if key in by_key), None)


def _match_signal(name: str) -> SignalHeader | None:
    key = normalize_name(name)
    if key == "dia" and not name.isascii():  # Spanish "día" is the day.
        return None
    for patterns, is_fallback in ((_FALLBACK_PATTERNS, True), (_PATTERNS, False)):
        for signal, pattern in patterns.items():
            if re.fullmatch(pattern, key):
                return SignalHeader(signal, unit="", is_fallback=is_fallback)
    known = _get_catalogue_names().get(key) or parse_st_signal_name(key.removeprefix("nomecgampl"))
    return SignalHeader(known, unit="", is_fallback=False) if known else None


@cache
def _get_catalogue_names() -> dict[str, str]:
    return {
        normalize_name(spelling): name
        for name, field in SIGNALS.items()
        for spelling in (name, *field.aliases)
    }
