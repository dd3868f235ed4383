"""The registry of secondary pages. Each is imported and built when first opened."""

from importlib import import_module
from pathlib import Path
from typing import Final, NamedTuple

from PySide6.QtWidgets import QWidget

from app.session.workspace import Workspace
from ingest.core.message import Message


class PageDefinition(NamedTuple):
    """Locates a page's widget class in the `page` module of `package`.

    The class takes the workspace as its argument, and may define `open(subject)`.
    """

    title: Message
    icon: str  # A Lucide name.
    package: str
    class_name: str
    suffixes: tuple[str, ...] = ()  # File suffixes that the page opens.

    def create_widget(self, workspace: Workspace) -> QWidget:
        """Import the page's module and return a new page for `workspace`."""
        page: QWidget = getattr(import_module(f"{self.package}.page"), self.class_name)(workspace)
        return page


PAGES: Final = {
    "cases": PageDefinition(
        Message("Cases"), "folder-open", "app.pages.cases", "CasesPage", (".ictuscase",)
    ),
    "ecg": PageDefinition(Message("ECG"), "heart-pulse", "app.pages.ecg", "EcgPage"),
    "prognosis": PageDefinition(
        Message("Prognosis"), "chart-column", "app.pages.prognosis", "PrognosisPage"
    ),
    "replay": PageDefinition(Message("Replay"), "circle-play", "app.pages.replay", "ReplayPage"),
    "teaching": PageDefinition(
        Message("Teaching"),
        "graduation-cap",
        "app.pages.teaching",
        "TeachingPage",
        (".ictuslesson",),
    ),
    "audit": PageDefinition(Message("Audit"), "clipboard-check", "app.pages.audit", "AuditPage"),
    "updates": PageDefinition(
        Message("Model and protocol"),
        "settings",
        "app.pages.updates",
        "UpdatesPage",
        (".ictus", ".toml", ".ictusregion"),
    ),
    "protocol_editor": PageDefinition(
        Message("Edit protocol"), "pencil", "app.pages.protocol_editor", "ProtocolEditorPage"
    ),
    "service": PageDefinition(
        Message("Service"), "shield-check", "app.pages.service", "ServicePage", (".ictuskey",)
    ),
}


def find_page_for_file(path: Path) -> str | None:
    """Return the name of the page that opens `path`, or None if its suffix is not registered."""
    suffix = path.suffix.lower()
    return next((name for name, page in PAGES.items() if suffix in page.suffixes), None)
