"""submit, log, show and wait, and the commands that act on one job."""

from typing import TYPE_CHECKING

import click

from autolab.cli import agent_work, options, output, session, views
from autolab.cli.commands.code import coloured
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.cli.values import WAIT
from autolab.cli.waiting import until_at_rest, until_ended
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.text import plain

if TYPE_CHECKING:
    from autolab.cli.workspace.tree import Workspace

PAGE = 500
MAX_RELATED = 20
job_id = click.argument("job_id", metavar="ID")
wait_flag = click.option("--wait", "waits", is_flag=True, help="Wait for the verdict.")


@click.command()
@click.option("-m", "--message", "idea", metavar="IDEA", default="", help="What this tries, and why.")
@click.option("--name", default="", help="A short title.")
@click.option("--no-code", is_flag=True, help="Queue only the idea. The agent writes the code.")
@click.option("--soft", is_flag=True, help="Let the agent change what you submit, for example to fix your code.")
@click.option(
    "--alone/--together",
    default=None,
    help="Leave out, or keep, the edits of earlier experiments that are in your files and not in main. "
    "By default you are asked. Without a terminal, they are kept.",
)
@click.option(
    "--run", metavar="CMD", default="", help="Use this run command. If the experiment merges, main uses it too."
)
@click.option("--prep", metavar="CMD", default="", help="Use this prep command.")
@click.option("--node", metavar="NAME_OR_LABEL", default="", help="Do the first run on a node with this name or label.")
@click.option("--ref", "references", metavar="URL", multiple=True, help="A source for the idea. May repeat.")
@wait_flag
@options.on_climb
def submit(no_code: bool, waits: bool, alone: bool | None = None, **fields: object) -> None:
    """Queue your files as an experiment, or only an idea.

    The agent fills in what you leave out, and cannot change what you provide. The workspace moves to the new
    experiment. With --soft, the agent may make changes and the workspace does not move.
    """
    climb = session.current_climb()
    if no_code:
        if alone is not None:
            raise click.UsageError("--no-code sends no files, so it cannot go with --alone or --together.")
        report_queued(climb, climb.post("jobs/", **fields), waits)
        return
    workspace = session.current_workspace(climb)
    _refuse_if_taken(climb, workspace)
    warn_of_files_left_out(workspace)
    if alone is None and output.can_ask():
        alone = _ask_if_alone(climb, workspace)
    sent = {"upload": workspace.upload(), "edited_from": workspace.state.commit, "alone": bool(alone)}
    job = climb.post("jobs/", **fields, **sent)
    if alone is None and (unmerged := [each for each in _related(climb, job) if not each["in_main"]]):
        output.warn(
            f"This also contains {_titles(unmerged)}, which main does not have. If it merges, all of it does.\n"
            f"To try only your new edits: `autolab cancel {job['id'][:8]}`, `autolab submit --alone`."
        )
    if not fields["soft"]:
        _move_workspace(workspace, job, alone=bool(alone))
    report_queued(climb, job, waits)


def _refuse_if_taken(climb: Climb, workspace: "Workspace") -> None:
    """In the folder of an idea that is still taken, a new experiment would leave that idea to be coded again."""
    take = workspace.state.take
    job = climb.job(take.job) if take else None
    if take and job and job["taken"] and job["taken"]["until"] and job["taken"]["take"] == take.number:
        raise Refused(
            f"This folder is for the idea {take.job[:8]}. Use `autolab hand-in`, or `autolab give-back` first."
        )


def warn_of_files_left_out(workspace: "Workspace") -> None:
    left_out = workspace.scan.others.left_out
    output.warn(*(f"Left out {path}: {why}." for path, why in left_out.items() if path[-1] != "/"))


def _titles(jobs: list[Json]) -> str:
    return some([views.job_title(job) for job in jobs])


def _ask_if_alone(climb: Climb, workspace: "Workspace") -> bool:
    unmerged = climb.post("preview/", upload=workspace.upload(), edited_from=workspace.state.commit)
    if not unmerged:
        return False
    question = f"Your files also contain {_titles(unmerged)}, which main does not have. Send only your new edits?"
    return click.confirm(plain(question), default=False, err=True)


def _move_workspace(workspace: "Workspace", job: Json, *, alone: bool) -> None:
    """Move the workspace to the new experiment. With --alone, also remove the omitted edits from the user's files.

    If they stayed, the next submission would include them again, with no record of which experiment they came from.
    """
    if not alone:
        workspace.mark(job["commit"], job["id"])
    elif changed := workspace.move_to_partial_commit(job["commit"], job["id"]):
        output.warn(f"The earlier edits in {some(changed)} are out of your files too. `autolab checkout ID` has them.")


def _related(climb: Climb, job: Json) -> list[Json]:
    return [climb.job(each) for each in [*job.get("contains", ()), *job.get("removes", ())][-MAX_RELATED:]]


def _show(climb: Climb, job: Json, *, full: bool = False) -> None:
    work = agent_work.lines(job.get("steps", []), in_full=full)
    output.result(job, [] if output.wants_json() else [*views.job_in_full(job, _related(climb, job)), *work])


def report_queued(climb: Climb, job: Json, waits: bool) -> None:
    if waits:
        _show(climb, until_ended(climb, job["id"]))
        return
    delays = [] if output.wants_json() else views.delay_notice(climb.get("status/"))
    output.result(job, [f"Queued {job['id'][:8]}: {job['name']}", *delays])


