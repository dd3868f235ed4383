"""Calendar months and quarters. A month index is 12 x year + month - 1."""

from datetime import datetime
from typing import NamedTuple

from PySide6.QtCore import QLocale

from app.i18n import get_language, tr


def get_month_index(time: datetime) -> int:
    """Return the month index of `time`, on the clock that recorded it."""
    return 12 * time.year + time.month - 1


def format_month(month_index: int) -> str:
    """Return `month_index` as YYYY-MM."""
    return f"{month_index // 12}-{month_index % 12 + 1:02}"


def abbreviate_month(month_index: int) -> str:
    """Return the first three letters of the month of `month_index`, in the active language."""
    return QLocale(get_language()).standaloneMonthName(month_index % 12 + 1)[:3]


class Quarter(NamedTuple):
    """The calendar quarter `number` (1-4) of `year`."""

    year: int
    number: int

    @classmethod
    def from_month(cls, month_index: int) -> Quarter:
        """Return the quarter that contains `month_index`."""
        return cls(month_index // 12, month_index % 12 // 3 + 1)

    @property
    def months(self) -> range:
        """The three month indices."""
        first_month = 12 * self.year + 3 * (self.number - 1)
        return range(first_month, first_month + 3)

    def format_name(self) -> str:
        """Return the translated name, such as Q1 2027."""
        return tr("Q{number} {year}", number=self.number, year=str(self.year))
