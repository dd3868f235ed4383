import numpy as np
import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt

from app.pages.prognosis.distribution import DistributionView
from app.pages.prognosis.muscle_grid import MuscleGrid
from app.widgets.theme import MIN_TOUCH_TARGET_PX, apply_theme
from ingest.schema.catalogue import KEY_MUSCLES
from ingest.schema.field import UNTESTABLE
from models.bundle import read_manifest


def show_widget(qtbot, widget):
    apply_theme(night=False)
    qtbot.addWidget(widget)
    widget.resize(1000, 480)
    widget.show()
    return widget


def click_button(qtbot, button):
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def get_text(label):
    return label.text().replace("\N{NO-BREAK SPACE}", " ")


@pytest.fixture
def view(qtbot):
    return show_widget(qtbot, DistributionView())


@pytest.fixture
def grid(qtbot):
    return show_widget(qtbot, MuscleGrid())


def test_each_level_shows_its_probability_and_the_condition_cycles(qtbot, view):
    view.show_outcome(read_manifest("stroke-recovery"), [0.2, 0.4, 0.3, 0.1])
    assert [[get_text(label) for label in row] for row in view.probability_labels] == [
        ["20 %", "–", "–"],
        ["40 %", "80 %", "–"],
        ["30 %", "40 %", "50 %"],
        ["10 %", "10 %", "12 %"],
    ]
    assert get_text(view.headline) == "Independence, given survival: 50 %"
    click_button(qtbot, view.condition_button)
    assert get_text(view.headline) == "Recovered, given “Independence”: 25 %"
    click_button(qtbot, view.condition_button)
    assert "given survival" in get_text(view.headline)


def test_a_rankin_model_counts_low_scores_as_independent(view):
    manifest = replace(read_manifest("head-injury"), label="mrs", classes=tuple("0123456"))
    view.show_outcome(manifest, [0.1, 0.1, 0.1, 0.1, 0.05, 0.05, 0.5])
    assert get_text(view.headline) == "Independence, given survival: 60 %"


def test_no_conditional_probability_when_survival_is_negligible(view):
    view.show_outcome(read_manifest("head-injury"), [0.998, 0.001, 0.001])
    assert "too unlikely" in get_text(view.headline)
    assert get_text(view.probability_labels[2][2]) == "–"


def test_twenty_taps_grade_every_muscle_limb_by_limb(qtbot, grid):
    form = {}
    grid.answered.connect(form.__setitem__)
    for grade in [5] * 5 + [3] * 5 + [1] * 9 + [UNTESTABLE]:
        click_button(qtbot, grid.grade_row.buttons[grade])
    assert len(form) == 20
    assert [form[name] for name in ("t1_right", "c5_left", "s1_left")] == [5, 3, UNTESTABLE]
    assert get_text(grid.upper_score) == "Upper motor score 40 of 50"
    assert get_text(grid.lower_score) == "Lower motor score 9 to 14 of 50"
    buttons = [*grid.tiles.values(), *grid.grade_row.buttons.values()]
    assert min(min(button.width(), button.height()) for button in buttons) >= MIN_TOUCH_TARGET_PX


def test_prediction_is_shown_per_muscle_and_cleared_by_a_grade_change(qtbot, grid):
    grid.set_form(dict.fromkeys(KEY_MUSCLES, 2) | {"age": 40})
    probabilities = np.tile(np.eye(6)[4], (20, 1))
    probabilities[KEY_MUSCLES.index("c7_left")] = [0, 0, 0.75, 0, 0, 0.25]
    grid.show_prediction(probabilities.ravel())
    click_button(qtbot, grid.tiles["c7_left"])
    assert "2 = 75 %" in get_text(grid.prediction_label)
    assert get_text(grid.upper_score) == "Upper motor score 20 of 50 → about 39"
    assert not grid.grab().isNull()
    with qtbot.waitSignal(grid.answered) as cleared:
        click_button(qtbot, grid.grade_row.buttons[2])
    assert cleared.args == ["c7_left", None]
    assert all(tile.distribution is None for tile in grid.tiles.values())