@click.command()
@click.option("--limit", type=click.IntRange(min=1), help="How many jobs to list. By default 30, and with --json all.")
@options.on_climb
def log(limit: int | None) -> None:
    """List the climb's jobs, newest first."""
    climb, jobs = session.current_climb(), dict[str, Json]()
    limit, offset = limit or (10**9 if output.wants_json() else 30), 0
    while offset < limit:
        page = climb.get("jobs/", limit=min(PAGE, limit - offset), offset=offset)
        jobs |= {job["id"]: job for job in page}
        offset = offset + PAGE if len(page) == PAGE else limit
    rows = [row for job in jobs.values() for row in (views.job_row(job), ["", "", "", views.job_gist(job)]) if row[-1]]
    output.result(
        list(jobs.values()), output.table(rows, "There are no jobs yet. Run `autolab start` or `autolab submit`.")
    )


@click.command()
@job_id
@click.option("--full", is_flag=True, help="Do not shorten the agent's commands and their output.")
@options.on_climb
def show(job_id: str, full: bool) -> None:
    """Show a job: its idea, result, evidence and runs, and what the agent did for it.

    With --json, `curves` has its training curves and main's.
    """
    climb = session.current_climb()
    job = climb.job(job_id)
    curves = {"curves": climb.get(f"jobs/{job['id']}/curves/")} if output.wants_json() else {}
    _show(climb, job | curves, full=full)


@click.command()
@click.argument("wanted", metavar="ID ID...", nargs=-1, required=True)
@click.option("--diff", "wants_diff", is_flag=True, help="Print the diff from the first to the last.")
@options.on_climb
def compare(wanted: tuple[str, ...], wants_diff: bool) -> None:
    """Show the metrics of up to five experiments side by side. `main` and `baseline` count as ids."""
    found = session.current_climb().get("compare/", job=wanted)
    sides = found["sides"]
    names = dict.fromkeys(name for side in sides for name in side["metrics"])
    rows = [
        ["", *((side["job"] or "")[:8] or side["name"].lower() for side in sides)],
        *([name, *(output.score(side["metrics"].get(name)) for side in sides)] for name in names),
        ["runs", *(str(side["runs"]) for side in sides)],
    ]
    others = [side["name"] for side in sides if not side["is_comparable"]]
    output.warn(*(f"{name} ran under another evaluation version or on other hardware." for name in others))
    output.result(found, coloured(found["diff"]) if wants_diff else output.table(rows))


@click.command()
@click.argument("job_id", metavar="[ID]", required=False)
@click.option("--timeout", "timeout_s", type=WAIT, help="Give up after this long, such as 90 (seconds) or 10m.")
@options.on_climb
def wait(job_id: str | None, timeout_s: object) -> None:
    """Wait for a job to end, and show it. The exit status is 0 whatever its verdict.

    With no ID, wait until the climb stops, has nothing left to run or needs a person, and show its status.
    """
    climb, limit_s = session.current_climb(), timeout_s if isinstance(timeout_s, float) else None
    if job_id is None:
        status = until_at_rest(climb, limit_s)
        output.result(status, output.labelled(views.status_pairs(status)))
    else:
        _show(climb, until_ended(climb, job_id, limit_s))


@click.command()
@job_id
@options.on_climb
def cancel(job_id: str) -> None:
    """Cancel a job, and kill its runs."""
    job = session.current_climb().post(f"jobs/{session.segment(job_id)}/cancel/")
    output.result(job, f"Cancelled {job['id'][:8]}: {job['name']}")


def _follow_up_command(verb: str, text: str) -> click.Command:
    """A command that makes a new job from one that has ended."""

    @click.command(verb, help=text)
    @job_id
    @wait_flag
    @options.on_climb
    def command(job_id: str, waits: bool) -> None:
        climb = session.current_climb()
        report_queued(climb, climb.post(f"jobs/{session.segment(job_id)}/{verb}/"), waits)

    return command


retry = _follow_up_command("retry", "Try an experiment again, on the current main.")
merge = _follow_up_command("merge", "Merge an experiment whatever its verdict. It first runs once on the current main.")


@click.command()
@job_id
@click.option("--agent", "by_agent", is_flag=True, help="If it conflicts with later changes, have the agent write it.")
@wait_flag
@options.on_climb
def revert(job_id: str, waits: bool, by_agent: bool = False) -> None:
    """Remove a merged experiment from main. The resulting code first runs once.

    If that conflicts with later changes, it says so and offers to have the agent write the revert. That is a new job,
    and main changes only when you apply it with `autolab merge`. Read it first with `autolab diff`.
    """
    climb, route = session.current_climb(), f"jobs/{session.segment(job_id)}/revert/"
    if not by_agent and output.can_ask() and (found := climb.get(route))["conflicts"] and not found["obstacle"]:
        question = f"It conflicts with later changes in {some(found['conflicts'])}. Have the agent write the revert?"
        by_agent = click.confirm(plain(question), abort=True, err=True)
    report_queued(climb, climb.post(route, by_agent=by_agent), waits)


@click.command()
@wait_flag
@options.on_climb
def prune(waits: bool) -> None:
    """Try main without each doubtful change, and drop those that it does not need.

    A change is doubtful if it was confirmed only together with others. Each takes 2 to 8 runs, and some of main.
    """
    climb = session.current_climb()
    jobs = climb.post("prune/")
    if waits:
        jobs = [until_ended(climb, job["id"], None) for job in jobs]
    rows = [[*views.job_row(job), job["result"]] for job in jobs]
    notice = views.delay_notice(climb.get("status/")) if jobs and not waits else []
    output.result(
        jobs, [*output.table(rows, "Main has no change that was confirmed only together with others."), *notice]
    )
