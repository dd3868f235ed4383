"""Token classes, and regular expressions over sequences of them."""

import re
from enum import StrEnum
from typing import Final


class Symbol(StrEnum):
    """A token's class. Values are single characters, so a clause is a string of symbols."""

    AF = "F"
    DIABETES = "D"
    STROKE = "S"
    ANTICOAGULANT = "A"  # The drug class.
    NAMED_ANTICOAGULANT = "W"
    HEPARIN = "L"  # The crew may have given it, and its denial excludes no oral drug.
    RESEARCH_DRUG = "R"
    OTHER_CONDITION = "O"
    OTHER_DRUG = "M"
    FINDING = "X"
    DRUG_HINT = "H"

    PATIENT = "p"
    HE = "h"
    SHE = "s"
    MALE_RELATIVE = "B"
    FEMALE_RELATIVE = "G"
    OTHER_PERSON = "P"
    POSSESSIVE = "z"
    REPORTS = "r"
    ACCORDING_TO = "c"
    BY = "b"

    HAS = "v"
    HAD = "_"
    WITH = "w"
    TAKES = "t"
    GIVEN = "g"
    FOR = "f"
    OF = "o"
    ARTICLE = "l"
    KNOWN = "K"
    QUALIFIER = "m"
    SUBTYPE = "k"
    NUMBER = "d"
    DOSAGE = "u"
    DURATION = "U"
    EARLIER = "e"
    YEAR_OR_TIME = "Y"
    PAST_DATE = "a"
    SINCE = "i"

    HISTORY = "y"
    MEDICATION = "T"
    ECG = "E"
    SECTION = "I"
    FAMILY_HISTORY = "J"
    ALLERGY = "j"

    NOT = "n"
    DENIES = "N"
    ANSWER_NO = "Z"
    ANSWER_YES = "V"
    DOUBT = "q"
    STOPPED = "Q"
    RECENT_TIME = "C"
    UNKNOWN = "x"

    AND = "1"
    OR = "2"
    COLON = "3"
    COMMA = "4"
    BUT = "5"
    FULL_STOP = "6"
    QUESTION_MARK = "7"
    NEWLINE = "8"
    BULLET = "9"
    FILLER = "0"


_GROUPS: Final = {
    "ANY_ANTICOAGULANT": "ANTICOAGULANT|NAMED_ANTICOAGULANT|HEPARIN",
    "DRUG": "ANY_ANTICOAGULANT|RESEARCH_DRUG|OTHER_DRUG",
    "CONDITION": "AF|DIABETES|STROKE|OTHER_CONDITION",
    "TERM": "DRUG|CONDITION|FINDING",
    "PERSON": "MALE_RELATIVE|FEMALE_RELATIVE|OTHER_PERSON",
    "NEGATION": "NOT|DENIES|ANSWER_NO",
    "PAST": "EARLIER|YEAR_OR_TIME|PAST_DATE",
}
_NAME: Final = re.compile(r"\b[A-Z_]{2,}\b")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a verbose regular expression whose upper-case words are symbol or group names."""
    return re.compile(_expand_names(pattern), re.VERBOSE)


def _expand_names(pattern: str) -> str:
    def expand_name(match: re.Match[str]) -> str:
        name = match[0]
        return f"(?:{_expand_names(_GROUPS[name])})" if name in _GROUPS else Symbol[name]

    return _NAME.sub(expand_name, pattern)
