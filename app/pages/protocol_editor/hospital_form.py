"""The form for one hospital: contact, location, duty hours, door times and transfer times."""

from functools import partial
from typing import Final

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.formatting import format_number
from app.i18n import tr
from app.pages.protocol_editor.coordinates import format_coordinates
from app.pages.protocol_editor.draft import ProtocolDraft
from app.pages.protocol_editor.edits import remove_item, set_transfer, set_value
from app.pages.protocol_editor.location_dialog import Location, LocationDialog, get_location
from app.pages.protocol_editor.setting_tiles import GridTile, Setting, SettingTile
from app.pages.protocol_editor.shift_dialog import ShiftDialog, format_shift
from app.pages.protocol_labels import HOSPITAL_DOOR_TIME_LABELS, HOSPITAL_KIND_LABELS
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import show_confirmation
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_column, create_grid
from app.widgets.notices import SectionHeader
from app.widgets.number_pad import NumberPadDialog
from models.triage.protocol import DutyHours, Hospital

_NEW_SHIFT: Final = DutyHours(from_hour=8, to_hour=20)
_MAX_TRANSFER_MINUTES: Final = 1440


class HospitalForm(QWidget):
    """Displays and edits hospital `index` of `draft`. Create a new form after each change."""

    def __init__(self, draft: ProtocolDraft, index: int, workspace: Workspace) -> None:
        super().__init__()
        self._draft, self._index, self._workspace = draft, index, workspace
        self._hospital = draft.protocol.hospitals[index]
        self._body = create_column()
        self.setLayout(self._body)
        self._add_details()
        self._add_duty_hours()
        self._add_door_times()
        self._add_transfers()
        remove_button = Button(tr("Remove hospital"), self._confirm_removal, "danger")
        add_items(self._body, remove_button)

    def _create_tile(self, setting: Setting) -> SettingTile:
        path = ("hospitals", self._index, *setting.path)
        tile = SettingTile(self._draft, setting._replace(path=path))
        tile.refresh()
        return tile

    def _add_details(self) -> None:
        settings = (
            Setting(("name",), tr("Name")),
            Setting(("kind",), tr("Kind of hospital"), options=HOSPITAL_KIND_LABELS),
            Setting(("phone",), tr("Phone")),
            Setting(("neurosurgery",), tr("Neurosurgery")),
        )
        location, location_tile = get_location(self._hospital), GridTile(self._prompt_for_location)
        location_tile.set_value(tr("Location"), format_coordinates(*location) if location else "")
        add_items(self._body, create_grid(map(self._create_tile, settings), 2), location_tile)

    def _add_duty_hours(self) -> None:
        shifts = self._hospital.duty_hours
        off_duty_notes = {
            "thrombectomy_centre": tr("Outside these hours it counts as a stroke unit."),
            "stroke_unit": tr("Outside these hours it counts as a general hospital."),
            "general": tr("Outside these hours it is closed."),
        }
        note = off_duty_notes[self._hospital.kind] if shifts else tr("Always on duty.")
        buttons = [
            Button(format_shift(shift), partial(self._edit_shift, index), "row", icon="clock")
            for index, shift in enumerate(shifts)
        ]
        buttons.append(Button(tr("Add duty hours"), self._add_shift, icon="plus"))
        add_items(self._body, SectionHeader(tr("Duty hours")), Label(note, "small"), *buttons)

    def _add_door_times(self) -> None:
        tiles = (
            self._create_tile(Setting((key,), label, "min", tr("The protocol's")))
            for key, label in HOSPITAL_DOOR_TIME_LABELS.items()
        )
        add_items(self._body, SectionHeader(tr("Door times")), create_grid(tiles, 2))

    def _add_transfers(self) -> None:
        protocol, name = self._draft.protocol, self._hospital.name
        minutes = {t.to_hospital: t.minutes for t in protocol.transfers if t.from_hospital == name}
        tiles = []
        for other in protocol.hospitals:
            is_fixed = other.name in minutes
            if other.name != name and (is_fixed or other.kind == "thrombectomy_centre"):
                tile = GridTile(partial(self._prompt_for_transfer, other, clearable=is_fixed))
                text = f"{format_number(minutes[other.name])} min" if is_fixed else ""
                tile.set_value(tr("To {name}", name=other.name), text, tr("Not fixed"))
                tiles.append(tile)
        if tiles:
            add_items(self._body, SectionHeader(tr("Fixed transfer times")), create_grid(tiles, 2))

    def _update_hospital(self, **changes: object) -> None:
        hospital = replace(self._hospital, **changes)
        self._draft.apply(set_value(self._draft.protocol, ("hospitals", self._index), hospital))

    def _prompt_for_location(self) -> None:
        hospitals, region = self._draft.protocol.hospitals, self._workspace.routing.installed_region
        LocationDialog(self, self._hospital, hospitals, region, self._set_location).open()

    def _set_location(self, location: Location | None) -> None:
        latitude, longitude = location or (None, None)
        self._update_hospital(latitude=latitude, longitude=longitude)

    def _add_shift(self) -> None:
        ShiftDialog(
            self, _NEW_SHIFT, partial(self._replace_shift, len(self._hospital.duty_hours))
        ).open()

    def _edit_shift(self, index: int) -> None:
        store_shifts = partial(self._replace_shift, index)
        ShiftDialog(self, self._hospital.duty_hours[index], store_shifts, store_shifts).open()

    def _replace_shift(self, index: int, *replacements: DutyHours) -> None:
        shifts = self._hospital.duty_hours
        self._update_hospital(duty_hours=(*shifts[:index], *replacements, *shifts[index + 1 :]))

    def _prompt_for_transfer(self, other: Hospital, *, clearable: bool) -> None:
        def store_minutes(minutes: float | None) -> None:
            protocol = self._draft.protocol
            self._draft.apply(set_transfer(protocol, self._hospital.name, other.name, minutes))

        NumberPadDialog(
            self,
            tr("To {name}", name=other.name),
            store_minutes,
            maximum=_MAX_TRANSFER_MINUTES,
            unit="min",
            clearable=clearable,
        ).open()

    def _confirm_removal(self) -> None:
        protocol = remove_item(self._draft.protocol, ("hospitals",), self._index)
        show_confirmation(
            self,
            self._hospital.name,
            tr("Its days in the rota and its transfer times are removed too."),
            tr("Remove hospital"),
            partial(self._draft.apply, protocol),
            "danger",
        )
