"""Pushing edits made between `init` and the first `start`, which users expect the baseline to include."""

from typing import TYPE_CHECKING

import click

from autolab.cli import output, session
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.text import plain

if TYPE_CHECKING:
    from autolab.cli.workspace.tree import Workspace


def push(workspace: "Workspace") -> Json:
    climb, before = Climb(workspace.client, workspace.state.project), workspace.fetch(workspace.climb["main"])
    pushed: Json = climb.post(
        "push/", upload=workspace.upload(), edited_from=workspace.state.commit, **workspace.surroundings()
    )
    workspace.mark(pushed["main"])
    output.warn(*workspace.selection.warnings, *pushed["warnings"])
    return pushed | {"files": workspace.git.changed_paths(before, workspace.last_tree)}


def offer_to_push(climb: Climb, otherwise: str) -> None:
    """Before main is run, ask whether to push local edits. Without a terminal, warn and add the advice `otherwise`."""
    state = session.state_of(climb)
    if state is None or state.job:
        return
    workspace = session.current_workspace(climb)
    try:
        edits = workspace.local_edits() if workspace.climb["status"] == "setting_up" else []
    except Refused:  # The local files cannot be uploaded, but the code already on the server can still run.
        return
    if not edits:
        return
    notice = f"The climb does not have your edits in {some(edits)}."
    if not output.can_ask():
        output.warn(f"{notice} {otherwise}")
    elif click.confirm(plain(f"{notice} Push them first?"), default=True, err=True):
        push(workspace)
