"""The grammar of plain statements. A clause parses only if the grammar covers every token."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Final, NamedTuple

from ingest.parsing.notes.symbols import Symbol, compile_pattern

MAX_CLAUSE_LENGTH: Final = 40
"""Longer clauses do not parse, which bounds the matching time for each clause."""

_SOURCE: Final = "(?: ACCORDING_TO (?: POSSESSIVE | ARTICLE )? (?: PERSON | PATIENT ) )"
_AGE: Final = "(?: OF? NUMBER (?: DURATION | DOSAGE | ARTICLE )? )"
_SUBJECT: Final = f"""(?: {_SOURCE} | (?: POSSESSIVE | ARTICLE )? (?:
        FEMALE_RELATIVE REPORTS (?! SHE ) | MALE_RELATIVE REPORTS (?! HE ) | OTHER_PERSON REPORTS
        | PERSON (?= DENIES ) ) )?
    (?: {_AGE}? PATIENT++ {_AGE}? | NUMBER DOSAGE | HE | SHE )? REPORTS?"""
_SINCE: Final = "SINCE (?: YEAR_OR_TIME | PAST_DATE )"
_CONDITION_PHRASE: Final = f"""ARTICLE? (?: NUMBER? EARLIER | NUMBER (?= STROKE )
        | KNOWN | QUALIFIER | SUBTYPE )*+
    (?: CONDITION (?: COLON (?= SUBTYPE ) )? | FINDING COLON? )
    (?: PAST | {_SINCE} | KNOWN (?! TERM ) | QUALIFIER | SUBTYPE | NUMBER DOSAGE*
        | ARTICLE NUMBER DOSAGE | FOR NUMBER? DURATION | MEDICATION $ )*+"""
_DRUG_PHRASE: Final = f"""(?: ARTICLE | QUALIFIER | NUMBER DOSAGE )? DRUG
    (?: NUMBER | AND NUMBER DOSAGE | DOSAGE | QUALIFIER | GIVEN | {_SINCE} )*+
    (?: FOR POSSESSIVE? (?= .* TERM ) )?"""
_VERB: Final = """(?: HAS | WITH | TAKES | GIVEN | KNOWN | MEDICATION
    | HAD (?= (?: ARTICLE | NUMBER | EARLIER | SUBTYPE | QUALIFIER )* STROKE )
    | ARTICLE? EARLIER? HISTORY OF? | OF (?= AF )
    | ECG (?: OF | WITH | HAS )? (?= QUALIFIER* AF ) )"""
_ECG_SUFFIX: Final = "(?: (?: TAKES | OF ) ARTICLE? ECG )"
_AFFIRMATION: Final = f"""(?: (?: AND | COLON (?= TAKES | NAMED_ANTICOAGULANT | ANTICOAGULANT ) )?
    {_VERB}* (?: {_CONDITION_PHRASE} {_ECG_SUFFIX}? | {_DRUG_PHRASE} MEDICATION? ) )*+"""
# A denial takes no qualifier: "no type 1 diabetes" and "no toma el Sintrom" deny something else.
_DENIED_PHRASE: Final = """(?:
    (?: HAS | REPORTS | KNOWN | EARLIER | HISTORY OF? | (?<= OR ) OF | ARTICLE )*+
    (?: CONDITION | FINDING )
    | (?: HAS | REPORTS | KNOWN | TAKES | GIVEN | MEDICATION WITH? )*+ DRUG MEDICATION? )
    (?: KNOWN | EARLIER | HISTORY | GIVEN )*+"""
_DENIAL: Final = f"""(?: AND? (?: HAS | WITH )? (?: NOT | DENIES ) {_DENIED_PHRASE}
    (?: COMMA {_DENIED_PHRASE} )*+ (?: COMMA? OR {_DENIED_PHRASE} )*+ )"""
_STATEMENT: Final = compile_pattern(
    f"""{_SUBJECT} (?P<affirmed> {_AFFIRMATION} )
    (?: (?P<denied> {_DENIAL}++ ) | (?<= AF | DIABETES | QUALIFIER | SUBTYPE ) NOT MEDICATION )?
    {_SOURCE}?"""
)
_ANSWER_PATTERN: Final = """(?: EARLIER | HISTORY OF? | TAKES )? (?P<term> TERM ) EARLIER? COLON?
    (?: (?P<yes> ANSWER_YES ) | ANSWER_NO | DENIES | NOT (?: (?: TAKES | HAS | GIVEN ) $ )? )"""
_ANSWER: Final = compile_pattern(_ANSWER_PATTERN)
_ANSWERS: Final = compile_pattern(f"(?: {_ANSWER_PATTERN} )+")
_TERM: Final = compile_pattern("TERM")


class ClauseParse(NamedTuple):
    """`values` maps each term's token index to whether the clause affirms it."""

    values: Mapping[int, bool]
    is_answer: bool = False


@lru_cache(maxsize=4096)  # The rows of a table share few symbol sequences.
def parse_clause(symbols: str) -> ClauseParse | None:
    """Parse a clause's symbols. Return None unless they are a plain statement or answers."""
    if len(symbols) > MAX_CLAUSE_LENGTH or Symbol.UNKNOWN in symbols:
        return None
    if _ANSWERS.fullmatch(symbols):
        answers = _ANSWER.finditer(symbols)
        return ClauseParse({match.start("term"): bool(match["yes"]) for match in answers}, True)
    if statement := _STATEMENT.fullmatch(symbols):
        indices = (term.start() for term in _TERM.finditer(symbols))
        return ClauseParse({index: index < statement.end("affirmed") for index in indices})
    return None
