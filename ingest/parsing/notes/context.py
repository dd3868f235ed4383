"""What earlier clauses and lines imply for a clause: headings, other people, open lists."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Final

from ingest.parsing.notes.clauses import Clause
from ingest.parsing.notes.symbols import Symbol, compile_pattern


class ClauseScope(Enum):
    """What the clauses under a heading or after a lead-in are about."""

    PATIENT = auto()
    HISTORY = auto()
    MEDICATION = auto()
    ECG = auto()
    ALLERGY = auto()
    UNRECOGNIZED = auto()  # An unknown heading: only a clause with its own verb counts.
    EXCLUDED = auto()  # Another person, a question, a plan or a list of denials.


class ListState(Enum):
    """Whether an earlier clause of the sentence may govern a list item that has no verb."""

    FREE = auto()
    AFTER_NOT = auto()  # "no HTA, DM" is ambiguous; "no HTA, FA crónica" is not.
    GOVERNED = auto()


_HEADINGS: Final = {
    ClauseScope.HISTORY: compile_pattern("(?: PATIENT | EARLIER )? HISTORY (?: OF | NUMBER )?"),
    ClauseScope.MEDICATION: compile_pattern("PATIENT? (?: MEDICATION | TAKES ) NUMBER?"),
    ClauseScope.ECG: compile_pattern("ECG"),
    ClauseScope.PATIENT: compile_pattern("SECTION NUMBER? | PATIENT"),
}
_EXCLUDING: Final = compile_pattern(
    "PERSON | FAMILY_HISTORY | NEGATION | DOUBT | STOPPED | EARLIER | ANSWER_YES"
)
_PATIENT_LEAD_IN: Final = compile_pattern("(?: OF? NUMBER DOSAGE? )? PATIENT | HISTORY")
_HISTORY_LEAD_IN: Final = compile_pattern("HISTORY")
_PERSON: Final = compile_pattern("PERSON")
_PERSON_TITLE: Final = compile_pattern("(?: POSSESSIVE | ARTICLE )? PERSON")
_OTHER_SUBJECT: Final = compile_pattern(
    "(?: POSSESSIVE | ARTICLE )? UNKNOWN (?: HAS | TAKES ) (?: CONDITION | DRUG )"
)
_COMPANION: Final = compile_pattern("(?: BY | FOR | WITH ) (?: POSSESSIVE | ARTICLE )? PERSON")
_SOURCE: Final = compile_pattern("ACCORDING_TO (?: POSSESSIVE | ARTICLE )? PERSON")
_MEDICAL_TERM: Final = compile_pattern("CONDITION | DRUG | HISTORY | MEDICATION")
_NEGATION: Final = compile_pattern("NEGATION")
_LIST_DENIAL: Final = compile_pattern("DENIES (?! DRUG $ ) | NOT .? (?: HISTORY | TAKES | HAS )")
_ENDS_WITH_TERM: Final = compile_pattern("(?: CONDITION | DRUG ) $")
_INCOMPLETE: Final = compile_pattern(
    """(?: NOT | DENIES | DOUBT | STOPPED | OR | ANSWER_YES )
    (?: TAKES | HAS | HISTORY | KNOWN | REPORTS | OF | FOR | WITH | ARTICLE | MEDICATION )*+ $"""
)
_LEAD_IN_ONLY: Final = compile_pattern(
    "PATIENT? (?: NEGATION | DOUBT | STOPPED | TAKES | HAS | HISTORY | OF | MEDICATION | EARLIER )+"
)
_NO_ALLERGY: Final = compile_pattern("(?: NEGATION | KNOWN | FINDING )+")
_MAX_LIST_ITEM_LENGTH: Final = 2


@dataclass
class ClauseContext:
    """The state carried from clause to clause."""

    scope: ClauseScope = ClauseScope.PATIENT
    list_state: ListState = ListState.FREE
    excluded_sentence_count: int = 0
    has_other_person: bool = False
    is_other_record: bool = False  # A line held only another person, whose headings may follow.
    is_block: bool = False  # The scope's heading was alone on its line.

    @property
    def is_excluded(self) -> bool:
        """Whether the current clause cannot be taken as a statement about the patient."""
        is_out_of_scope = self.scope is ClauseScope.EXCLUDED or self.is_other_record
        return is_out_of_scope or self.excluded_sentence_count > 0

    def enter_clause(self, clause: Clause, *, is_parsed: bool, starts_sentence: bool) -> None:
        """Switch the subject if `clause` starts by naming the patient or only names another."""
        if starts_sentence and clause.symbols[0] == Symbol.PATIENT:
            self.is_other_record &= not (is_parsed or clause.symbols == Symbol.PATIENT)
        elif starts_sentence and _PERSON_TITLE.fullmatch(clause.symbols):
            self.is_other_record |= Symbol.NEWLINE in clause.separator
        is_ambiguous = clause.symbols[0] == Symbol.HISTORY and self.has_other_person
        names_patient = starts_sentence and _PATIENT_LEAD_IN.match(clause.symbols)
        if is_parsed and names_patient and not is_ambiguous:
            self.scope, self.excluded_sentence_count = ClauseScope.PATIENT, 0
        if is_parsed and not self.is_excluded and _HISTORY_LEAD_IN.search(clause.symbols):
            self.scope, self.is_block = ClauseScope.HISTORY, False

    def apply_heading(self, clause: Clause) -> None:
        """Set the scope from a heading, or from a title that is alone on its line."""
        symbols = clause.symbols
        scope = get_heading_scope(symbols)
        if scope is not None:
            self.scope, self.excluded_sentence_count = scope, 0
        elif _EXCLUDING.search(symbols) and not _SOURCE.fullmatch(symbols):
            self.scope = ClauseScope.EXCLUDED
        elif self.scope is not ClauseScope.EXCLUDED:
            self.scope = (
                ClauseScope.ALLERGY if Symbol.ALLERGY in symbols else ClauseScope.UNRECOGNIZED
            )
        self.has_other_person |= bool(_PERSON.search(symbols))
        self.is_block = Symbol.NEWLINE in clause.separator
        self.list_state = ListState.FREE

    def exit_clause(self, clause: Clause, *, is_parsed: bool, is_answer: bool) -> None:
        """Update the state with what `clause` implies for the clauses after it."""
        symbols = clause.symbols
        self.has_other_person |= bool(_PERSON.search(symbols))
        if self.scope is ClauseScope.ALLERGY and _NO_ALLERGY.fullmatch(symbols):
            self.scope = ClauseScope.PATIENT
        else:
            if not is_parsed:
                self._apply_unparsed_clause(clause)
            if not is_answer:
                self._update_list_state(symbols, is_parsed=is_parsed)
        if self.scope is ClauseScope.HISTORY and symbols.endswith(Symbol.FINDING):
            self.scope = ClauseScope.PATIENT  # Today's findings end the medical history.
        if clause.ends_sentence:
            self._end_sentence(clause.separator)

    def _apply_unparsed_clause(self, clause: Clause) -> None:
        symbols = clause.symbols
        has_person = _PERSON.search(symbols) and not _SOURCE.fullmatch(symbols)
        is_line_end = clause.separator.startswith(Symbol.NEWLINE)
        if Symbol.FAMILY_HISTORY in symbols or (has_person and _MEDICAL_TERM.search(symbols)):
            self.scope = ClauseScope.EXCLUDED
        elif is_line_end and (
            _LEAD_IN_ONLY.fullmatch(symbols) or clause.separator[-1] == Symbol.BULLET
        ):
            if _EXCLUDING.search(symbols):
                self.scope = ClauseScope.EXCLUDED
            elif not self.is_excluded and Symbol.ALLERGY in symbols:
                self.scope = ClauseScope.ALLERGY
        elif self.scope is not ClauseScope.EXCLUDED and Symbol.ALLERGY in symbols:
            self.scope, self.is_block = ClauseScope.ALLERGY, is_line_end
        elif self.scope is not ClauseScope.EXCLUDED and is_line_end and _NEGATION.search(symbols):
            self.scope, self.is_block = ClauseScope.UNRECOGNIZED, True
        elif self.scope is ClauseScope.HISTORY and len(symbols) > _MAX_LIST_ITEM_LENGTH:
            self.scope = ClauseScope.PATIENT
        if has_person:
            self._exclude_sentences(1 if _COMPANION.search(symbols) else 2)
        if Symbol.DOUBT in symbols or Symbol.ANSWER_YES in symbols or _OTHER_SUBJECT.match(symbols):
            self._exclude_sentences(1)
        if is_line_end and _INCOMPLETE.search(symbols[-6:]):
            self._exclude_sentences(2)

    def _exclude_sentences(self, count: int) -> None:
        self.excluded_sentence_count = max(self.excluded_sentence_count, count)

    def _update_list_state(self, symbols: str, *, is_parsed: bool) -> None:
        if _NEGATION.search(symbols):
            if not is_parsed or _LIST_DENIAL.search(symbols):
                self.list_state = ListState.GOVERNED
            elif self.list_state is ListState.AFTER_NOT:  # "no HTA, no DL, DM"
                self.list_state = ListState.FREE
            elif symbols[0] not in (Symbol.AF, Symbol.DIABETES):  # "FA no anticoagulada, DM"
                self.list_state = ListState.AFTER_NOT
        elif not is_parsed:
            opens_list = _ENDS_WITH_TERM.search(symbols[-1:]) and Symbol.ALLERGY not in symbols
            if opens_list or Symbol.STOPPED in symbols:
                self.list_state = ListState.GOVERNED
        elif has_own_verb(symbols) or (
            self.list_state is ListState.AFTER_NOT and Symbol.QUALIFIER in symbols
        ):
            self.list_state = ListState.FREE

    def _end_sentence(self, separator: str) -> None:
        self.excluded_sentence_count = max(self.excluded_sentence_count - 1, 0)
        if not separator.startswith(Symbol.COMMA):  # A list may be wrapped after a comma.
            self.list_state = ListState.FREE
        is_continued = separator.startswith(Symbol.COMMA) or Symbol.BULLET in separator
        is_blank_line = 2 * Symbol.NEWLINE in separator
        if (
            self.scope is ClauseScope.EXCLUDED
            or is_continued
            or (self.is_block and not is_blank_line)
        ):
            return
        self.scope, self.is_block = ClauseScope.PATIENT, False


_OWN_VERB: Final = compile_pattern(
    "PATIENT | HE | SHE | HAS | TAKES | GIVEN | KNOWN | HISTORY | MEDICATION | ANTICOAGULANT WITH"
)


def has_own_verb(symbols: str) -> bool:
    """Return whether a clause has a subject or verb, and so is not just a list item."""
    return bool(_OWN_VERB.search(symbols))


def get_heading_scope(symbols: str) -> ClauseScope | None:
    """Return the scope of a heading about the patient, or None for any other symbols."""
    return next((scope for scope, title in _HEADINGS.items() if title.fullmatch(symbols)), None)
