"""Split notes into tokens and classify each one."""

import re
from functools import cache, lru_cache
from typing import Final, NamedTuple

from ingest.core.text import find_closest_match, fold_case_and_accents
from ingest.parsing.notes.function_words import ENGLISH_WORDS, FUNCTION_WORDS, SPANISH_WORDS
from ingest.parsing.notes.symbols import Symbol
from ingest.parsing.notes.terms import RESEARCH_DRUGS, TERMS


class Token(NamedTuple):
    """A word or vocabulary phrase: its class, its normalised text and its offsets in the notes."""

    symbol: Symbol
    text: str
    start: int
    end: int


_WORD: Final = re.compile(
    r"""(?: (?!\ ) | ^ )  # Only a bullet starts with a space, so the others need not be tried.
    (?: (?P<bullet>^[ \t]*+(?:[-*•·–]|\d\d?[.)](?=\ )))
    | (?P<past_date>\b(?:hace\ (?:\w+\ ){0,2}(?:a[ñn]os?|mes|meses|semanas)
        | (?:\w+\ )?(?:years?|yrs?|months?|weeks)\ ago
        | (?:en|in)\ (?:(?:ene|jan|feb|mar|a[bp]r|may|ju[nl]|ago|aug|sep|oct|nov|d[ie]c)
            [a-z]{0,7}\ (?:de\ )?)? (?:19\d|20[0-3])\d(?![:.]?\d))\b
        | \((?:19|20)\d\d\))
    | (?P<age>\b(?<!su\ )(?<!la\ )(?:mujer|se[ñn]ora),?\ (?:de\ )?\d\d+(?:\ ?a[ñn]os|\ ?a)?\b
        | \b\d\d\ ?[mf]\b)
    | (?P<count>\b\d-\d-\d\b | \bx\ ?[1-9]\b)
    | (?P<minus>\(-\) | (?<=[^\W\d])-(?![^\s,.;]))
    | (?P<plus>\(\+\) | (?<=[^\W\d])\+(?![^\s,.;]))
    | (?P<ignored>(?<=\w)-(?=\w) | (?:(?<=\btto)|(?<=\btrat)|(?<=\bantec)|(?<=\bant))\.
        | \((?![\sx*]{0,3}\)) | (?<!\()\))
    | \d++(?:[.,:/]\d++)*+ | \w++(?:['’]\w++)? | \n | \S )""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_GROUP_SYMBOLS: Final = {
    "bullet": Symbol.BULLET,
    "past_date": Symbol.PAST_DATE,
    "age": Symbol.PATIENT,
    "count": Symbol.NUMBER,
    "minus": Symbol.ANSWER_NO,
    "plus": Symbol.ANSWER_YES,
}
_PUNCTUATION: Final = {
    **dict.fromkeys(":=-–—", Symbol.COLON),
    **dict.fromkeys(".|!", Symbol.FULL_STOP),
    **dict.fromkeys(",;", Symbol.COMMA),
    "?": Symbol.QUESTION_MARK,
    "\n": Symbol.NEWLINE,
}
_LOOKAHEAD_LENGTH: Final = 80
_ANSWER_END: Final = re.compile(r"[ \t\r]*(?:[,.;\n]|$)")
_PATIENT_DESCRIPTION: Final = re.compile(r" (?:con|diab|hipert|anticoag)", re.IGNORECASE)
_HOMONYMS: Final = frozenset(
    {"af", "fa", "tia", "mujer", "anticoagular", "any", "ningun"}
    | {"sin", "non", "not", "without", "n", "0", "y", "-"}
)
_YEAR: Final = re.compile(r"(?:19|20)\d\d")
_SOUND_ALIKE: Final = str.maketrans("vzxckqym", "bsssssin", "hu")
_REPEATED_LETTER: Final = re.compile(r"(.)\1+")
_ANTICOAGULANT_STEM: Final = re.compile(
    "coag|cuag|x[ai]ban|parin|farin|cumar|gatran|sintr"
    "|^(?:apix|riva$|rivar|warf|dabi|edox|lixi|xare|eliq|acenoc|enox|clex)"
)
_SIMILAR_COMMON_WORDS: Final = ("sintom", "sindrom", "anticon", "fragm", "hepat", "sincron")
_TYPO_SIMILARITY: Final = 0.87
_HINT_SIMILARITY: Final = 0.75
_MIN_FUZZY_LENGTH: Final = 6
_MAX_FUZZY_LENGTH: Final = 20
_ANTICOAGULANT_SYMBOLS: Final = (Symbol.ANTICOAGULANT, Symbol.NAMED_ANTICOAGULANT, Symbol.HEPARIN)


def split_phrases(phrases: str) -> list[str]:
    """Return the entries of a comma-separated vocabulary list."""
    return [" ".join(phrase.split()) for phrase in phrases.split(",")]


@cache
def _get_vocabulary() -> dict[str, Symbol]:
    lists = FUNCTION_WORDS | TERMS | {Symbol.RESEARCH_DRUG: ",".join(RESEARCH_DRUGS.values())}
    return {
        phrase: symbol for symbol, phrases in lists.items() for phrase in split_phrases(phrases)
    }


@cache
def _get_phrase_lengths() -> dict[str, int]:
    """Map each first word to the word count of the longest phrase that starts with it."""
    phrases = sorted((phrase.split() for phrase in _get_vocabulary()), key=len)
    return {words[0]: len(words) for words in phrases}


@cache
def _get_anticoagulant_names() -> dict[str, Symbol]:
    return {
        name: symbol
        for name, symbol in _get_vocabulary().items()
        if symbol in _ANTICOAGULANT_SYMBOLS and len(name) >= _MIN_FUZZY_LENGTH - 1
    }


@cache
def _get_phonetic_index() -> dict[str, Symbol]:
    return {_make_phonetic_key(name): symbol for name, symbol in _get_anticoagulant_names().items()}


def _make_phonetic_key(word: str) -> str:
    """Return a key that is equal for spellings such as `xarelto` and `zarelto`."""
    return _REPEATED_LETTER.sub(r"\1", word.translate(_SOUND_ALIKE)).removesuffix("e")


@lru_cache(maxsize=4096)
def is_anticoagulant_like(word: str) -> bool:
    """Return whether a normalised word may be a misspelt or unlisted anticoagulant."""
    if word.startswith(_SIMILAR_COMMON_WORDS):
        return False
    return bool(_ANTICOAGULANT_STEM.search(word) or _find_similar_name(word, _HINT_SIMILARITY))


@lru_cache(maxsize=4096)
def _find_similar_name(word: str, min_similarity: float) -> str | None:
    """Return the anticoagulant with the same initial that is most similar to `word`."""
    if not _MIN_FUZZY_LENGTH <= len(word) <= _MAX_FUZZY_LENGTH:
        return None
    names = [name for name in _get_anticoagulant_names() if name[0] == word[0]]
    return find_closest_match(word, names, min_similarity) if names else None


def tokenize(text: str) -> list[Token]:
    """Return the tokens of `text`, matching the longest vocabulary phrase at each word."""
    words = _split_words(text)
    spellings = [fold_case_and_accents(word[0]).replace("’", "'") for word in words]
    spanish_score = len(SPANISH_WORDS & {*spellings}) - len(ENGLISH_WORDS & {*spellings})
    tokens: list[Token] = []
    index = 0
    while index < len(words):
        token, word_count = _match_phrase(words, spellings, index)
        index += word_count
        if token.text in _HOMONYMS:
            token = token._replace(
                symbol=_classify_homonym(token, tokens[-3:], text, spanish_score)
            )
        if token.symbol != Symbol.FILLER:
            tokens.append(token)
    return tokens


def _classify_homonym(
    token: Token, preceding: list[Token], text: str, spanish_score: int
) -> Symbol:
    """Return the class of one of `_HOMONYMS`. `spanish_score` is negative for English notes."""
    previous = preceding[-1] if preceding else token
    following = text[token.end : token.end + _LOOKAHEAD_LENGTH]
    is_answer = previous.symbol == Symbol.COLON and _ANSWER_END.match(following)
    is_negated = any(other.symbol in (Symbol.NOT, Symbol.DENIES, Symbol.OR) for other in preceding)
    symbol = token.symbol
    match token.text:
        case "af" if spanish_score > 0:  # "antecedentes familiares"
            symbol = Symbol.FAMILY_HISTORY
        case "fa" if spanish_score < 0:  # "forearm"
            symbol = Symbol.UNKNOWN
        case "tia" if spanish_score > 0 or not text[token.start : token.end].isascii():
            symbol = Symbol.FEMALE_RELATIVE
        case "mujer" if not preceding and _PATIENT_DESCRIPTION.match(following):
            symbol = Symbol.PATIENT
        case "anticoagular" if previous.text == "sin":  # "no anticoagular" is an order.
            symbol = Symbol.ANTICOAGULANT
        case "any" | "ningun" if not is_negated:
            symbol = Symbol.DOUBT if token.text == "any" else Symbol.NOT
        case "sin" | "non" | "not" | "without" if _ANSWER_END.match(following):
            symbol = Symbol.DOUBT  # Truncated text, which is no answer.
        case "n" | "0" if is_answer:
            symbol = Symbol.ANSWER_NO
        case "y" if is_answer:
            symbol = Symbol.ANSWER_YES
        case "-" if symbol == Symbol.BULLET and following[:1].isalpha() and "+" in following:
            symbol = Symbol.UNKNOWN  # A minus sign: "-DM +HTA".
    return symbol


def _split_words(text: str) -> list[re.Match[str]]:
    return [match for match in _WORD.finditer(text) if match.lastgroup != "ignored"]


def _match_phrase(
    words: list[re.Match[str]], spellings: list[str], index: int
) -> tuple[Token, int]:
    """Return the token that starts at `words[index]`, and its word count."""
    first, spelling, vocabulary = words[index], spellings[index], _get_vocabulary()
    if first.lastgroup:
        return Token(_GROUP_SYMBOLS[first.lastgroup], spelling, *first.span()), 1
    max_length = min(_get_phrase_lengths().get(spelling, 0), len(words) - index)
    for length in range(max_length, 0, -1):
        if (phrase := " ".join(spellings[index : index + length])) in vocabulary:
            end = words[index + length - 1].end()
            return Token(vocabulary[phrase], phrase, first.start(), end), length
    return Token(_classify_unlisted_word(spelling), spelling, *first.span()), 1


@lru_cache(maxsize=16384)
def _classify_unlisted_word(word: str) -> Symbol:
    if word in _PUNCTUATION:
        return _PUNCTUATION[word]
    if _YEAR.fullmatch(word):
        return Symbol.YEAR_OR_TIME
    if word[:1].isdigit():
        return Symbol.NUMBER if word.strip("0.,") else Symbol.UNKNOWN
    if word.endswith("'s") and _get_vocabulary().get(word[:-2], "x") in (
        Symbol.MALE_RELATIVE,
        Symbol.FEMALE_RELATIVE,
        Symbol.OTHER_PERSON,
    ):
        return Symbol.OTHER_PERSON
    if word.endswith("n't") or word == "cannot":
        return Symbol.ANSWER_NO
    if name := _find_similar_name(word, _TYPO_SIMILARITY):
        return _get_anticoagulant_names()[name]
    if len(word) >= _MIN_FUZZY_LENGTH:
        return _get_phonetic_index().get(_make_phonetic_key(word), Symbol.UNKNOWN)
    return Symbol.UNKNOWN
