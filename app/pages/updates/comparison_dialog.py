"""The dialog that compares a model or protocol with the one in use, before replacing it."""

from collections.abc import Callable, Iterator

from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.i18n import localise, tr
from app.pages.updates.model_description import describe_model
from app.pages.updates.protocol_description import describe_protocol
from app.pages.updates.region_description import describe_region
from app.session.workspace import Workspace
from app.storage.model_registry import ValidatedFile
from app.storage.service.enrolment import SignatureCheck
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import Card, MessageCard, ScrollArea, add_items, create_row
from app.widgets.notices import CaveatRow, SectionHeader
from app.widgets.pin_dialog import require_pin
from app.widgets.theme import Tone
from models.manifest import Manifest
from models.region.manifest import RegionManifest
from models.triage.lead_rule import get_lead_failure
from models.triage.protocol import TriageProtocol

type InstallableContent = Manifest | TriageProtocol | RegionManifest | None
"""None if the file is absent or unreadable."""

_PLACEHOLDER = "—"
_COLUMN_SPACING_PX = 20


def describe_content(content: InstallableContent) -> dict[str, str]:
    """Return the translated properties of `content`, keyed by label. None gives no properties."""
    if content is None:
        return {}
    if isinstance(content, TriageProtocol):
        return describe_protocol(content)
    if isinstance(content, RegionManifest):
        return describe_region(content)
    return describe_model(content)


def create_signature_row(check: SignatureCheck) -> QWidget:
    """Return a row that says who signed a file, as a warning if this tablet would refuse it."""
    text = localise(check.description)
    if not check.is_accepted:
        return MessageCard(text, "warning")
    return CaveatRow(text, "shield-check" if check.verified_signature else "shield-off")


class ComparisonDialog(Dialog):
    """Lists the changed properties first. Nothing changes until the accept button is tapped."""

    def __init__(
        self,
        owner: QWidget,
        title: str,
        current: InstallableContent,
        validated_file: ValidatedFile | None,
    ) -> None:
        """`validated_file` would replace `current`. It is None if there is no usable file."""
        super().__init__(owner, title, width=1000, full_height=True)
        replacement = validated_file.content if validated_file else None
        self._current, self._replacement = current, replacement
        self._validated_file = validated_file
        old, new = describe_content(current), describe_content(replacement)
        changed_rows: list[Card] = []
        unchanged_rows: list[Card] = []
        for name in _merge_row_labels(old, new):
            old_text, new_text = old.get(name, _PLACEHOLDER), new.get(name, _PLACEHOLDER)
            rows = unchanged_rows if old_text == new_text else changed_rows
            rows.append(_build_row(name, old_text, new_text))
        self._scroll_area = ScrollArea(*changed_rows, spacing=4)
        if unchanged_rows:
            add_items(
                self._scroll_area.body,
                SectionHeader(tr("The same in both"), "equal"),
                *unchanged_rows,
            )
        headings = (Label(text, "overline") for text in ("", tr("In use"), tr("After")))
        self._headings = _create_columns(*headings)
        self._headings.setContentsMargins(6, 0, 16, 0)
        if validated_file and validated_file.signature:
            add_items(self.body, create_signature_row(validated_file.signature))
        add_items(self.body, self._headings, self._scroll_area)

    def add_warning(self, text: str, tone: Tone = "warning") -> None:
        """Show `text` above the table, outside the scroll area."""
        self.body.insertWidget(self.body.indexOf(self._headings), MessageCard(text, tone))

    def add_accept_button(
        self, button_text: str, on_accept: Callable[[], object], workspace: Workspace
    ) -> None:
        """Add a button that calls `on_accept`, and the warnings about its effect on `workspace`."""
        is_downgrade = _is_evidence_downgrade(self._current, self._replacement)
        if is_downgrade:
            self.add_warning(
                tr(
                    "A step down in evidence: a model that rests on real patients would give way "
                    "to one fitted on simulated patients."
                ),
                "danger",
            )
        warnings = self._validated_file.warnings if self._validated_file else ()
        if warnings:
            self.add_warning("\n".join(map(localise, warnings)), "danger")
        for text in _iter_change_warnings(self._current, self._validated_file, workspace):
            self.add_warning(text)
        self.close_button.setText(tr("Cancel"))
        accept_button = Button(
            button_text,
            lambda: self.finish(require_pin, self.window(), on_accept),
            "danger" if is_downgrade or warnings else "primary",
            icon="triangle-alert" if is_downgrade or warnings else "check",
        )
        add_items(self.body, accept_button)


def _is_evidence_downgrade(current: InstallableContent, replacement: InstallableContent) -> bool:
    if not (isinstance(current, Manifest) and isinstance(replacement, Manifest)):
        return False
    return replacement.evidence == "simulated" and current.evidence != "simulated"


def _iter_change_warnings(
    current: InstallableContent, validated_file: ValidatedFile | None, workspace: Workspace
) -> Iterator[str]:
    if validated_file is None:
        return
    replacement = validated_file.content
    models = [model for model in (current, replacement) if isinstance(model, Manifest)]
    if sum(model.evidence == "patients" for model in models) == 2:
        yield tr("Figures measured on different patients cannot be compared directly.")
    is_triage_model = isinstance(replacement, Manifest) and replacement.task == "triage"
    if not (is_triage_model or isinstance(replacement, TriageProtocol)):
        return
    model = replacement if isinstance(replacement, Manifest) else workspace.triage.model
    protocol = replacement if isinstance(replacement, TriageProtocol) else workspace.protocol
    if protocol.model.lead_from_probability:
        sha256 = validated_file.sha256 if is_triage_model else workspace.triage.model_sha256
        if failure := get_lead_failure(model, sha256, protocol):
            yield localise(failure)
        else:
            yield tr("When it is sure, the model will choose the destination instead of the scale.")
    if workspace.case.events:
        yield tr("The live patient will be judged again at once.")


def _merge_row_labels(old: dict[str, str], new: dict[str, str]) -> list[str]:
    """Return the keys of `new`, with each key that only `old` has after its predecessor there."""
    names, index = list(new), 0
    for name in old:
        if name in new:
            index = names.index(name) + 1
        else:
            names.insert(index, name)
            index += 1
    return names


def _build_row(name: str, old: str, new: str) -> Card:
    if old == new:
        cells = create_row(Label(name, "muted"), Label(new), spacing=_COLUMN_SPACING_PX)
        cells.setStretch(0, 2)
        cells.setStretch(1, 6)
    else:
        cells = _create_columns(Label(name, "strong"), Label(old), Label(new))
    return Card(cells, tone="plain" if old == new else "accent", margin=6)


def _create_columns(*labels: Label) -> QHBoxLayout:
    cells = create_row(*labels, spacing=_COLUMN_SPACING_PX)
    for index, stretch in enumerate((2, 3, 3)):
        cells.setStretch(index, stretch)
    return cells
