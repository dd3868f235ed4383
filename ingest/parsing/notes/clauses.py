"""Group tokens into clauses and headings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from ingest.parsing.notes.symbols import Symbol, compile_pattern
from ingest.parsing.notes.tokens import Token

_TITLE: Final = "(?: HISTORY | MEDICATION | ECG | SECTION | FAMILY_HISTORY | ALLERGY )"
# "Warfarin? No." is a question with its answer, and "?AF" is a query.
_ANSWERED_QUESTION: Final = compile_pattern(
    "QUESTION_MARK (?= (?: NOT | ANSWER_YES ) (?: FULL_STOP | NEWLINE | $ ) )"
)
_BOUNDARY: Final = compile_pattern(
    f"""(?P<separator> COMMA | BUT | (?: FULL_STOP | QUESTION_MARK | NEWLINE )++ BULLET? | BULLET
        | AND (?= TAKES | HAS | GIVEN | (?: HE | SHE | PATIENT ) ) )
    | (?<= TERM | QUALIFIER | SUBTYPE | NUMBER ) (?= {_TITLE} COLON )
    | (?P<colon> COLON )"""
)
_FIELD_NAME: Final = compile_pattern("TERM (?: QUALIFIER | SUBTYPE | EARLIER | KNOWN | NUMBER )* $")
_MAX_FIELD_NAME_LENGTH: Final = 4
_SENTENCE_ENDS: Final = frozenset({Symbol.FULL_STOP, Symbol.QUESTION_MARK, Symbol.NEWLINE})


@dataclass(frozen=True)
class Clause:
    """The tokens between two separators. `separator` holds the symbols that follow them."""

    tokens: tuple[Token, ...]
    separator: str

    @cached_property
    def symbols(self) -> str:
        """One symbol for each token."""
        return _join_symbols(self.tokens)

    @property
    def is_heading(self) -> bool:
        """Whether a colon or dash follows the clause."""
        return self.separator.startswith(Symbol.COLON)

    @property
    def ends_sentence(self) -> bool:
        """Whether a full stop, question mark or line break follows the clause."""
        return not _SENTENCE_ENDS.isdisjoint(self.separator)


def split_clauses(tokens: list[Token]) -> list[Clause]:
    """Return the non-empty clauses of `tokens`, in order."""
    parts: list[tuple[list[Token], list[str]]] = []
    for clause_tokens, separator in _split_at_boundaries(_classify_question_marks(tokens)):
        if clause_tokens:
            parts.append((clause_tokens, [separator]))
        elif parts:
            parts[-1][1].append(separator)
    return [Clause(tuple(part), "".join(separators)) for part, separators in parts]


def _join_symbols(tokens: Iterable[Token]) -> str:
    return "".join([token.symbol for token in tokens])


def _classify_question_marks(tokens: list[Token]) -> list[Token]:
    symbols = _join_symbols(tokens)
    if Symbol.QUESTION_MARK not in symbols:
        return tokens
    result = list(tokens)
    for index, token in enumerate(tokens):
        if token.symbol != Symbol.QUESTION_MARK:
            continue
        is_attached = index > 0 and tokens[index - 1].end == token.start
        if _ANSWERED_QUESTION.match(symbols, index):
            result[index] = token._replace(symbol=Symbol.COLON)
        elif not is_attached or result[index - 1].symbol in _QUERY_PREFIXES:
            result[index] = token._replace(symbol=Symbol.DOUBT)
    return result


_QUERY_PREFIXES: Final = (Symbol.NEWLINE, Symbol.COMMA, Symbol.COLON, Symbol.BULLET, Symbol.DOUBT)


def _split_at_boundaries(tokens: list[Token]) -> Iterator[tuple[list[Token], str]]:
    symbols = _join_symbols(tokens)
    start = 0
    for boundary in _BOUNDARY.finditer(symbols):
        end = boundary.start()
        name_start = max(start, end - _MAX_FIELD_NAME_LENGTH)
        if boundary["colon"] and _FIELD_NAME.search(symbols, name_start, end):
            continue  # "FA: no" is one clause.
        yield tokens[start:end], boundary[0]
        start = boundary.end()
    yield tokens[start:], Symbol.FULL_STOP
