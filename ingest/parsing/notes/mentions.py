"""Decide, for each term in the notes, whether it is affirmed, denied or undetermined."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Final, NamedTuple

from ingest.parsing.notes.clauses import Clause
from ingest.parsing.notes.context import (
    ClauseContext,
    ClauseScope,
    ListState,
    get_heading_scope,
    has_own_verb,
)
from ingest.parsing.notes.grammar import MAX_CLAUSE_LENGTH, ClauseParse, parse_clause
from ingest.parsing.notes.symbols import Symbol, compile_pattern
from ingest.parsing.notes.tokens import Token


class Mention(NamedTuple):
    """A term. `value` is None unless an unambiguous statement about the patient sets it."""

    token: Token
    clause: Clause
    value: bool | None
    is_past: bool


@dataclass(frozen=True)
class _ParsedClause:
    clause: Clause
    parse: ClauseParse | None


_TARGET: Final = compile_pattern("AF | DIABETES | STROKE | ANY_ANTICOAGULANT | RESEARCH_DRUG")
_DRUG: Final = compile_pattern("DRUG")
_PAST: Final = compile_pattern("(?<! SINCE ) PAST")
_PRONOUN: Final = compile_pattern("HE | SHE")
_DENIAL_START: Final = compile_pattern("NOT | DENIES")
_LIST_ITEM: Final = compile_pattern("(?: OR? (?: EARLIER | KNOWN )? TERM (?: EARLIER | KNOWN )? )+")
_PAST_STROKE: Final = compile_pattern(
    """(?: EARLIER | HISTORY OF? ) ARTICLE? (?: SUBTYPE | QUALIFIER | TERM OR )* STROKE
    | STROKE (?: SUBTYPE | QUALIFIER | NUMBER )* (?: EARLIER | PAST_DATE | HISTORY $ )"""
)
_DATED_STROKE: Final = compile_pattern("STROKE SUBTYPE* YEAR_OR_TIME")
_CHRONIC_CONDITION: Final = compile_pattern("AF | DIABETES | OTHER_CONDITION")
# A clause that may withdraw the statement before it: "Diabetes. Not confirmed."
_RETRACTION: Final = compile_pattern(
    """^ (?! .* TERM ) (?: .* DOUBT | .* PERSON .* TAKES | .* TAKES .* PERSON )
    | ^ (?: NEGATION | KNOWN | HAS | PATIENT | HE | SHE )* NEGATION
        (?: KNOWN | HAS | TAKES | PATIENT | POSSESSIVE | UNKNOWN? ANSWER_NO )* $
    | ^ (?: OF | POSSESSIVE | ARTICLE | HAS | PERSON | AND | FAMILY_HISTORY )*
        (?: PERSON | FAMILY_HISTORY ) $"""
)
_CONTINUED_RETRACTION: Final = compile_pattern(
    """^ (?! .* TERM ) .* (?: ANSWER_NO | DENIES )
    | ^ (?! .* (?: TERM | ACCORDING_TO ) )
        (?! .* (?: BY | FOR | WITH ) (?: POSSESSIVE | ARTICLE )? PERSON ) .* PERSON
    | ^ (?: PAST | ALLERGY ) $ | ^ DOUBT"""
)
# The last item of a list that may govern all of it: "diabetes, HTN or AF", "DM, HTA en la madre".
_LIST_SUFFIX: Final = compile_pattern(
    "(?: OR | AND | EARLIER )? TERM .* (?: OR | NEGATION | DOUBT | PERSON | FAMILY_HISTORY ) | OR"
)
_DRUG_RETRACTION: Final = compile_pattern(
    "(?! .* (?: TERM | DRUG_HINT ) ) (?: .* (?<! SINCE ) PAST_DATE | DURATION | .* NEGATION )"
)
_OWN_DETAIL: Final = compile_pattern("QUALIFIER | NOT | PAST_DATE | DOSAGE")
_CONTRAST: Final = compile_pattern("NEGATION | RECENT_TIME | PAST")


def find_mentions(clauses: list[Clause]) -> Iterator[Mention]:
    """Yield every mention of a history flag's term or a research drug, in order."""
    if not any(_TARGET.search(clause.symbols) for clause in clauses):
        return
    parsed = list(_parse_clauses(clauses))
    retracted = _find_retracted_clauses(parsed)
    context, previous = ClauseContext(), None
    for index, item in enumerate(parsed):
        clause, parse = item.clause, item.parse
        starts_sentence = previous is None or previous.ends_sentence
        is_heading = _is_heading(clause)
        context.enter_clause(clause, is_parsed=parse is not None, starts_sentence=starts_sentence)
        is_in_list = _is_in_history_list(parsed, index)
        for match in _TARGET.finditer(clause.symbols):
            position = match.start()
            is_past = match[0] == Symbol.STROKE and _is_past_stroke(
                clause.symbols, position, context, is_in_list=is_in_list
            )
            value = None
            if parse and not is_heading and index not in retracted:
                value = _get_value(clause, parse, position, context, is_past=is_past)
            yield Mention(clause.tokens[position], clause, value, is_past)
        if is_heading:
            context.apply_heading(clause)
        else:
            is_answer = parse is not None and parse.is_answer
            context.exit_clause(clause, is_parsed=parse is not None, is_answer=is_answer)
            if clause.symbols.endswith(Symbol.COLON):  # "Stroke risk factors:" before a list.
                context.apply_heading(clause)
        previous = clause


