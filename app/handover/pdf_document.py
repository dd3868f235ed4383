"""Writes paginated sections as an A4 PDF file."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF
from PySide6.QtGui import QPageSize, QPainter, QPdfWriter

from app.handover.pdf_layout import DPI, Section, paginate
from app.i18n import tr


def render_pdf(
    title: str,
    build_sections: Callable[[QPainter], Iterable[Section]],
    paint_page_frame: Callable[[QPainter, str], None],
) -> bytes:
    """Return a PDF file named `title` with the result of `build_sections`.

    `paint_page_frame` receives each page's "Page 1 of 2". A `QGuiApplication` must exist.
    """
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    writer.setResolution(DPI)
    writer.setCreator("Ictus")
    writer.setTitle(title)
    with QPainter(writer) as painter:
        pages = paginate(build_sections(painter))
        for number, page in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            page_label = tr("Page {number} of {count}", number=number, count=len(pages))
            paint_page_frame(painter, page_label)
            for block, rect in page:
                block.paint(rect)
    return bytes(buffer.data().data())
