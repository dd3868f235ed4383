"""Tap sequences that the random-tap, kill and shift tests share."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.pages.teaching.scenario_view import ScenarioView
from app.widgets.dialog import list_open_dialogs
from tests.app.support.interaction import get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import process_events

ADDRESS_QUERY = "estacion ejemplos"


def open_route_map(window):
    """Show the Route tab and return its map."""
    window.workspace.show_page("route")
    process_events()
    return window.assessment.form.current_tab.map_view


def tap_map(map_view, rng):
    """Tap a random pixel near the centre of `map_view`."""
    pixel = map_view.rect().center() + QPoint(rng.randint(-60, 60), rng.randint(-30, 30))
    QTest.mouseClick(map_view, Qt.MouseButton.LeftButton, pos=pixel)
    process_events()


def search_address(window):
    """Set the live case's position to the first match of `ADDRESS_QUERY`."""
    open_route_map(window)
    tap_buttons(window, "Find address")
    get_topmost_widget(window).line_edit.setText(ADDRESS_QUERY)
    tap_buttons(window, "Calle de la Estación")


def finish_scenario(window):
    """Take the open scenario from any step to its debrief."""
    page = window.pages["teaching"]
    step_labels = {
        "decide": ("Choose destination", "Thrombectomy centre"),
        "pre_alert": ("Record pre-alert",),
        "depart": ("Depart",),
        "drive": ("Drive on",),
        "update": ("Update the hospital", "Send the update"),
    }
    while isinstance(page.view, ScenarioView):
        tap_buttons(window, *step_labels[page.view.run.next_step])


def close_dialogs(window):
    for dialog in reversed(list_open_dialogs(window)):
        dialog.close_button.click()
