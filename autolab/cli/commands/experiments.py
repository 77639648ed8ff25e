"""submit, log, show and wait, and the commands that act on one job."""

import click

from autolab.cli import options, output, session, views
from autolab.cli.session import Climb, Json
from autolab.cli.values import WAIT
from autolab.cli.waiting import until_ended

PAGE = 500
job_id = click.argument("job_id", metavar="ID")
wait_flag = click.option("--wait", "waits", is_flag=True, help="Wait for the verdict.")


@click.command()
@click.option("-m", "--message", "idea", metavar="IDEA", default="", help="What this tries, and why.")
@click.option("--name", default="", help="A short title.")
@click.option("--no-code", is_flag=True, help="Queue only the idea. The agent writes the code.")
@click.option("--soft", is_flag=True, help="Let the agent change what you give, as to repair your code.")
@click.option("--run", metavar="CMD", default="", help="Run it with this command. A merge adopts the command too.")
@click.option("--prep", metavar="CMD", default="", help="Prepare it with this command.")
@click.option("--node", metavar="NAME_OR_LABEL", default="", help="Give it its first run only on such a node.")
@click.option("--ref", "references", metavar="URL", multiple=True, help="A source for the idea. May repeat.")
@wait_flag
@options.on_climb
def submit(no_code: bool, waits: bool, **fields: object) -> None:
    """Queue your files as an experiment, or only an idea.

    What you give is locked, and the agent fills in the rest. The workspace moves to the new experiment, unless --soft.
    """
    climb = session.current_climb()
    if no_code:
        _report_queued(climb, climb.post("jobs/", **fields), waits)
        return
    workspace = session.current_workspace(climb)
    output.warn(*(f"Left out {path}: {why}." for path, why in workspace.selection.left_out.items() if path[-1] != "/"))
    job = climb.post("jobs/", **fields, upload=workspace.upload(), edited_from=workspace.state.commit)
    if workspace.state.job and not _is_on_main(earlier := climb.job(workspace.state.job)):
        output.warn(
            f"Your files began as {earlier['id'][:8]} ({earlier['status']}), so this includes what you kept of that."
        )
    if not fields["soft"]:
        workspace.mark(job["commit"], job["id"])
    _report_queued(climb, job, waits)


def _is_on_main(job: Json) -> bool:
    return bool(job["status"] == "merged" or job["merged_in"]) and not job["reverted_in"]


def _report_queued(climb: Climb, job: Json, waits: bool) -> None:
    if waits:
        job = until_ended(climb, job["id"])
        output.result(job, views.job_in_full(job))
        return
    delays = [] if output.wants_json() else views.unless_running(climb.get("status/"))
    output.result(job, [f"Queued {job['id'][:8]}: {job['name']}", *delays])


@click.command()
@click.option("--limit", type=click.IntRange(min=1), help="How many. By default 30, and with --json all.")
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
@options.on_climb
def show(job_id: str) -> None:
    """Show a job: its idea, result, evidence and runs."""
    job = session.current_climb().job(job_id)
    output.result(job, views.job_in_full(job))


@click.command()
@job_id
@click.option("--timeout", "timeout_s", type=WAIT, help="Give up after this long: seconds, or as in 10m.")
@options.on_climb
def wait(job_id: str, timeout_s: object) -> None:
    """Wait for a job to end, and show it. The exit status is 0 whatever its verdict."""
    job = until_ended(session.current_climb(), job_id, timeout_s if isinstance(timeout_s, float) else None)
    output.result(job, views.job_in_full(job))


@click.command()
@job_id
@options.on_climb
def cancel(job_id: str) -> None:
    """Cancel a job, and kill its runs."""
    job = session.current_climb().post(f"jobs/{session.segment(job_id)}/cancel/")
    output.result(job, f"Cancelled {job['id'][:8]}: {job['name']}")


def _sequel(verb: str, text: str) -> click.Command:
    """A command that makes a new job from one that has ended."""

    @click.command(verb, help=text)
    @job_id
    @wait_flag
    @options.on_climb
    def command(job_id: str, waits: bool) -> None:
        climb = session.current_climb()
        _report_queued(climb, climb.post(f"jobs/{session.segment(job_id)}/{verb}/"), waits)

    return command


retry = _sequel("retry", "Try an experiment again, on today's main.")
merge = _sequel("merge", "Merge an experiment whatever its verdict. It runs once on today's main first.")
revert = _sequel("revert", "Take a merged experiment out of main. What is left runs once first.")
