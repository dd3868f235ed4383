"""A keyboard that lists a region's matching streets and places during typing."""

from collections.abc import Callable
from functools import partial
from typing import Final

from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices, show_message
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import create_grid
from models.region.places import Place
from models.region.region import Region

_SUGGESTION_COUNT: Final = 4
_SUGGESTION_HEIGHT_PX: Final = 58
_MAX_LINE_LENGTH: Final = 34
_MAX_QUERY_LENGTH: Final = 100
_KIND_ICONS: Final = {"settlement": "house", "street": "signpost", "landmark": "landmark"}


def format_place(place: Place) -> str:
    """Return the name of `place`, with its locality if that differs."""
    return ", ".join(dict.fromkeys(filter(None, (place.name, place.locality))))


class PlaceSearchDialog(KeyboardDialog):
    """Passes the tapped place of `region` to `on_choice`. OK lists further matches.

    Matches close to `near`, a latitude and longitude, come first.
    """

    def __init__(
        self,
        owner: QWidget,
        region: Region,
        on_choice: Callable[[Place], object],
        near: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(owner, tr("Find address"), self._update_suggestions)
        self._region, self._on_choice, self._near = region, on_choice, near
        self._places: list[Place] = []
        self._hint_label = Label("", "small")
        self._suggestion_buttons: list[Button] = []
        for index in range(_SUGGESTION_COUNT):
            button = Button("", partial(self._choose_suggestion, index), "row")
            button.setFixedHeight(_SUGGESTION_HEIGHT_PX)
            policy = button.sizePolicy()
            policy.setRetainSizeWhenHidden(True)  # The keys below must not move.
            button.setSizePolicy(policy)
            self._suggestion_buttons.append(button)
        self.body.insertWidget(1, self._hint_label)
        self.body.insertLayout(2, create_grid(self._suggestion_buttons, 2, spacing=6))
        self.line_edit.setMaxLength(_MAX_QUERY_LENGTH)
        self.line_edit.textChanged.connect(self._update_suggestions)
        self._update_suggestions("")

    def _update_suggestions(self, query: str) -> None:
        previous = self._places
        self._places = self._region.search_places(query, near=self._near) if query.strip() else []
        for index, button in enumerate(self._suggestion_buttons):
            button.setVisible(index < len(self._places))
            if index < len(self._places) and self._places[index] not in previous[index : index + 1]:
                place = self._places[index]
                lines = dict.fromkeys(filter(None, (place.name, place.locality)))
                button.setText("\n".join(map(_truncate_line, lines)))
                button.set_icon(_KIND_ICONS[place.kind])
                button.mark_action_changed()
        if len(self._places) > _SUGGESTION_COUNT:
            hint = tr("Tap a match, or OK for more.")
        elif self._places:
            hint = tr("Tap a match.")
        elif query.strip():
            hint = tr("No match in this region. Leave out the house number.")
        else:
            hint = tr("Type a street, a town or a landmark.")
        self._hint_label.setText(hint)

    def _choose_suggestion(self, index: int) -> None:
        self.finish(self._on_choice, self._places[index])

    def _submit_text(self) -> None:
        if self._places:
            options = [(place, format_place(place)) for place in self._places]
            show_choices(self, self.title.text(), options, partial(self.finish, self._on_choice))
        else:
            show_message(self, self.title.text(), self._hint_label.text())


def _truncate_line(text: str) -> str:
    return text if len(text) <= _MAX_LINE_LENGTH else f"{text[: _MAX_LINE_LENGTH - 1]}…"
