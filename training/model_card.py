"""The descriptive text of a prognosis bundle."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelCard:
    """Text for the tablet. An empty field defaults to the table's or the label's name."""

    title: str = ""
    outcome: str = ""
    source: str = ""
    limits: tuple[str, ...] = ()
    credit: str = ""
