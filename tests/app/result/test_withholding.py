from ingest.cases.events import Answered
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import process_events
from tests.models.example_forms import LEFT_MCA


def test_the_panel_and_the_explanation_give_the_reason_and_no_figure(window):
    window.workspace.add_event(Answered(LEFT_MCA))
    process_events()
    assert "%" in collect_text(window)
    window.workspace.add_event(Answered({"glucose_mg_dl": 41}))
    process_events()
    assert "%" not in collect_text(window)
    tap_buttons(window, "Why?")
    assert "This may be hypoglycemia" in collect_text(get_topmost_widget(window))
    assert "%" not in collect_text(get_topmost_widget(window))


def test_there_is_no_figure_until_the_weak_side_is_scored(window):
    window.workspace.add_event(Answered({"age": 70}))
    tap_buttons(window, "Left only")
    assert "No probabilities until" in collect_text(window)
    assert "%" not in collect_text(window)
    window.workspace.add_event(Answered({"arm_left": 4}))
    process_events()
    assert "%" in collect_text(window)
    assert "Leg (normal)" not in collect_text(window)
