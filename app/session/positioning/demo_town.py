"""Puts fictional cases in the invented demo town. No Qt."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import structs

from ingest.cases.case import Case
from ingest.cases.events import PositionMeasured
from models.region.paths import DEMO_POSITIONS, DEMO_PROTOCOL_PATH, DEMO_REGION_PATH
from models.triage.protocol import TriageProtocol, load_protocol

if TYPE_CHECKING:
    from models.triage.position_lookup import PositionLookup


def is_in_demo_town(case: Case) -> bool:
    """Return whether `case` is fictional and starts with a position in the demo town."""
    first = case.events[0] if case.fictional and case.events else None
    return isinstance(first, PositionMeasured) and bool(first.position and first.position.is_demo)


def move_to_demo_town(case: Case, scene_name: str) -> Case:
    """Return the fictional `case` at `scene_name`, a key of `DEMO_POSITIONS`."""
    lookup = load_demo_lookup()
    position = lookup.build_position(*DEMO_POSITIONS[scene_name], "map")
    event = PositionMeasured(position, lookup.transfer_minutes, at=case.started_at)
    return Case((event, *case.events), fictional=True)


def select_case_protocol(case: Case, protocol: TriageProtocol) -> TriageProtocol:
    """Return `protocol`, with the demo town's hospitals if `case` is there."""
    return _substitute_demo_hospitals(protocol) if is_in_demo_town(case) else protocol


@cache
def load_demo_lookup() -> PositionLookup:
    """Return the demo region, paired with its protocol."""
    from models.region.reader import load_region
    from models.triage.position_lookup import PositionLookup

    return PositionLookup(load_region(DEMO_REGION_PATH), load_protocol(DEMO_PROTOCOL_PATH))


@lru_cache(maxsize=2)
def _substitute_demo_hospitals(protocol: TriageProtocol) -> TriageProtocol:
    demo = load_protocol(DEMO_PROTOCOL_PATH)
    names = ("hospitals", "rota", "transfers", "calibration", "coordinating_centre_phone")
    return structs.replace(protocol, **{name: getattr(demo, name) for name in names})