def _is_in_history_list(parsed: list[_ParsedClause], index: int) -> bool:
    """Return whether the clause at `index` has a dated stroke next to a chronic condition."""
    if not _DATED_STROKE.search(parsed[index].clause.symbols[:MAX_CLAUSE_LENGTH]):
        return False
    pairs = pairwise(item.clause for item in parsed[max(index - 1, 0) : index + 2])
    return any(
        not first.ends_sentence and _CHRONIC_CONDITION.search(first.symbols + second.symbols)
        for first, second in pairs
    )


def _is_heading(clause: Clause) -> bool:
    is_title_line = clause.separator.startswith(Symbol.NEWLINE)
    return clause.is_heading or (is_title_line and get_heading_scope(clause.symbols) is not None)


def _parse_clauses(clauses: list[Clause]) -> Iterator[_ParsedClause]:
    """Parse each clause, joining a denied list such as "niega HTA, FA ni DM" into one."""
    index = 0
    while index < len(clauses):
        clause, count = _join_denied_list(clauses, index)
        index += count
        parse = parse_clause(clause.symbols)
        # In Spanish notes "AF:" heads the family history.
        if parse is None and clause.tokens[0].text == "af" and clause.symbols[1:2] == Symbol.COLON:
            first = clause.tokens[0]._replace(symbol=Symbol.FAMILY_HISTORY)
            clause = replace(clause, tokens=(first, *clause.tokens[1:]))
        yield _ParsedClause(clause, parse)


def _join_denied_list(clauses: list[Clause], start: int) -> tuple[Clause, int]:
    first = clauses[start]
    if _DENIAL_START.search(first.symbols) and Symbol.OR not in first.symbols:
        tokens = first.tokens
        for index in range(start + 1, len(clauses)):
            item = clauses[index]
            is_item = len(item.symbols) < MAX_CLAUSE_LENGTH and _LIST_ITEM.fullmatch(item.symbols)
            if clauses[index - 1].separator != Symbol.COMMA or not is_item:
                break
            tokens += (Token(Symbol.COMMA, ",", tokens[-1].end, tokens[-1].end), *item.tokens)
            if len(tokens) > MAX_CLAUSE_LENGTH:
                break
            if Symbol.OR in item.symbols:
                return Clause(tokens, item.separator), index - start + 1
    return first, 1


