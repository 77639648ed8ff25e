"""The tools that change nothing. A docstring is its tool's description."""

from typing import Annotated

from pydantic import Field

from autolab.cli import output, session, views, waiting
from autolab.cli.commands import code, experiments, logs, steering
from autolab.cli.commands import memory as memories
from autolab.cli.commands import nodes as machines
from autolab.cli.json_types import Json
from autolab.cli.mcp.answers import (
    PAGE_CHARACTERS,
    Id,
    Page,
    brief,
    page_count,
    paged,
    printed,
    row,
    without_hidden_metrics,
)
from autolab.common.errors import Refused
from autolab.common.figures import count, figure, some
from autolab.common.text import as_data, as_displayed
from autolab.scores.hiding import is_hidden

JOBS_IN_A_PAGE = 12
CURVE_POINTS = 16
MAX_WAIT_S = 45
"""Agents commonly give a tool 60 seconds."""
Seconds = Annotated[int, Field(ge=0, description=f"At most {MAX_WAIT_S}.")]


def status() -> str:
    """The climb at a glance: its objective, score, noise, jobs, machines and warnings. Start here."""
    if not session.has_climb():
        names = [climb["project"] for climb in session.connect().get("climbs/")]
        return (
            f"{session.folder()} is not a workspace, so there is no climb yet. To make one of this folder, run "
            '`autolab init -y --objective "minimize val_loss" --run "python train.py"` with its own metric and command.'
            + (f"\nOr work on {some(names)} with `autolab clone OWNER/SLUG`, from that folder." if names else "")
        )
    goal = output.labelled(views.goal_pairs(session.current_climb().get()))
    return brief([printed(steering.status), "", *goal], "status")


def history(page: Page = 1) -> str:
    """The climb's experiments and research jobs, newest first, each with its status, score and result."""
    jobs = session.current_climb().get("jobs/", limit=JOBS_IN_A_PAGE + 1, offset=(page - 1) * JOBS_IN_A_PAGE)
    if not jobs:
        return "There are no jobs yet." if page == 1 else "There are no older jobs."
    lines = [line for job in jobs[:JOBS_IN_A_PAGE] for line in _job_lines(job)]
    more = f"\nPage {page + 1} has older jobs." if len(jobs) > JOBS_IN_A_PAGE else ""
    return as_data("\n".join(lines), "history") + more


def _job_lines(job: Json) -> list[str]:
    gist = views.job_gist(job)
    return [row(" ".join(views.job_row(job))), *([f"  {row(gist)}"] if gist else [])]


def queue(page: Page = 1) -> str:
    """The experiments that have yet to run, in order. One that is `queued` has no code, and can be taken."""
    return paged(printed(steering.queue), "queue", page)


def nodes(page: Page = 1) -> str:
    """The climb's machines, with their sandboxes, and why one takes no runs or is behind with its uploads."""
    return paged(printed(machines.nodes), "nodes", page)


def show(job: Id, page: Page = 1) -> str:
    """One experiment with its idea, verdict, evidence and runs, or a research job with its report."""
    return paged(without_hidden_metrics(printed(experiments.show, job_id=job)), f"job {job}", page)


def diff(job: Id = "", page: Page = 1) -> str:
    """What an experiment changed, or with no job, your edits in the workspace. Hidden files are left out."""
    climb = session.current_climb()
    if job:
        change = climb.get(f"jobs/{session.segment(job)}/diff/", for_model=True)
    else:
        with session.workspace_lock:
            change = code.local_change(climb, for_model=True)
    return paged(change["diff"] or "Nothing differs.", "diff", page)


def curves(job: Id, metric: str = "", page: Page = 1) -> str:
    """An experiment's training curves beside main's, as position:value. Name one metric to get all of its points."""
    found = session.current_climb().get(f"jobs/{session.segment(job)}/curves/")
    hidden = session.current_climb().get()["hide_metric"]
    found["this"] = {name: points for name, points in found["this"].items() if not is_hidden(name, hidden)}
    if not found["this"]:
        raise Refused(f"{job} has no curves: {'its run printed no metric' if found['run'] else 'no run has ended'}.")
    if metric and metric not in found["this"]:
        raise Refused(f"It has no curve of {metric}. It has {', '.join(found['this'])}.")
    lines = [
        f"{name}, {whose}: {_points(found[whose][name], in_full=bool(metric))}"
        for name in ([metric] if metric else found["this"])
        for whose in ("this", "main")
        if name in found[whose]
    ]
    return paged(lines, "curves", page)


def _points(points: list[list[float]], *, in_full: bool) -> str:
    if not in_full and len(points) > CURVE_POINTS:
        points = [points[round(index * (len(points) - 1) / (CURVE_POINTS - 1))] for index in range(CURVE_POINTS)]
    return " ".join(f"{position:.0f}:{figure(value, 5)}" for position, value in points)


def read_log(job: Id, page: Annotated[int, Field(ge=0, description="From 1. By default, the end.")] = 0) -> str:
    """The log of a job's first run. For another run, give that run's id as `job`."""
    climb = session.current_climb()
    run = logs.find_run(climb, job, follow=False)
    if run["purpose"] == "final":
        raise Refused("That run is part of the held-out test, which no model may see.")
    text = without_hidden_metrics(as_displayed("".join(logs.log_pieces(climb, run["id"], follow=False))))
    label = f"log of run {run['id'][:8]}"
    if page or page_count(text) == 1:
        return paged(text, label, page or 1)
    return f"{as_data(text[-PAGE_CHARACTERS:], label)}\nThat is the end of its {count(page_count(text), 'page')}."


def wait(job: Id = "", seconds: Seconds = MAX_WAIT_S) -> str:
    """Wait for a job to end, and show it. With no job, wait until the climb has nothing left to do."""
    climb, limit_s = session.current_climb(), min(seconds, MAX_WAIT_S)
    if job:
        for found in waiting.polls(lambda: climb.job(job), limit_s):
            if found["ended_at"]:
                return show(found["id"])
        state = [views.job_title(found), views.agent_line(climb.get("status/"))]
        return f"It has not ended, so there is no verdict yet. Call wait again.\n{brief(state, 'status')}"
    for now in waiting.polls(lambda: climb.get("status/"), limit_s):
        if waiting.is_at_rest(now) or now["agent"] in ("needs_attention", "no_llm"):
            return status()
    return f"The climb is still at work. Call wait again.\n{brief(views.agent_line(now), 'status')}"


def memory(search: str = "", page: Page = 1) -> str:
    """What the climb has learned, and a list of its memories. With `search`, the memories that match best."""
    return paged(printed(memories.memory, search=search or None), "memory", page)


def read_memory(memory: Id, page: Page = 1) -> str:
    """One memory in full, with its sources."""
    return paged(printed(memories.show, memory_id=memory), f"memory {memory}", page)


TOOLS = (status, history, queue, nodes, show, diff, curves, read_log, wait, memory, read_memory)
