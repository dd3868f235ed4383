"""The columns that a table may contain: form fields, monitor signals and features."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Final

from ingest.schema.catalogue import FIELDS
from ingest.schema.field import Field
from ingest.schema.signals import ECG_MEASUREMENTS, SIGNALS, STATISTICS


def _iter_feature_fields() -> Iterator[Field]:
    for signal in SIGNALS.values():
        span = signal.bounds[1] - signal.bounds[0]
        ranges = {
            "count": (0, math.inf),
            "sd": (0, span),
            "delta": (-span, span),
            "slope": (-math.inf, math.inf),
        }
        for statistic in STATISTICS:
            low, high = ranges.get(statistic, signal.bounds)
            name = f"{signal.name}_{statistic}"
            yield replace(signal, name=name, low=low, high=high, aliases=(), loinc="")
    yield Field("irregular_rhythm", "number", "vitals", "irregular_rhythm", low=0, high=1)
    yield Field("nihss_change", "number", "vitals", "nihss_change", low=-42, high=42)


TABLE_FIELDS: Final[Mapping[str, Field]] = {
    **FIELDS,
    **SIGNALS,
    **ECG_MEASUREMENTS,
    **{field.name: field for field in _iter_feature_fields()},
}
