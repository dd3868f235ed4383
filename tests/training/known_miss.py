"""Marks a bound that the bundled model or its simulation misses, instead of loosening it."""

import pytest

KNOWN_MISS = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="a miss that docs/models/triage.md states"
)
