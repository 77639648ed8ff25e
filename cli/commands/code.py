"""diff, checkout and pull."""

from collections.abc import Iterator

import click

from autolab.cli import options, output, session
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.files import matches
from autolab.common.text import plain

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--stat", is_flag=True, help="Show only which files changed, and by how much.")
@options.on_climb
def diff(job_id: str | None, stat: bool) -> None:
    """Show what an experiment changed, or without an id, your edits in this workspace."""
    climb = session.current_climb()
    change = climb.get(f"jobs/{session.segment(job_id)}/diff/") if job_id else local_change(climb)
    output.result(change, coloured(change["stat" if stat else "diff"]))


def local_change(climb: Climb, *, for_model: bool = False) -> Json:
    workspace = session.current_workspace(climb)
    git, trees = workspace.git, (workspace.last_tree, workspace.current_tree())
    if for_model:
        hidden = [path for path in git.changed_paths(*trees) if matches(path, workspace.climb["hide"])]
        before = git.entries(trees[0])
        trees = trees[0], git.tree_with(trees[1], {path: before.get(path) for path in hidden})
    return {"diff": git.diff(*trees), "stat": git.diff(*trees, "--stat"), "files": git.changed_paths(*trees)}


def coloured(text: str) -> Iterator[str]:
    for line in text.split("\n")[:-1]:
        shown = click.style(plain(line), fg=_COLOURS[line[0]]) if line[:1] in _COLOURS else plain(line)
        yield output.Styled(shown + "\r" * line.endswith("\r"))  # A patch to a CRLF file must still apply.


@click.command()
@click.argument("target", metavar="ID|main")
@click.option("--force", is_flag=True, help="Discard your edits. Files that you added are kept.")
@options.on_climb
def checkout(target: str, force: bool) -> None:
    """Put an experiment's files, or main's, into this workspace."""
    climb = session.current_climb()
    workspace = session.current_workspace(climb)
    job = {"id": "", "commit": workspace.climb["main"]} if target == "main" else climb.job(target)
    if not job["commit"]:
        raise Refused(f"{target} has no code: it is {job['status']}.")
    changed = workspace.check_out(job["commit"], job["id"], force=force)
    _print_position(job["commit"], job["id"], changed)


@click.command()
@options.on_climb
def pull() -> None:
    """Update this workspace to main, keeping the edits that you have not submitted."""
    workspace = session.current_workspace(session.current_climb())
    left = workspace.state.job if workspace.state.commit != workspace.climb["main"] else ""
    _print_position(workspace.climb["main"], "", workspace.pull(workspace.climb["main"]))
    if left and not output.wants_json():
        output.say(f"`autolab checkout {left[:8]}` goes back to the experiment that you were in.")


def _print_position(commit: str, job_id: str, changed: list[str]) -> None:
    place = f"experiment {job_id[:8]}" if job_id else "main"
    data = {"commit": commit, "experiment": job_id or None, "files": changed}
    output.result(data, f"You are in {place} ({commit[:8]}). {count(len(changed), 'file')} changed.")
