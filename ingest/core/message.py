"""Formatted text that can still be translated."""

from collections.abc import Mapping
from typing import Any, Self


class Message(str):
    """An English string that keeps its `template` and `values`, for translation on display.

    The template must be a literal: the translation tools extract it from the source.
    """

    template: str
    values: Mapping[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> Self:
        message = super().__new__(cls, template.format(**values) if values else template)
        message.template = template
        message.values = values
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.template,), dict(self.values)
