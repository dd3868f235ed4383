import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.forms.field_row import create_number_pad
from app.i18n import set_language
from app.widgets.dialog import list_open_dialogs
from ingest.schema.catalogue import FIELDS
from tests.app.support.interaction import collect_text, tap_buttons


def open_number_pad(screen, name):
    submitted = []
    pad = create_number_pad(screen, FIELDS[name], submitted.append)
    pad.open()
    return pad, submitted


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize("typed", ["5.5", "5,5"])
def test_a_comma_or_a_point_is_the_decimal_mark_in_either_language(screen, language, typed):
    set_language(language)
    pad, submitted = open_number_pad(screen, "glucose_mmol_l")
    QTest.keyClicks(pad, typed)
    QTest.keyClick(pad, Qt.Key.Key_Return)
    assert submitted == [5.5]


def test_a_decimal_where_none_fits_is_refused_not_read_as_ten_times_more(screen):
    pad, submitted = open_number_pad(screen, "age")
    QTest.keyClicks(pad, "5.5")
    tap_buttons(screen, "OK")
    assert submitted == []
    assert "Enter a whole number." in collect_text(pad)


@pytest.mark.parametrize("keys", ["999", "12", ""])
def test_an_impossible_value_is_refused_with_the_range(screen, keys):
    pad, submitted = open_number_pad(screen, "sbp")
    tap_buttons(screen, *keys, "OK")
    assert submitted == []
    assert "from 30 to 320" in collect_text(pad)


def test_a_complete_number_waits_for_ok(screen, qtbot):
    pad, submitted = open_number_pad(screen, "sbp")
    tap_buttons(screen, *"165")
    qtbot.wait(1000)
    assert (submitted, list_open_dialogs(screen)) == ([], [pad])
    tap_buttons(screen, "OK")
    assert (submitted, list_open_dialogs(screen)) == ([165], [])


def test_a_cancelled_number_is_dropped(screen):
    _, submitted = open_number_pad(screen, "age")
    tap_buttons(screen, *"72", "Cancel")
    assert (submitted, list_open_dialogs(screen)) == ([], [])
