"""Combine a text's mentions into flags, for files, and into suggestions, for the tablet."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Final, NamedTuple

from ingest.core.text import strip_invisible_characters
from ingest.parsing.notes.clauses import Clause, split_clauses
from ingest.parsing.notes.context import get_heading_scope
from ingest.parsing.notes.grammar import MAX_CLAUSE_LENGTH, parse_clause
from ingest.parsing.notes.mentions import Mention, find_mentions
from ingest.parsing.notes.symbols import Symbol, compile_pattern
from ingest.parsing.notes.terms import RESEARCH_DRUGS
from ingest.parsing.notes.tokens import Token, is_anticoagulant_like, split_phrases, tokenize
from ingest.schema.catalogue import FIELDS

NOTE_FIELDS: Final = ("atrial_fibrillation", "anticoagulant", "prior_stroke", "diabetes")
ANY_DRUG: Final = "drug_any"

_FIELD_BY_SYMBOL: Final = {
    Symbol.AF: "atrial_fibrillation",
    Symbol.ANTICOAGULANT: "anticoagulant",
    Symbol.NAMED_ANTICOAGULANT: "anticoagulant",
    Symbol.HEPARIN: "anticoagulant",
    Symbol.STROKE: "prior_stroke",
    Symbol.DIABETES: "diabetes",
}
_FLAG_BY_DRUG_NAME: Final = {
    name: f"drug_{drug}" for drug, names in RESEARCH_DRUGS.items() for name in split_phrases(names)
}
_CONTRACEPTIVE_HOMONYMS: Final = ("aco", "acos")  # Also "anticonceptivos orales".
_CONTRADICTING: Final = compile_pattern("NEGATION | DOUBT | STOPPED | ALLERGY")
_NOT_AFFIRMING: Final = compile_pattern("NEGATION | PERSON | FAMILY_HISTORY")
_NOT_TAKEN_BY_PATIENT: Final = compile_pattern(
    """(?: NOT | DENIES ) (?: TAKES | HAS )* ANTICOAGULANT $
    | ^ (?: POSSESSIVE | ARTICLE )? PERSON HAS? TAKES ANY_ANTICOAGULANT $"""
)
_OTHER_SUBJECT: Final = compile_pattern("OTHER_DRUG | RESEARCH_DRUG | FINDING")
_MAY_QUALIFY_DENIAL: Final = compile_pattern(
    "TAKES | MEDICATION | DOSAGE | RECENT_TIME | SINCE | PAST | DURATION | DOUBT"
)
_MAY_NAME_DRUG: Final = compile_pattern(
    "(?: TAKES | MEDICATION ) ARTICLE? UNKNOWN | UNKNOWN NUMBER DOSAGE"
)
_QUOTE_MARGIN: Final = 32
_PARTIAL_FIRST_WORD: Final = re.compile(r"^\S*\s")
_PARTIAL_LAST_WORD: Final = re.compile(r"\s\S*$")


class NoteSuggestion(NamedTuple):
    """An unconfirmed `value` for the form field `field_name`, and the words that suggest it."""

    field_name: str
    value: bool
    quote: str


class _NoteAnalysis(NamedTuple):
    clauses: list[Clause]
    mentions: dict[str, list[Mention]]
    flags: dict[str, bool]


def extract_note_flags(text: str) -> dict[str, bool]:
    """Return the `NOTE_FIELDS` that `text` unambiguously affirms or denies of the patient."""
    flags = _analyze_notes(strip_invisible_characters(text)).flags
    return {name: flag for name, flag in flags.items() if name in NOTE_FIELDS}


@lru_cache(maxsize=4)  # The tablet asks again after every tap.
def extract_anticoagulant_drug(text: str) -> str | None:
    """Return the level of `anticoagulant_drug` that `text` affirms, if it names only one."""
    analysis = _analyze_notes(strip_invisible_characters(text))
    if not analysis.flags.get("anticoagulant"):
        return None
    field = FIELDS["anticoagulant_drug"]
    levels = {str(level): level for level in field.levels} | dict(field.level_aliases)
    named = [
        mention
        for mention in analysis.mentions["anticoagulant"]
        if mention.token.symbol != Symbol.ANTICOAGULANT
    ]
    drugs = {levels.get(mention.token.text, "other") for mention in named}
    if len(drugs) != 1 or "other" in drugs or not any(mention.value for mention in named):
        return None
    return str(drugs.pop())


def extract_drug_flags(text: str) -> dict[str, bool]:
    """Return the `drug_*` flags that `text` affirms or denies, for research tables only."""
    flags = {
        name: flag
        for name, flag in _analyze_notes(strip_invisible_characters(text)).flags.items()
        if name not in NOTE_FIELDS
    }
    return flags | {ANY_DRUG: True} if any(flags.values()) else flags


@lru_cache(maxsize=4)  # The tablet asks again after every tap.
def find_suggestions(text: str) -> tuple[NoteSuggestion, ...]:
    """Return at most one suggestion for each of `NOTE_FIELDS`, for a person to confirm.

    They are the flags of `extract_note_flags`, plus "yes" for each undetermined term.
    """
    text = strip_invisible_characters(text)
    analysis = _analyze_notes(text)
    suggestions = []
    for name in NOTE_FIELDS:
        mentions, flag = analysis.mentions.get(name, []), analysis.flags.get(name)
        if flag is not None:
            tokens = [mention.token for mention in mentions if mention.value is flag]
        else:
            tokens = [mention.token for mention in mentions if _is_suggested(name, mention)]
            if name == "anticoagulant":
                tokens += _find_misspelt_anticoagulants(analysis.clauses)
        if tokens:
            suggestions.append(NoteSuggestion(name, flag is not False, _get_quote(text, tokens[0])))
    return tuple(suggestions)


def find_pending_suggestions(form: Mapping[str, object]) -> list[NoteSuggestion]:
    """Return the suggestions of `form["notes"]` for the fields that `form` leaves open."""
    suggestions = find_suggestions(str(form.get("notes") or ""))
    return [suggestion for suggestion in suggestions if suggestion.field_name not in form]


def _analyze_notes(text: str) -> _NoteAnalysis:
    clauses = split_clauses(tokenize(text))
    mentions: dict[str, list[Mention]] = {}
    for mention in find_mentions(clauses):
        token = mention.token
        if token.symbol != Symbol.STROKE or mention.is_past:
            name = _FIELD_BY_SYMBOL.get(token.symbol) or _FLAG_BY_DRUG_NAME[token.text]
            mentions.setdefault(name, []).append(mention)
    flags = {
        name: flag
        for name, group in mentions.items()
        if (flag := _combine_mentions(group)) is not None
    }
    if "anticoagulant" in flags and not _is_anticoagulant_certain(clauses, mentions, flags):
        del flags["anticoagulant"]
    return _NoteAnalysis(clauses, mentions, flags)


def _combine_mentions(mentions: list[Mention]) -> bool | None:
    """A denial must be unanimous; an affirmation must not be contradicted or doubted."""
    values = {mention.value for mention in mentions}
    if values == {False}:
        return False
    if True not in values or False in values:
        return None
    undetermined = (mention.clause for mention in mentions if mention.value is None)
    return None if any(_matches(_CONTRADICTING, clause) for clause in undetermined) else True


def _matches(pattern: re.Pattern[str], clause: Clause) -> bool:
    """Search a clause for `pattern`. A clause that is too long to parse always matches."""
    return len(clause.symbols) > MAX_CLAUSE_LENGTH or bool(pattern.search(clause.symbols))


def _is_anticoagulant_certain(
    clauses: list[Clause], mentions: dict[str, list[Mention]], flags: dict[str, bool]
) -> bool:
    """Check the anticoagulant flag against the clauses that do not name an anticoagulant."""
    tokens = [mention.token for mention in mentions["anticoagulant"]]
    if any(Symbol.STOPPED in c.symbols and not _OTHER_SUBJECT.search(c.symbols) for c in clauses):
        return False
    if flags["anticoagulant"]:
        has_af = "atrial_fibrillation" in flags
        return has_af or any(token.text not in _CONTRACEPTIVE_HOMONYMS for token in tokens)
    if any(Symbol.DRUG_HINT in clause.symbols for clause in clauses):
        return False
    if _find_misspelt_anticoagulants(clauses):
        return False
    denies_class = any(token.symbol == Symbol.ANTICOAGULANT for token in tokens)
    return not _is_denial_qualified(clauses, set(tokens), denies_class=denies_class)


def _is_denial_qualified(clauses: list[Clause], denied: set[Token], *, denies_class: bool) -> bool:
    """Return whether an unparsed clause may limit the denial, or name an unlisted drug.

    After the denial of one named drug, any unparsed clause next to it may name another.
    """
    denial_indices = {i for i, clause in enumerate(clauses) if not denied.isdisjoint(clause.tokens)}
    for index, clause in enumerate(clauses):
        if parse_clause(clause.symbols) is not None or get_heading_scope(clause.symbols):
            continue
        follows, precedes = index - 1 in denial_indices, index + 1 in denial_indices
        is_same_sentence = (follows and not clauses[index - 1].ends_sentence) or (
            precedes and not clause.ends_sentence
        )
        if is_same_sentence and _matches(_MAY_QUALIFY_DENIAL, clause):
            return True
        if follows and Symbol.BUT in clauses[index - 1].separator:
            return True
        if not denies_class and (follows or is_same_sentence or _matches(_MAY_NAME_DRUG, clause)):
            return True
    return False


def _find_misspelt_anticoagulants(clauses: list[Clause]) -> list[Token]:
    return [
        token
        for clause in clauses
        for token in clause.tokens
        if token.symbol == Symbol.UNKNOWN and is_anticoagulant_like(token.text)
    ]


def _is_suggested(field_name: str, mention: Mention) -> bool:
    if mention.value is not None:
        return mention.value
    if field_name == "anticoagulant":  # A missed anticoagulant costs more than a needless prompt.
        return _is_anticoagulant_suggested(mention)
    return not _matches(_NOT_AFFIRMING, mention.clause)


def _is_anticoagulant_suggested(mention: Mention) -> bool:
    symbols = mention.clause.symbols
    if len(symbols) > MAX_CLAUSE_LENGTH:
        return True
    position = mention.clause.tokens.index(mention.token)
    if parse := parse_clause(symbols):
        return parse.values[position]
    return not _NOT_TAKEN_BY_PATIENT.search(symbols[: position + 1])


def _get_quote(text: str, token: Token) -> str:
    """Return `token` with up to `_QUOTE_MARGIN` characters of whole words on each side."""
    before = text[max(token.start - _QUOTE_MARGIN, 0) : token.start]
    after = text[token.end : token.end + _QUOTE_MARGIN]
    if token.start > _QUOTE_MARGIN:
        before = "…" + _PARTIAL_FIRST_WORD.sub("", before)
    if token.end + _QUOTE_MARGIN < len(text):
        after = _PARTIAL_LAST_WORD.sub("", after) + "…"
    return " ".join(f"{before}{text[token.start : token.end]}{after}".split())
