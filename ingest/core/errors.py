"""The exception for invalid user input."""

from os import PathLike


class InputError(Exception):
    """Invalid input, formatted on one line as `source: location: cause`."""

    def __init__(
        self, cause: str, source: str | PathLike[str] | None = None, location: str | None = None
    ) -> None:
        super().__init__(cause, source, location)
        self.cause = cause
        self.source = source
        self.location = location

    def __str__(self) -> str:
        parts = (str(part) for part in (self.source, self.location, self.cause) if part)
        return " ".join(": ".join(parts).splitlines())

    def with_location(
        self, source: str | PathLike[str] | None = None, location: str | None = None
    ) -> InputError:
        """Return a copy with `source` and `location` filled in where this error has none."""
        return InputError(self.cause, self.source or source, self.location or location)
