"""Parses the text of the case search box into a `SearchQuery`."""

from app.i18n import localise
from app.storage.case_summary import delimit_code
from app.storage.database import SearchQuery, SearchTerm
from ingest.core.text import fold_case_and_accents
from ingest.schema.catalogue import FIELDS
from models.triage.destination import DESTINATION_LABELS

_MAX_WORD_COUNT = 20
_MIN_PREFIX_LENGTH = 3


def parse_search_query(query: str) -> SearchQuery:
    """Return one group of alternative terms for each word of `query`.

    A word matches itself, and the code of each sex, destination or diagnosis whose translated label
    has a word with that prefix.
    """
    return [_expand_word(word) for word in fold_case_and_accents(query).split()[:_MAX_WORD_COUNT]]


def _expand_word(word: str) -> list[SearchTerm]:
    code_labels = [
        *DESTINATION_LABELS.items(),
        *FIELDS["sex"].levels.items(),
        *FIELDS["diagnosis"].levels.items(),
    ]
    codes = [
        str(code) for code, label in code_labels if word == code or _is_label_prefix(word, label)
    ]
    if alias := FIELDS["diagnosis"].level_aliases.get(word):
        codes.append(str(alias))
    # "male" is a substring of "female", and a short number is a substring of most dates.
    is_short_number = word.isdigit() and len(word) <= 2
    literal = SearchTerm(word, is_whole_token=is_short_number or word in codes)
    return [literal, *(SearchTerm(delimit_code(code)) for code in codes)]


def _is_label_prefix(word: str, label: str) -> bool:
    label_words = fold_case_and_accents(localise(label)).replace(",", "").split()
    return len(word) >= _MIN_PREFIX_LENGTH and any(
        label_word.startswith(word) for label_word in label_words
    )
