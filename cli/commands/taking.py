"""take, hand-in and give-back: coding a queued idea outside AutoLab."""

import contextlib
import shutil
from pathlib import Path

import click

from autolab.cli import options, output, session, views
from autolab.cli.commands.experiments import report_queued, wait_flag, warn_of_files_left_out
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.cli.values import DURATION
from autolab.cli.workspace.state import FOLDER, State, Take
from autolab.common.errors import Refused

NEXT_STEP = "Edit the files in that folder, then run `autolab hand-in` there."


@click.command()
@click.argument("job_id", metavar="[ID]", default="")
@click.option("--dir", "root", type=click.Path(path_type=Path, file_okay=False), help="The folder to make for it.")
@click.option("--for", "lease_s", type=DURATION, help="How long to keep it. By default 1h, and at most 24h.")
@click.option("--as", "agent", metavar="NAME", default="", help="A name that tells your agents apart.")
@click.option("--renew", is_flag=True, help="In an idea's folder: keep that idea for longer.")
@options.on_climb
def take(job_id: str, root: Path | None, lease_s: object, agent: str, renew: bool) -> None:
    """Take a queued idea, to write its code yourself or with your own agent.

    It gets a folder of its own with main's files, under .autolab/ideas/. Nobody else codes it meanwhile. If it is not
    handed in or renewed in time, it returns to the queue. With an ID, it is taken even from AutoLab's own coder.
    """
    climb, lease = session.current_climb(), {"lease_s": lease_s} if isinstance(lease_s, int) else {}
    if renew:
        if job_id or root or agent:
            raise click.UsageError("--renew is for this folder's idea, and goes only with --for.")
        held = _take_here(climb)
        job = climb.post(f"jobs/{held.job}/renew/", take=held.number, **lease)
        output.result(job, f"{job['id'][:8]} is taken by {views.taker(job['taken'])}.")
        return
    if root and root.exists() and any(root.iterdir()):
        raise Refused(f"{root} is not empty. Name another folder.")
    job = climb.post("queue/take/", job=job_id, agent=agent, **lease)
    try:
        root, settings = (root or _new_folder(climb, job)).resolve(), climb.get()
        _check_out(climb, settings, job, root)
    except BaseException:
        with contextlib.suppress(Refused):  # If the server is gone, the lease expires instead.
            climb.post(f"jobs/{job['id']}/give-back/", take=job["take"])
        raise
    output.result(job | {"path": str(root)}, [*output.labelled(_brief(job, settings, root)), "", NEXT_STEP])


def _new_folder(climb: Climb, job: Json) -> Path:
    """Each take has its own, so an earlier taker's unsent edits are never overwritten."""
    state, name = session.state_of(climb), f"{job['id'][:8]}-{job['take']}"
    if state is None:
        return session.folder() / f"{climb.project.partition('/')[2]}-{name}"
    is_an_idea = state.root.parent.parts[-2:] == (FOLDER, "ideas")
    ideas = state.root.parent if is_an_idea else state.root / FOLDER / "ideas"
    ideas.mkdir(exist_ok=True)
    # Git still ignores the whole folder, but ripgrep, which agents search with, would find nothing in it without this.
    (ideas / ".gitignore").write_text("!*\n")
    return ideas / name


def _check_out(climb: Climb, settings: Json, job: Json, root: Path) -> None:
    from autolab.cli.workspace.tree import Workspace

    if root.exists() and any(root.iterdir()):
        raise Refused(f"{root} is not empty. Name another folder with --dir.")
    root.mkdir(parents=True, exist_ok=True)
    state = State(root, climb.client.url, climb.project, take=Take(job["id"], job["take"], settings["hide"]))
    try:
        Workspace(state, climb.client, settings).check_out(settings["main"])
    except Refused:
        shutil.rmtree(root / FOLDER, ignore_errors=True)
        raise


def _brief(job: Json, settings: Json, root: Path) -> list[tuple[str, str]]:
    brief = job["brief"]
    return [
        ("Job", f"{job['id'][:8]} {job['name']}"),
        ("Folder", str(root)),
        ("Taken by", views.taker(job["taken"])),
        *views.job_summary(job),
        ("Details", brief["instructions"]),
        *views.goal_pairs(settings),
        ("May edit only", ", ".join(brief["edit"])),
        ("Protected", ", ".join(brief["protect"])),
        ("People said", "\n".join(brief["steering"])),
    ]


def _take_here(climb: Climb) -> Take:
    state = session.state_of(climb)
    if state is None or state.take is None:
        raise Refused("This folder holds no idea. Use the one that `autolab take` made, or `autolab submit`.")
    return state.take


@click.command("hand-in")
@wait_flag
@options.on_climb
def hand_in(waits: bool) -> None:
    """Send this folder's files as the code of the idea that you took.

    It stays the same job. As with AutoLab's own coder, a change to a file that --edit, --protect or --hide rules out
    is refused, and so is a syntax error. The idea is then still yours.
    """
    from autolab.common.client import Rejected

    climb = session.current_climb()
    held, workspace = _take_here(climb), session.current_workspace(climb)
    warn_of_files_left_out(workspace)
    sent = {"take": held.number, "upload": workspace.upload(), "edited_from": workspace.state.commit}
    try:
        job = climb.post(f"jobs/{held.job}/hand-in/", **sent)
    except Rejected as error:
        if error.status != 409:
            raise
        raise Refused(f"{error}\nYour files are safe. `autolab submit` sends them as a new experiment.") from error
    workspace.mark(job["commit"], job["id"])
    report_queued(climb, job, waits)


@click.command("give-back")
@click.argument("job_id", metavar="[ID]", default="")
@options.on_climb
def give_back(job_id: str) -> None:
    """Return this folder's idea to the queue, or with an ID, one that anyone has taken. Its folder stays."""
    climb = session.current_climb()
    if job_id:
        job = climb.post(f"jobs/{session.segment(job_id)}/give-back/")
    else:
        held = _take_here(climb)
        job = climb.post(f"jobs/{held.job}/give-back/", take=held.number)
    output.result(job, f"{job['id'][:8]} {job['name']} is back in the queue.")
