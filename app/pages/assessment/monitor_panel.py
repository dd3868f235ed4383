"""The monitor section of the Vitals tab: the offer, import, watching, striking and detaching."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from app.formatting import format_error, format_monitor_time
from app.i18n import localise, tr, translate
from app.pages.assessment.readings_dialog import ReadingsDialog, format_latest_readings
from app.session.monitor_import import matching
from app.session.monitor_import.offers import RecordingOffer, is_same_export
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices, show_confirmation
from app.widgets.file_picker import FilePickerDialog, pick_directory
from app.widgets.icons import Icon
from app.widgets.labels import Label
from app.widgets.layout import Card, MessageCard, create_column, create_row
from app.widgets.notices import SectionHeader
from app.widgets.pin_dialog import require_pin
from ingest.core.times import to_wall_clock
from ingest.recording import Recording, to_timedelta


class MonitorPanel(QWidget):
    """Shows the attached recording and its actions. `offer` is the card of the pending offer."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._controller = workspace.start_monitor_import()
        self.offer = _OfferCard(workspace)
        self._status_label = Label("", "compact")
        self._directory_label = Label("", "small")
        self._error_notice = MessageCard()
        self._strike_button = Button(
            tr("Strike out a reading"), self._open_readings_dialog, icon="strikethrough"
        )
        self._detach_button = Button(tr("Remove recording"), self._confirm_detach, icon="unlink")
        self._detach_ecgs_button = Button(
            tr("Remove 12-leads"), self._confirm_detach_twelve_leads, icon="unlink"
        )
        self._ecg_label = Label("", "compact")
        sources = create_row(
            Button(tr("Import an export"), self._choose_export, icon="file-down"),
            Button(tr("Watch folder"), self._choose_watch_directory, icon="folder-search"),
        )
        details = (
            self._status_label,
            self._ecg_label,
            self._error_notice,
            create_row(self._strike_button, self._detach_button),
            self._detach_ecgs_button,
            sources,
            self._directory_label,
        )
        card = Card(SectionHeader(tr("Monitor"), "heart-pulse"), *details, outlined=True)
        self.setLayout(create_column(self.offer, card))
        self._controller.changed.connect(self._refresh)
        workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        state, directory = self._workspace.state, self._workspace.settings.watch_directory
        self.offer.show_offer(self._controller.offer)
        self._status_label.setText(self._format_status())
        self._error_notice.set_text_or_hide(self._format_error())
        self._directory_label.set_text_or_hide(
            tr("Watching {folder}", folder=directory) if directory else ""
        )
        self._strike_button.setVisible(bool(state.recording.readings))
        self._detach_button.setVisible(state.attachment is not None)
        ecg_count = len(state.twelve_leads)
        self._detach_ecgs_button.setVisible(ecg_count > 0)
        self._ecg_label.set_text_or_hide(
            tr("12-leads from other devices: {count}", count=ecg_count) if ecg_count else ""
        )

    def _format_status(self) -> str:
        attached = self._workspace.state.attachment
        if self._controller.is_importing:
            return tr("Reading the export…")
        if attached is None:
            return tr("No recording is attached.")
        last_time = format_monitor_time(
            matching.get_last_tablet_time(attached), self._workspace.clock(), with_age=True
        )
        lines = [_format_device(attached.original), tr("Last reading: {time}", time=last_time)]
        if self._controller.is_reading_waveforms:
            lines.append(tr("Reading the ECG…"))
        return "\n".join(lines)

    def _format_error(self) -> str:
        if self._controller.is_directory_missing:
            return tr("The watch folder is missing. Ictus keeps looking; vitals can be typed.")
        return format_error(self._controller.error) if self._controller.error else ""

    def _get_start_directory(self) -> Path | None:
        directory = self._workspace.settings.watch_directory
        return Path(directory) if directory and not self._controller.is_directory_missing else None

    def _choose_export(self) -> None:
        title, action = tr("Choose any file of the export"), tr("Import this folder")
        start = self._get_start_directory()
        FilePickerDialog(
            self,
            title,
            self._controller.import_path,
            directory_button_text=action,
            initial_directory=start,
        ).open()

    def _choose_watch_directory(self) -> None:
        require_pin(self, self._open_watch_directory_choices)

    def _open_watch_directory_choices(self) -> None:
        def set_directory(directory: Path | None) -> None:
            self._workspace.update_settings(watch_directory=directory and str(directory))

        title = tr("Where do the monitor's exports arrive?")
        open_picker = partial(
            pick_directory, self, title, set_directory, self._get_start_directory()
        )
        if self._workspace.settings.watch_directory:
            options = [
                (open_picker, tr("Choose another folder")),
                (partial(set_directory, None), tr("Stop watching")),
            ]
            show_choices(self, tr("Watch folder"), options, lambda action: action())
        else:
            open_picker()

    def _open_readings_dialog(self) -> None:
        ReadingsDialog(self, self._workspace).open()

    def _confirm_detach_twelve_leads(self) -> None:
        text = tr("The 12-leads from other devices will leave this case.")
        detach = self._controller.detach_twelve_leads
        show_confirmation(self, tr("Remove 12-leads"), text, tr("Remove"), detach, "danger")

    def _confirm_detach(self) -> None:
        text = tr("Its readings will leave this case. Typed vitals stay.")
        show_confirmation(
            self,
            tr("Remove recording"),
            text,
            tr("Remove"),
            self._controller.detach_recording,
            "danger",
        )


