"""A state that resumes from a checkpoint equals the one computed from the first event."""

import copy
import random
from datetime import timedelta

import msgspec
import pytest

from ingest.cases import events
from ingest.cases.case import Case
from tests.ingest.cases.builders import (
    START,
    make_complete_case,
    make_episode_case,
    make_located_case,
)

EVENTS = (
    *make_complete_case().events,
    *make_episode_case().events,
    *make_located_case().events,
    events.Answered({"arm_right": None, "glucose_given_at": None}),
    events.Answered({"glucose_mg_dl": 95}, glucose_number=1),
    events.DestinationDecided(None),
    events.Undone(),
)


@pytest.mark.parametrize("seed", range(12))
def test_resumed_state_equals_the_state_computed_from_the_first_event(seed):
    generator, case, time = random.Random(seed), Case(), START
    snapshots = []
    for _ in range(60):
        is_clock_set_back = seed % 3 == 0 and generator.random() < 0.03
        time += timedelta(seconds=-3600 if is_clock_set_back else generator.uniform(0, 90))
        case.add_event(msgspec.structs.replace(generator.choice(EVENTS), at=time))
        past_count = generator.randint(1, len(case.events))
        for count in generator.sample((len(case.events), past_count), generator.randint(0, 2)):
            state = case.get_state_after(count)
            assert state == Case(case.events).get_state_after(count)
            snapshots.append((state, copy.deepcopy(state.episode), dict(state.answered_at)))
    # Later events must not change a state that was returned earlier.
    for state, episode, answered_at in snapshots:
        assert (state.episode, state.answered_at) == (episode, answered_at)
