"""start, stop, status, say and queue."""

import click

from autolab.cli import options, output, session, starting_point, views
from autolab.cli.groups import Standalone
from autolab.cli.json_types import Json
from autolab.cli.values import ON_OFF


def _report(status: Json) -> None:
    output.result(status, [f"{status['project']} is {status['status'].replace('_', ' ')}.", views.agent_line(status)])


@click.command()
@options.on_climb
def start() -> None:
    """Start the climb, resume it, or have it try again when it needs attention."""
    climb = session.current_climb()
    starting_point.offer_to_push(climb, "`autolab submit` tries them as an experiment.")
    _report(climb.post("start/"))


@click.command()
@click.option("--now", is_flag=True, help="Cancel running experiments too.")
@options.on_climb
def stop(now: bool) -> None:
    """Stop the climb. Nothing new starts, running experiments finish and are analyzed, and queued ones are kept."""
    _report(session.current_climb().post("stop/", now=now))


def _alias(name: str, command: click.Command) -> click.Command:
    return click.Command(name, callback=command.callback, params=command.params, help=f"The same as {command.name}.")


resume, pause = _alias("resume", start), _alias("pause", stop)


@click.group(cls=Standalone)
@options.on_climb
def status() -> None:
    """Show the climb at a glance."""
    climb = session.current_climb()
    current, state = climb.get("status/"), session.state_of(climb)
    job = climb.job(state.job) if state and state.job else None
    pairs = views.status_pairs(current)
    if job:
        pairs += [("You are in", views.job_title(job)), *views.job_summary(job)]
    elif state:
        pairs += [("You are in", "main" if state.commit == current["main"] else "an older main. Run `autolab pull`.")]
    output.result(
        current | {"experiment": job}, output.labelled([*pairs, *(("Warning", text) for text in current["warnings"])])
    )


@status.command()
@click.argument("switch", type=ON_OFF, required=False)
@options.on_climb
def autogen(switch: str | None) -> None:
    """Show or set whether AutoLab proposes experiments itself. When off, it runs only what you submit."""
    climb = session.current_climb()
    if switch:
        climb.change(autogen=switch == "on")
    current = climb.get("status/")
    output.result(current, [f"Autogen is {'on' if current['autogen'] else 'off'}.", views.agent_line(current)])


@click.command()
@click.argument("text")
@options.on_climb
def say(text: str) -> None:
    """Steer the agent. It reads this in its next steps, and a stopped climb keeps it until it resumes."""
    climb = session.current_climb()
    said = climb.post("say/", text=text)
    output.result(said, ["The agent will read that in its next step.", *views.delay_notice(climb.get("status/"))])


@click.group(cls=Standalone)
@options.on_climb
def steering() -> None:
    """List the messages that steer the agent, oldest first."""
    said = session.current_climb().get("steering/")
    rows = [[message["id"][:8], message["author"] or "", message["steering_text"]] for message in said]
    output.result(said, output.table(rows, "No message steers the agent. `autolab say` adds one."))


@steering.command("stop")
@click.argument("message_id", metavar="ID")
@options.on_climb
def stop_steering(message_id: str) -> None:
    """Stop a message from steering the agent. It stays in the shared thread."""
    if not message_id.isalnum():
        raise click.BadParameter("`autolab steering` lists the ids.", param_hint="ID")
    session.connect().request("DELETE", session.current_climb().route(f"steering/{message_id}/"))
    output.result({"stopped": message_id}, f"{message_id} no longer steers the agent.")


@click.group(cls=Standalone)
@options.on_climb
def queue() -> None:
    """List the experiments that have yet to run, in queue order."""
    _show_queue(session.current_climb().get("queue/"))


def _show_queue(jobs: list[Json]) -> None:
    rows = [[job["id"][:8], job["status"], job["author"] or job["origin"], views.job_row(job)[-1]] for job in jobs]
    output.result(jobs, output.table(rows, "The queue is empty."))


@queue.command()
@click.argument("job_id", metavar="ID")
@options.on_climb
def top(job_id: str) -> None:
    """Move an experiment to the front of the queue. Only runs needed for a pending verdict go before it."""
    job = session.current_climb().post(f"jobs/{session.segment(job_id)}/top/")
    output.result(job, f"{job['id'][:8]} {job['name']} is first in the queue.")


@queue.command()
@click.argument("job_id", metavar="ID")
@click.argument("place", type=click.IntRange(min=1), required=False)
@click.option("--before", metavar="ID", help="Put it just ahead of this one.")
@click.option("--after", metavar="ID", help="Put it just behind this one.")
@options.on_climb
def move(job_id: str, **where: object) -> None:
    """Move an experiment to a place in the queue, counted from 1, or next to another. A place past the end is last."""
    given = {name: value for name, value in where.items() if value is not None}
    if len(given) != 1:
        raise click.UsageError("Give one of PLACE, --before and --after.")
    _show_queue(session.current_climb().post(f"jobs/{session.segment(job_id)}/move/", **given))
