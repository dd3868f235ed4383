"""Saving events of several cases in one transaction."""

from contextlib import closing

import pytest

from app.storage.case_store import CaseStore
from app.storage.case_summary import summarize_case
from app.storage.database import SearchTerm
from ingest.cases.events import Answered, OutcomeRecorded
from tests.app.pages.audit.case_factory import make_finished_case


@pytest.mark.parametrize("is_loaded", [False, True])
def test_outcomes_are_added_only_to_cases_without_a_diagnosis(tmp_path, is_loaded):
    new, known = make_finished_case(None), make_finished_case("other")
    outcome = OutcomeRecorded("hemorrhage")
    with closing(CaseStore(tmp_path)) as store:
        store.import_cases([new, known])
        loaded = list(store.iter_cases([new.id, known.id])) if is_loaded else []

        assert store.add_outcomes(dict.fromkeys([new.id, known.id, "deleted"], outcome)) == 1
        assert not store.has_unsaved_cases
        assert all(case.get_state().diagnosis for case in loaded)

    new.add_event(outcome)
    with closing(CaseStore(tmp_path)) as store:
        assert store.load_case(new.id).events == new.events
        assert store.load_case(known.id).events == known.events
        found = store.list_summaries([[SearchTerm("[hemorrhage]")]])
    assert found == [summarize_case(new, new.get_state())]


def test_a_loaded_case_is_still_saved_after_it_receives_an_outcome(tmp_path):
    with closing(CaseStore(tmp_path)) as store:
        store.import_cases([original := make_finished_case(None)])
        case = store.load_case(original.id)
        store.add_outcomes({case.id: OutcomeRecorded("lvo")})
        case.add_event(Answered({"age": 71}))

    with closing(CaseStore(tmp_path)) as store:
        assert [(item.age, item.diagnosis) for item in store.list_summaries()] == [(71, "lvo")]
