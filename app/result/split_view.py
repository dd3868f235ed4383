"""A form and its result panel: side by side in landscape, stacked in portrait."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.widgets.labels import Label
from app.widgets.theme import LARGE_SPACING_PX

if TYPE_CHECKING:
    from app.result.panel import ResultPanel

_RESULT_WIDTH_FRACTION = 0.328
_MIN_RESULT_WIDTH_PX = 336
_MIN_RESULT_HEIGHT_PX = 272
_FORM_HEIGHT_PX = 652


class SplitView(QWidget):
    """Positions `main_widget` and `result_panel` without a layout, so content cannot resize them.

    If `result_panel` is None, a loading message reserves its area until `set_result_panel`.
    """

    def __init__(self, main_widget: QWidget, result_panel: ResultPanel | None) -> None:
        super().__init__()
        self._main_widget, self._result_panel = main_widget, result_panel
        self._side_widget: QWidget = result_panel or _create_loading_label()
        main_widget.setParent(self)
        self._side_widget.setParent(self)

    def replace_main_widget(self, main_widget: QWidget) -> None:
        """Delete the current main widget and show `main_widget` instead."""
        previous, self._main_widget = self._main_widget, main_widget
        self._replace_child(previous, main_widget)

    def set_result_panel(self, result_panel: ResultPanel) -> None:
        """Show `result_panel` instead of the loading message."""
        previous = self._side_widget
        self._side_widget = self._result_panel = result_panel
        self._replace_child(previous, result_panel)

    def _replace_child(self, previous: QWidget, replacement: QWidget) -> None:
        previous.hide()
        previous.deleteLater()
        replacement.setParent(self)
        self._update_geometry()
        replacement.show()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._update_geometry()
        return super().event(event)

    def _update_geometry(self) -> None:
        """In portrait the panel is below the form, so that its growth moves none of the answers."""
        is_portrait = self.window().height() > self.window().width()
        width, height, panel = self.width(), self.height(), self._result_panel
        if panel:
            panel.set_wide(is_portrait)
        if is_portrait:
            content_height = panel.compute_wide_height(width) if panel else 0
            required_height = max(content_height, _MIN_RESULT_HEIGHT_PX)
            top = max(min(_FORM_HEIGHT_PX, height - required_height), height // 2)
            self._main_widget.setGeometry(0, 0, width, top)
            self._side_widget.setGeometry(0, top, width, height - top)
        else:
            left = width - max(_MIN_RESULT_WIDTH_PX, round(width * _RESULT_WIDTH_FRACTION))
            self._main_widget.setGeometry(0, 0, left, height)
            self._side_widget.setGeometry(left, 0, width - left, height)


def _create_loading_label() -> Label:
    label = Label(tr("No result yet: Ictus is starting. You can begin the examination."), "muted")
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    label.setMargin(LARGE_SPACING_PX)
    return label
