import pytest

from app.storage import model_registry
from app.widgets.buttons import Button
from tests.app.support.interaction import get_topmost_widget, tap_buttons

EVERY_DAY = '["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]'


def install_rota(window, directory, on_call):
    text = 'format_version = 1\nname = "Ours"\n[scale]\nname = "race"\n'
    for name in ("North", "South", "East"):
        text += f'[[hospitals]]\nname = "{name}"\nkind = "thrombectomy_centre"\n'
    for name in on_call:
        text += f'[[rota.duties]]\nhospital = "{name}"\nweekdays = {EVERY_DAY}\n'
    (directory / "ours.toml").write_text(text, encoding="utf-8")
    model_registry.install_file(directory / "ours.toml")
    window.workspace.reload_model_and_protocol()


@pytest.mark.parametrize(
    ("on_call", "label", "expected"),
    [
        (["South"], "Thrombectomy centre", "South"),
        (["South"], "East (not on call)", "East"),
        (["South", "North"], "Thrombectomy centre", None),
    ],
)
def test_the_decision_records_the_hospital(window, show_demo, tmp_path, on_call, label, expected):
    install_rota(window, tmp_path, on_call)
    show_demo(window)
    tap_buttons(window, "Decide", label)
    decision = window.workspace.state.decision
    assert (decision.kind, decision.hospital) == ("thrombectomy_centre", expected)
    tap_buttons(window, "Decide")
    assert label in [
        b.text() for b in get_topmost_widget(window).findChildren(Button) if b.isChecked()
    ]
