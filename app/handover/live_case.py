"""Builds the handover of the workspace's live case."""

from app.handover.text import Handover
from app.session.workspace import Workspace


def build_live_handover(workspace: Workspace) -> Handover:
    """Return the current handover of `workspace`, from the unit that its settings name."""
    return Handover(
        workspace.triage,
        workspace.state,
        fictional=workspace.case.fictional,
        unit_name=workspace.settings.unit_name,
    )