class _OfferCard(Card):
    """Shows the offer's device, times and values. With a warning, declining is the default."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._controller = workspace.start_monitor_import()
        self._shown_offer: RecordingOffer | None = None
        self.details = Label()
        self.warnings = Label("", "strong", "warning")
        self._attach_button = Button("", self._accept_offer)
        self._attach_part_button = Button("", partial(self._accept_offer, from_patient_start=True))
        self._decline_button = Button("", self._controller.decline_offer)
        self._wrong_clock_button = Button(
            tr("The monitor's clock is wrong"), self._confirm_wrong_clock, "quiet"
        )
        self._heading = Label("", "heading")
        super().__init__(
            create_row(Icon("heart-pulse", "accent", size=24), self._heading),
            self.details,
            self.warnings,
            self._attach_part_button,
            create_row(self._attach_button, self._decline_button),
            self._wrong_clock_button,
            outlined=True,
        )
        self.hide()

    def show_offer(self, offer: RecordingOffer | None) -> None:
        """Show `offer`, or hide the card if it is None."""
        previous, self._shown_offer = self._shown_offer, offer
        self.setVisible(offer is not None)
        if offer is None:
            return
        if previous and not (
            is_same_export(previous, offer) and previous.warnings == offer.warnings
        ):
            # A tap that is already under way was aimed at the previous offer.
            for button in (
                self._attach_button,
                self._attach_part_button,
                self._decline_button,
                self._wrong_clock_button,
            ):
                button.mark_action_changed()
        if offer.is_revision:
            self._heading.setText(tr("Use the changed file?"))
            self._attach_button.setText(tr("Replace the readings"))
            self._decline_button.setText(tr("Keep the readings"))
        else:
            self._heading.setText(
                tr("Is this your patient's 12-lead?")
                if offer.imported.is_resting_ecg
                else tr("Is this your patient's monitor?")
            )
            self._attach_button.setText(
                tr("Attach anyway") if offer.warnings else tr("Yes, attach")
            )
            self._decline_button.setText(tr("Not this patient"))
        self.details.setText(
            "\n".join(filter(None, _format_offer_lines(offer, self._workspace.clock())))
        )
        self.warnings.set_text_or_hide("\n".join(map(localise, offer.warnings)))
        self.set_tone("warning" if offer.warnings else "accent")
        self._attach_button.set_variant("plain" if offer.warnings else "primary")
        is_declining_safer = bool(offer.warnings) and not offer.is_revision
        self._decline_button.set_variant("primary" if is_declining_safer else "plain")
        self._wrong_clock_button.setVisible(offer.is_stale)
        self._attach_part_button.setVisible(offer.patient_start is not None)
        if offer.patient_start is not None:
            since = format_monitor_time(
                offer.patient_start + to_timedelta(offer.shift), self._workspace.clock()
            )
            self._attach_part_button.setText(
                tr("Attach only the readings from {time} on", time=since)
            )

    def _accept_offer(self, *, from_patient_start: bool = False) -> None:
        if self._shown_offer:
            self._controller.accept_offer(self._shown_offer, from_patient_start=from_patient_start)

    def _confirm_wrong_clock(self) -> None:
        if offer := self._shown_offer:
            attach = partial(self._controller.accept_offer, offer, as_just_measured=True)
            text = tr("Only if the last reading was taken just now, on this patient.")
            title = tr("The monitor's clock is wrong")
            show_confirmation(self, title, text, tr("Attach as just measured"), attach)


def _format_offer_lines(offer: RecordingOffer, now: datetime) -> Iterator[str]:
    recording, shift = offer.recording, to_timedelta(offer.shift)
    yield _format_device(recording)
    if recording.started_at is not None and not offer.imported.is_resting_ecg:
        yield tr(
            "Recording since {time}", time=format_monitor_time(recording.started_at + shift, now)
        )
    last_time = format_monitor_time(matching.get_last_time(recording) + shift, now, with_age=True)
    if offer.imported.is_resting_ecg:
        yield tr("Taken: {time}", time=last_time)
    else:
        yield tr("Last reading: {time}", time=last_time)
    yield format_latest_readings(recording)
    if offer.is_stale:
        modified_at = to_wall_clock(offer.imported.modified_at.astimezone())
        yield tr("File written: {time}", time=format_monitor_time(modified_at, now, with_age=True))


def _format_device(recording: Recording) -> str:
    parts = (translate(recording.device) or tr("Monitor"), recording.serial, recording.patient_id)
    return "  ·  ".join(filter(None, parts))
