"""Translation of text into the user's language, from the JSON catalogues in `translations`."""

import locale
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ingest.core.message import Message

LANGUAGES = {"en": "English", "es": "Español"}
TRANSLATIONS = Path(__file__).with_name("translations")


class _LocalisedFloat(float):
    """A float that is formatted with the active language's decimal separator."""

    def __format__(self, format_spec: str) -> str:
        return format(float(self), format_spec).replace(".", get_decimal_separator())


class _TranslatingFormatter:
    """Translates templates, and formats their numbers with the language's decimal separator."""

    def __init__(self) -> None:
        self.language_code = "en"
        self.translations: dict[str, str] = {}

    def render(self, template: str, values: Mapping[str, object]) -> str:
        localised = {name: _localise_value(value) for name, value in values.items()}
        return (self.translations.get(template) or template).format_map(localised)


def _localise_value(value: object) -> object:
    if isinstance(value, Message):
        return localise(value)
    return _LocalisedFloat(value) if isinstance(value, float) else value


_formatter = _TranslatingFormatter()


def set_language(code: str) -> None:
    """Activate the language `code`, a key of `LANGUAGES`. Existing widgets keep their text."""
    _formatter.language_code = code
    _formatter.translations = {} if code == "en" else read_catalogue(TRANSLATIONS / f"{code}.json")


def read_catalogue(path: Path) -> dict[str, str]:
    """Return the catalogue at `path`: each English template with its translation."""
    return msgspec.json.decode(path.read_bytes(), type=dict[str, str])


def detect_system_language() -> str:
    """Return "es" if the system locale is Spanish, else "en". QLocale would slow start-up."""
    return "es" if locale.setlocale(locale.LC_CTYPE).startswith(("es_", "es-", "Spanish")) else "en"


def get_language() -> str:
    """Return the code of the active language."""
    return _formatter.language_code


def tr(template: str, /, **values: object) -> str:
    """Translate the literal `template`, and substitute `values` for its `{name}` placeholders.

    Call it when the text is displayed, not at import: use `Message` for module constants.
    """
    return _formatter.render(template, values)


def localise(text: str) -> str:
    """Translate `text` and its nested values if it is a `Message`, else return it unchanged."""
    if isinstance(text, Message):
        return _formatter.render(text.template, text.values)
    return text


def get_decimal_separator() -> str:
    """Return the decimal separator of the active language."""
    return "," if _formatter.language_code == "es" else "."


def translate(text: str) -> str:
    """Return the translation of `text` from a file, such as a model card, or else `text`."""
    return _formatter.translations.get(text) or text
