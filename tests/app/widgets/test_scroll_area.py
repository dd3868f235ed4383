import gc

from PySide6.QtCore import Qt

from app.widgets.labels import Label
from app.widgets.layout import Card, ScrollArea, create_column
from tests.app.support.layout_checks import process_events


def test_scroll_areas_leave_no_enum_class_behind(qapp):
    def count_gesture_types():
        gc.collect()
        return sum(
            type(item) is type(Qt.GestureType) and item.__name__ == "GestureType"
            for item in gc.get_objects()
        )

    ScrollArea().deleteLater()
    initial_count = count_gesture_types()
    for _ in range(5):
        ScrollArea().deleteLater()
    process_events()
    assert count_gesture_types() == initial_count


def test_settled_layout_equals_the_one_after_the_event_loop(screen):
    label, next_label = Label("Stroke"), Label("Below")
    area = ScrollArea(Card(label), next_label)
    screen.setLayout(create_column(area))
    process_events()
    initial_top = next_label.y()
    label.setText("Stroke " * 200)
    area.settle_layout()
    settled_geometry = next_label.geometry()
    process_events()
    assert settled_geometry == next_label.geometry()
    assert settled_geometry.top() > initial_top