def _find_retracted_clauses(parsed: list[_ParsedClause]) -> set[int]:
    """Return the indices of clauses that a question mark or a later clause puts in doubt."""
    retracted: set[int] = set()
    is_question = is_list_governed = False
    following: _ParsedClause | None = None
    for index in reversed(range(len(parsed))):
        clause, parse = parsed[index].clause, parsed[index].parse
        if clause.ends_sentence:
            is_question, is_list_governed = Symbol.QUESTION_MARK in clause.separator, False
        symbols = clause.symbols[:MAX_CLAUSE_LENGTH]
        is_item = not has_own_verb(symbols) and not _DENIAL_START.search(symbols)
        is_item = is_item and not (parse and parse.is_answer)
        is_retracted = following is not None and _is_retraction(following, clause)
        if is_question or is_retracted or (is_item and is_list_governed):
            retracted.add(index)
        if parse is None or parse.is_answer:
            is_list_governed = bool(_LIST_SUFFIX.match(symbols))
        else:
            is_list_governed = is_item and (is_list_governed or is_retracted)
        following = parsed[index]
    return retracted


def _is_retraction(following: _ParsedClause, clause: Clause) -> bool:
    if following.parse is not None or (following.clause.is_heading and clause.ends_sentence):
        return False
    symbols = following.clause.symbols[:MAX_CLAUSE_LENGTH]
    if _RETRACTION.search(symbols):
        return True
    if Symbol.BUT in clause.separator and _CONTRAST.search(symbols):
        return True
    if clause.ends_sentence:
        return False
    if _DRUG.search(clause.symbols) and _DRUG_RETRACTION.match(symbols):
        return True
    return bool(_CONTINUED_RETRACTION.search(symbols))


def _is_past_stroke(
    symbols: str, position: int, context: ClauseContext, *, is_in_list: bool
) -> bool:
    """Return whether the stroke at `position` is an earlier one. "Stroke 1945" may be a time."""
    if len(symbols) > MAX_CLAUSE_LENGTH:
        return False
    if any(match.start() <= position < match.end() for match in _PAST_STROKE.finditer(symbols)):
        return True
    if Symbol.DENIES in symbols[:position] or context.scope is ClauseScope.HISTORY:
        return True
    return is_in_list and bool(_DATED_STROKE.match(symbols, position))


def _get_value(
    clause: Clause, parse: ClauseParse, position: int, context: ClauseContext, *, is_past: bool
) -> bool | None:
    """Return the parsed value of the term at `position`, or None if its context is ambiguous."""
    symbols, value = clause.symbols, parse.values[position]
    symbol, has_verb = symbols[position], has_own_verb(symbols)
    if context.is_excluded or (context.has_other_person and _PRONOUN.match(symbols)):
        return None
    if not has_verb and context.scope is ClauseScope.UNRECOGNIZED:
        return None
    if value and not has_verb and not parse.is_answer and _is_governed(symbols, context):
        return None
    if symbol == Symbol.STROKE:
        return value if is_past else None
    if symbol == Symbol.AF and not value and context.scope is ClauseScope.ECG:
        return None  # One ECG does not exclude paroxysmal AF.
    if _DRUG.match(symbol):
        return _get_drug_value(symbols, position, context, value=value)
    return value


def _is_governed(symbols: str, context: ClauseContext) -> bool:
    if context.list_state is ListState.AFTER_NOT:
        return not _OWN_DETAIL.search(symbols)
    return context.list_state is ListState.GOVERNED


def _get_drug_value(
    symbols: str, position: int, context: ClauseContext, *, value: bool
) -> bool | None:
    symbol, before = symbols[position], symbols[:position]
    is_taken = Symbol.TAKES in before or Symbol.MEDICATION in before
    if context.scope is ClauseScope.ALLERGY and not is_taken and Symbol.GIVEN not in symbols:
        return True if value and symbol == Symbol.ANTICOAGULANT else None
    if symbol == Symbol.RESEARCH_DRUG:
        return value
    if Symbol.GIVEN in symbols:
        return None
    if not value:
        # "No tiene Sintrom" may mean that the patient has run out.
        is_supply = symbol == Symbol.NAMED_ANTICOAGULANT and Symbol.HAS in before and not is_taken
        return None if symbol == Symbol.HEPARIN or is_supply else False
    if symbol == Symbol.HEPARIN and not is_taken and context.scope is not ClauseScope.MEDICATION:
        return None
    if _PAST.search(symbols) and not (is_taken and Symbol.STROKE in symbols):
        return None  # "TVP en 2015 tratada con Sintrom"
    return None if before.removesuffix(Symbol.OF).endswith(Symbol.HISTORY) else True
