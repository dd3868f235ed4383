"""Imports a trainer's picture without its metadata, and displays a lesson's picture."""

from pathlib import Path
from typing import Final

from PySide6.QtCore import QBuffer, QByteArray, QIODevice, QRect, QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QImageWriter, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.pages.teaching.lesson import MAX_PICTURE_BYTES
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.layout import create_column
from ingest.core.archive import MEGABYTE, make_unreadable_error
from ingest.core.errors import InputError
from ingest.core.message import Message

PICTURE_SUFFIXES: Final = (".jpg", ".jpeg", ".png", ".bmp")
MAX_SOURCE_MEGABYTES: Final = 25
MAX_SOURCE_MEGAPIXELS: Final = 50
MAX_SIDE_PX: Final = 1024

_JPEG_QUALITIES = (85, 65, 45, 25, 10)
_THUMBNAIL_HEIGHT_PX = 130


def import_picture(path: Path) -> bytes:
    """Return the picture in `path` as an upright JPEG of at most `MAX_SIDE_PX`, with no metadata.

    Raises `InputError` if the file is unreadable, too large or not a picture.
    """
    try:
        byte_count = path.stat().st_size
    except OSError as error:
        raise make_unreadable_error(path, error) from error
    reader = QImageReader(str(path))
    reader.setDecideFormatFromContent(True)
    reader.setAutoTransform(True)
    size = reader.size()
    if (
        byte_count > MAX_SOURCE_MEGABYTES * MEGABYTE
        or size.width() * size.height() > MAX_SOURCE_MEGAPIXELS * 1e6
    ):
        cause = Message(
            "is too large: the limits are {megabytes} MB and {megapixels} megapixels",
            megabytes=MAX_SOURCE_MEGABYTES,
            megapixels=MAX_SOURCE_MEGAPIXELS,
        )
        raise InputError(cause, path)
    if (source := reader.read()).isNull():
        raise InputError(Message("is not a JPEG, PNG or BMP picture, or is damaged"), path)
    if max(source.width(), source.height()) > MAX_SIDE_PX:
        source = source.scaled(
            MAX_SIDE_PX,
            MAX_SIDE_PX,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
    # A `QImage` keeps its source's comments and colour profile, so only the pixels are copied.
    pixels = QImage(source.size(), QImage.Format.Format_RGB32)
    pixels.fill(Qt.GlobalColor.white)
    with QPainter(pixels) as painter:
        painter.drawImage(pixels.rect(), source)
    encodings = (_encode_jpeg(pixels, quality) for quality in _JPEG_QUALITIES)
    return next(content for content in encodings if len(content) <= MAX_PICTURE_BYTES)


def _encode_jpeg(image: QImage, quality: int) -> bytes:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QImageWriter(buffer, QByteArray(b"jpeg"))
    writer.setQuality(quality)
    writer.write(image)
    return bytes(buffer.data().data())


def decode_picture(content: bytes) -> QImage:
    """Return the JPEG `content`, or a null image if it is damaged or exceeds `MAX_SIDE_PX`."""
    buffer = QBuffer()
    buffer.setData(content)
    reader = QImageReader(buffer, QByteArray(b"jpeg"))
    reader.setAutoDetectImageFormat(False)
    size = reader.size()
    return reader.read() if 0 < max(size.width(), size.height()) <= MAX_SIDE_PX else QImage()


class _PictureView(QWidget):
    """Paints `image` centred and scaled to fit."""

    def __init__(self, image: QImage) -> None:
        super().__init__()
        self._image = image
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def paintEvent(self, event: QPaintEvent) -> None:
        size: QSize = self._image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        target = QRect(0, 0, size.width(), size.height())
        target.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, self._image)


class PictureButton(Button):
    """A thumbnail of the JPEG `content`, which a tap enlarges."""

    def __init__(self, content: bytes) -> None:
        self._image = decode_picture(content)
        if self._image.isNull():
            super().__init__(tr("The picture is damaged"), icon="image-off")
            self.setEnabled(False)
            return
        super().__init__("", self._open_dialog)
        self.setAccessibleName(tr("Enlarge the picture"))
        self.setFixedHeight(_THUMBNAIL_HEIGHT_PX)
        self.setLayout(create_column(_PictureView(self._image), margin=4))

    def _open_dialog(self) -> None:
        dialog = Dialog(self, tr("Picture"), width=MAX_SIDE_PX, full_height=True)
        dialog.body.addWidget(_PictureView(self._image), 1)
        dialog.open()
