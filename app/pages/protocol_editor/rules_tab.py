"""The tab for the protocol's name, scale, stroke code, windows, limits and calibration."""

from typing import Final

from app.i18n import localise, tr
from app.pages.progress_dialog import ProgressDialog, ProgressSteps
from app.pages.protocol_editor.draft import ProtocolDraft
from app.pages.protocol_editor.edits import set_value
from app.pages.protocol_editor.setting_tiles import Setting, SettingTile
from app.pages.protocol_labels import DOOR_TIME_LABELS, EXAMINATION_RULE_LABELS
from app.session.drive_trips import extract_trip
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, create_grid, create_row
from app.widgets.notices import CaveatRow, SectionHeader
from ingest.core.message import Message
from models.scales.definitions import SCALES
from models.triage.drive_calibration import describe_calibration, fit_calibration

_SCALE_OPTIONS: Final = {name: scale.label for name, scale in SCALES.items() if name != "gcs"}
_NO_LIMIT: Final = Message("No limit")
_SECTIONS: Final = {
    Message("Protocol"): (
        Setting(("name",), Message("Name")),
        Setting(("version",), Message("Version")),
        Setting(("coordinating_centre_phone",), Message("Coordinating centre's phone")),
    ),
    Message("Scale"): (
        Setting(("scale", "name"), Message("Scale"), options=_SCALE_OPTIONS),
        Setting(("scale", "cut_off"), Message("Positive from")),
        Setting(
            ("scale", "examination"),
            Message("Examination that routes"),
            options=EXAMINATION_RULE_LABELS,
        ),
        Setting(
            ("scale", "bands_start_above_180"),
            Message("Madrid-DIRECT: pressure bands start above 180"),
        ),
        Setting(
            ("scale", "cortical_items_add_up"), Message("Madrid-DIRECT: cortical items add up")
        ),
    ),
    Message("Stroke code"): (
        Setting(("stroke_code", "max_prior_mrs"), Message("Highest prior mRS in the stroke code")),
        Setting(("stroke_code", "exclude_severe_dementia"), Message("Excludes severe dementia")),
        Setting(("stroke_code", "exclude_terminal_illness"), Message("Excludes terminal illness")),
    ),
    Message("Windows and limits"): (
        Setting(("windows", "thrombolysis_hours"), Message("Thrombolysis window"), "h"),
        Setting(("windows", "thrombectomy_hours"), Message("Thrombectomy window"), "h"),
        Setting(("targets", "on_scene_minutes"), Message("Target time on scene"), "min"),
        Setting(
            ("travel", "max_total_minutes"),
            Message("Longest drive to the centre"),
            "min",
            _NO_LIMIT,
        ),
        Setting(
            ("travel", "max_extra_minutes"),
            Message("Longest extra drive to the centre"),
            "min",
            _NO_LIMIT,
        ),
    ),
    Message("Door times, unless a hospital has its own"): tuple(
        Setting(("door_times", name), label, "min") for name, label in DOOR_TIME_LABELS.items()
    ),
}


class RulesTab(ScrollArea):
    """Edits the keys of `draft` that apply to the whole service."""

    def __init__(self, draft: ProtocolDraft, workspace: Workspace) -> None:
        super().__init__()
        self._draft, self._workspace = draft, workspace
        self._tiles: list[SettingTile] = []
        for title, settings in _SECTIONS.items():
            tiles = [SettingTile(draft, setting) for setting in settings]
            self._tiles += tiles
            add_items(self.body, SectionHeader(title), create_grid(tiles, 3))
        self._calibration_label = Label("", "compact")
        calibration_row = create_row(
            self._calibration_label,
            Button(tr("Calibrate from recorded trips"), self._fit_calibration, icon="timer"),
        )
        calibration_row.setStretch(0, 1)
        note = tr("The case mix and the model's rule are kept unchanged. Edit them in the file.")
        add_items(self.body, SectionHeader(tr("Drive times")), calibration_row, CaveatRow(note))

    def refresh(self) -> None:
        """Display the draft's current values."""
        for tile in self._tiles:
            tile.refresh()
        self._calibration_label.setText(describe_calibration(self._draft.protocol.calibration))

    def _fit_calibration(self) -> None:
        title = tr("Calibrate from recorded trips")
        ProgressDialog(self, title, self._iter_calibration_steps(), self.refresh).open()

    def _iter_calibration_steps(self) -> ProgressSteps:
        """Calibrate the draft, yielding after each stored case so that the window responds."""
        store, trips = self._workspace.store, []
        case_ids = [summary.id for summary in store.iter_summaries()]
        for case_count, case in enumerate(store.iter_cases(case_ids), 1):
            if trip := extract_trip(case):
                trips.append(trip)
            yield case_count
        calibration = fit_calibration(trips)
        self._draft.apply(set_value(self._draft.protocol, ("calibration",), calibration))
        return localise(describe_calibration(self._draft.protocol.calibration))
