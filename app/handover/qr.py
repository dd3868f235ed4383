"""Renders the radio text as a QR code, which a phone can scan without a network."""

import numpy as np
import segno
from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.handover.live_case import build_live_handover
from app.handover.text import build_radio_text
from app.i18n import tr
from app.session.workspace import Workspace
from app.widgets.dialog import Dialog

_QUIET_ZONE_MODULES = 4


def render_qr_image(text: str) -> QImage:
    """Return the QR code of `text`: one pixel per module, black on white, with its quiet zone."""
    code = segno.make_qr(text, encoding="utf-8", eci=not text.isascii())
    modules = np.pad(np.array(code.matrix, np.uint8), _QUIET_ZONE_MODULES)
    pixels, size = (255 - 255 * modules).tobytes(), len(modules)
    return QImage(pixels, size, size, size, QImage.Format.Format_Grayscale8).copy()


class QrView(QWidget):
    """Shows the QR code of `text` at the largest integer scale that fits."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._text, self._image = text, render_qr_image(text)
        self.setAccessibleName(tr("QR code"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def set_text(self, text: str) -> None:
        """Encode `text` and repaint, unless the code already holds it."""
        if text != self._text:
            self._text, self._image = text, render_qr_image(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        module_count = self._image.width()
        size = module_count * max(1, min(self.width(), self.height()) // module_count)
        target = QRect(self.rect().topLeft(), QSize(size, size))
        target.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.drawImage(target, self._image)


class QrDialog(Dialog):
    """Shows the live case's radio text as a QR code, and updates it at every change."""

    def __init__(self, owner: QWidget, workspace: Workspace) -> None:
        view = QrView(_get_radio_text(workspace))
        title = tr("Scan with any phone: no network needed")
        super().__init__(owner, title, view, width=760, full_height=True)
        self._workspace, self._view = workspace, view
        workspace.changed.connect(self._update_code)

    def _update_code(self) -> None:
        if not self.isHidden():
            self._view.set_text(_get_radio_text(self._workspace))


def _get_radio_text(workspace: Workspace) -> str:
    return build_radio_text(build_live_handover(workspace))
