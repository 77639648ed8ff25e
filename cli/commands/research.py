"""research and refs."""

import click

from autolab.cli import options, output, session, views
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.cli.waiting import polls
from autolab.common.errors import Refused


class Asking(click.Group):
    """A group whose default subcommand is `start`, so `research QUESTION` means `research start QUESTION`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = list(args)
        while rest and rest[0].partition("=")[0] in ("--json", "--project", "--url"):
            del rest[: 2 if rest[0] in ("--project", "--url") else 1]
        is_question = rest and rest[0] not in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, ["start", *args] if is_question else args)


@click.group(cls=Asking, invoke_without_command=True, subcommand_metavar="[QUESTION | COMMAND]")
@options.on_climb
@click.pass_context
def research(context: click.Context) -> None:
    """Have a question answered from papers and the web, in a cited report that the agent remembers.

    \b
      autolab research "what speeds up small GPT training?"
      autolab research --depth deep --context "we have 10 minutes on 8 GPUs" --wait "..."

    With no question, it lists the recent jobs.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_jobs)


@research.command()
@click.argument("question")
@click.option(
    "--depth",
    type=click.Choice(["quick", "standard", "deep"], case_sensitive=False),
    default="standard",
    help="1, 3 or 5 researchers. By default standard.",
)
@click.option("--context", metavar="TEXT", default="", help="Background for the researchers, such as your setup.")
@click.option(
    "--wait", "waits", is_flag=True, help="Wait, and print the report. The exit status is 1 if there is none."
)
@options.on_climb
def start(waits: bool, **fields: str) -> None:
    """Start a deep research job. The word `start` can be left out."""
    if fields["question"] in ("ls", "status", "stop", "help"):
        raise click.UsageError(f"There is no command {fields['question']!r}. There are list, show and cancel.")
    climb = session.current_climb()
    job = climb.post("research/", **fields)
    if not waits:
        name = job["id"][:8]
        output.result(job, [f"Started {name}: {job['name']}", f"Follow it with `autolab research show {name}`."])
        return
    job = _until_ended(climb, job["id"])
    output.result(job, views.job_in_full(job))
    if job["status"] != "completed":
        raise Refused(f"{job['id'][:8]} ended with no report. {job['result']}")


def _until_ended(climb: Climb, job_id: str) -> Json:
    shown = ""
    for job in polls(lambda: climb.job(job_id)):
        if job["ended_at"]:
            break
        if (progress := views.research_progress(job)) != shown:
            output.progress(shown := progress)
    return job


@research.command("list")
@click.option("--limit", type=click.IntRange(1, 500), default=30, help="How many jobs to list. By default 30.")
@options.on_climb
def list_jobs(limit: int) -> None:
    """List the recent deep research jobs, newest first."""
    climb = session.current_climb()
    jobs = climb.get("research/", limit=limit)
    rows = [
        row
        for job in jobs
        for row in (
            [job["id"][:8], job["status"], job["research"]["depth"], job["name"]],
            ["", "", "", views.job_gist(job)],
        )
    ]
    notes = climb.get("internet/")["warnings"]
    lines = output.table(rows, 'There is no deep research yet. Start some with `autolab research "QUESTION"`.')
    output.result(jobs, [*lines, "", *notes] if notes else lines)


def _job(climb: Climb, job_id: str) -> Json:
    return dict(climb.get(f"research/{session.segment(job_id)}/"))


@research.command()
@click.argument("job_id", metavar="ID")
@options.on_climb
def show(job_id: str) -> None:
    """Show a job's status, progress and cost, and its report once there is one."""
    job = _job(session.current_climb(), job_id)
    output.result(job, views.job_in_full(job))


@research.command()
@click.argument("job_id", metavar="ID")
@options.on_climb
def cancel(job_id: str) -> None:
    """Stop a deep research job. No report is written."""
    climb = session.current_climb()
    job = climb.post(f"jobs/{_job(climb, job_id)['id']}/cancel/")
    output.result(job, f"Cancelled {job['id'][:8]}: {job['name']}")


@click.command()
@click.option(
    "--search", metavar="WORDS", default="", help="Only sources that match these words or this URL, best first."
)
@options.on_climb
def refs(search: str) -> None:
    """List every source that the climb's jobs and memories cite, and what cites it."""
    sources = session.current_climb().get("sources/", search=search)
    empty = (
        "No source matches." if search else "Nothing cites a source yet. Attach one with `autolab submit --ref URL`."
    )
    output.result(sources, "\n\n".join("\n".join(_source_lines(source)) for source in sources) or empty)


def _source_lines(source: Json) -> list[str]:
    citers = (f"  {item['kind']} {item['id'][:8]}: {item['title']}" for item in source["cited_by"])
    return [*filter(None, [source["title"], source["url"]]), *dict.fromkeys(citers)]
