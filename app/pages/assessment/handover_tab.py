"""The Handover tab: the text to speak, its updates, and export as a QR code, a PDF or FHIR."""

from collections.abc import Callable
from pathlib import Path
from typing import Final

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from app.handover.live_case import build_live_handover
from app.handover.text import Handover, HandoverLine, HandoverTopic, build_handover_lines
from app.i18n import tr
from app.pages.assessment.missing_fields import MissingFieldsBar
from app.pages.assessment.update_card import UpdateCard
from app.pages.file_export import get_export_directory
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.file_picker import pick_save_path
from app.widgets.fonts import HEADING_FONT_PX, create_font
from app.widgets.icons import Icon
from app.widgets.labels import Label
from app.widgets.layout import Card, MessageCard, ScrollArea, create_column, create_row
from app.widgets.theme import MARGIN_PX, SPACING_PX, Tone
from ingest.core.atomic_write import write_atomically

_TOPIC_ICONS: Final[dict[HandoverTopic, str]] = {
    "opening": "radio",
    "alerts": "octagon-alert",
    "patient": "user",
    "examination": "stethoscope",
    "vitals": "heart-pulse",
    "history": "clipboard-list",
    "model": "info",
    "destination": "ambulance",
}
_BOLD_TOPICS: Final = ("opening", "alerts", "destination")
_TOPIC_TONES: Final[dict[HandoverTopic, Tone]] = {"alerts": "danger", "destination": "accent"}


class _SpokenLine(QWidget):
    """The sentences of one topic, large enough to read aloud, beside the topic's icon."""

    def __init__(self) -> None:
        super().__init__()
        self._topic: HandoverTopic | None = None
        self._icon, self._label = Icon("", size=22), Label()
        row = create_row(self._icon, self._label, spacing=MARGIN_PX)
        row.setAlignment(self._icon, Qt.AlignmentFlag.AlignTop)
        self.setLayout(row)

    def show_line(self, line: HandoverLine) -> None:
        """Display `line` in the style of its topic."""
        if line.topic != self._topic:
            self._topic, tone = line.topic, _TOPIC_TONES.get(line.topic, "plain")
            self._icon.set_icon(_TOPIC_ICONS[line.topic], "accent" if tone == "plain" else tone)
            self._label.set_tone(tone)
            self._label.setFont(create_font(HEADING_FONT_PX, bold=line.topic in _BOLD_TOPICS))
        self._label.setText(line.text)


class HandoverTab(QWidget):
    """Shows the handover of the live case in `workspace`. The destination never scrolls away."""

    field_requested = Signal(str)  # The name of a missing field whose button was tapped.

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._saved_revision: object = None
        self._update_card = UpdateCard(workspace)
        self._lines: list[_SpokenLine] = []
        self._line_column = create_column(spacing=SPACING_PX)
        self._destination = _SpokenLine()
        self._missing_fields = MissingFieldsBar(self.field_requested.emit)
        self._save_notice = MessageCard()
        self._text_area = ScrollArea(self._update_card, self._line_column, spacing=MARGIN_PX)
        column = create_column(
            self._text_area,
            Card(self._destination, tone="accent", margin=10),
            self._save_notice,
            self._missing_fields,
            create_row(
                Button(tr("QR code"), self._show_qr, icon="qr-code"),
                Button(tr("Save PDF"), self._save_pdf, icon="file-text"),
                Button(tr("Save FHIR"), self._save_fhir, icon="file-code"),
            ),
        )
        column.setStretchFactor(self._text_area, 1)
        self.setLayout(column)
        # The text's height is known only after the pending layout requests.
        self._fit_timer = QTimer(self, singleShot=True, interval=0)
        self._fit_timer.timeout.connect(self._fit_missing_fields)
        workspace.changed.connect(self._refresh)
        workspace.case_switched.connect(self._save_notice.hide)

    def showEvent(self, event: QShowEvent) -> None:
        self._save_notice.hide()
        self._refresh()
        self._text_area.scroll_to_top()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_timer.start()

    def _fit_missing_fields(self) -> None:
        viewport = self._text_area.viewport()
        text_height = self._text_area.body.heightForWidth(viewport.width())
        self._missing_fields.grow_into(viewport.height() - text_height)

    def _get_revision(self) -> object:
        """Return a value that changes with each entry, monitor reading or change of advice."""
        workspace = self._workspace
        return workspace.case.last_used_at, workspace.state.attachment, workspace.triage.destination

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        if self._get_revision() != self._saved_revision:
            self._save_notice.hide()  # The saved file is out of date.
        handover = build_live_handover(self._workspace)
        *lines, destination = build_handover_lines(handover)
        self._destination.show_line(destination)
        while len(self._lines) < len(lines):
            self._lines.append(_SpokenLine())
            self._line_column.addWidget(self._lines[-1])
        for index, widget in enumerate(self._lines):
            if index < len(lines):
                widget.show_line(lines[index])
            widget.setVisible(index < len(lines))
        self._missing_fields.show_observation(handover.triage.observation)
        self._update_card.show_handover(handover)
        self._fit_timer.start()

    def _show_qr(self) -> None:
        from app.handover.qr import QrDialog

        QrDialog(self, self._workspace).open()

    def _save_pdf(self) -> None:
        from app.handover.pdf import render_handover_pdf

        self._export_handover(tr("Save PDF"), ".pdf", render_handover_pdf)

    def _save_fhir(self) -> None:
        from app.handover.fhir import build_fhir_bundle

        self._export_handover(tr("Save FHIR"), ".fhir.json", build_fhir_bundle)

    def _export_handover(
        self, title: str, suffix: str, render: Callable[[Handover], bytes]
    ) -> None:
        def write_file(path: Path) -> None:
            self._saved_revision = self._get_revision()
            if _try_write_file(path, render(build_live_handover(workspace))):
                workspace.update_settings(export_directory=str(path.parent))
                saved = tr("Saved as {path}. It holds patient data, not encrypted.", path=str(path))
                self._save_notice.set_text_or_hide(saved, "good")
            else:
                cause = tr("Not saved: {path} is full, read-only or gone.", path=str(path.parent))
                self._save_notice.set_text_or_hide(cause, "danger")

        workspace = self._workspace
        name = f"ictus-{workspace.case.started_at:%Y%m%d-%H%M}-{workspace.case.id[:4]}{suffix}"
        pick_save_path(self, title, name, write_file, get_export_directory(workspace))


def _try_write_file(path: Path, content: bytes) -> bool:
    """Write `content` to `path` atomically, and return whether that succeeded."""
    try:
        path.parent.stat()  # A missing directory may be an unplugged drive: do not create it.
        write_atomically(path, content)
    except OSError:
        return False
    return True
