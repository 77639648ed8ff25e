"""The tools that change something. A docstring is its tool's description.

None merges or reverts: only the verdict rule and people move main.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from autolab.cli import options, output, session, starting_point, waiting
from autolab.cli.commands import check as checks
from autolab.cli.commands import code, experiments, memory, steering, taking
from autolab.cli.commands import research as deep_research
from autolab.cli.mcp.answers import Id, brief, printed, without_hidden_metrics
from autolab.cli.mcp.reading import MAX_WAIT_S, Seconds
from autolab.common.errors import Refused

Folder = Annotated[str, Field(description="The folder that `take` gave.")]
Minutes = Annotated[int, Field(ge=1, le=24 * 60)]
Urls = Annotated[tuple[str, ...], Field(description="URLs of its sources.")]


def _work_in(folder: str) -> None:
    path = (session.folder() / Path(folder).expanduser()).resolve()
    if not path.is_dir():
        raise Refused(f"There is no folder {path}.")
    options.give("folder", path)


def _signed(text: str) -> str:
    """The lab trusts what people write, so it must be able to tell when their agent wrote it."""
    if not text.strip():
        raise Refused("Give some text.")
    return f"{text.rstrip()}\n\n(Written by a coding agent, {options.given('agent')}.)"


def submit(
    idea: Annotated[str, Field(description="What this tries, and why.")],
    name: str = "",
    references: Urls = (),
    alone: Annotated[bool, Field(description="Leave out earlier experiments' edits that are not in main.")] = False,
    folder: Annotated[str, Field(description="Another workspace than this one.")] = "",
) -> str:
    """Queue the workspace's files as an experiment. The workspace then holds that experiment."""
    _work_in(folder)
    with session.workspace_lock:
        return brief(
            printed(experiments.submit, idea=idea, name=name, references=references, alone=alone or None), "job"
        )


def submit_idea(idea: str, name: str = "", references: Urls = ()) -> str:
    """Queue an idea with no code, for AutoLab's own coder or for whoever takes it."""
    return brief(printed(experiments.submit, idea=idea, name=name, references=references, no_code=True), "job")


def take(job: Id = "", minutes: Minutes = 60) -> str:
    """Take a queued idea to code, by default the first. Returns its brief, and a new folder with main's files."""
    taken = printed(taking.take, job_id=job, lease_s=60 * minutes, agent=options.given("agent")).removesuffix(
        taking.NEXT_STEP
    )
    advice = "Edit only the files in that folder, then call hand_in. If a file tool refuses it as ignored, use a shell."
    return f"{brief(taken, 'idea')}\n{advice}"


def hand_in(folder: Folder) -> str:
    """Send a taken idea's folder as its code. If a change breaks the climb's file rules, undo it and call again."""
    _work_in(folder)
    with session.workspace_lock:
        return brief(printed(taking.hand_in), "job")


def renew(folder: Folder, minutes: Minutes = 60) -> str:
    """Keep a taken idea for this long from now."""
    _work_in(folder)
    return brief(printed(taking.take, renew=True, lease_s=60 * minutes), "job")


def give_back(folder: Folder) -> str:
    """Return a taken idea to the queue, for someone else to code."""
    _work_in(folder)
    return brief(printed(taking.give_back), "job")


def checkout(target: Annotated[str, Field(description="`main`, or a job's id.")] = "main") -> str:
    """Put main's files, or an experiment's, into the workspace. It refuses to lose edits that were not submitted."""
    with session.workspace_lock:
        return printed(code.checkout, target=target)


def pull() -> str:
    """Update the workspace to main, keeping the edits that were not submitted."""
    with session.workspace_lock:
        return printed(code.pull)


def check(
    run: Annotated[str, Field(description="Only to go on waiting for an earlier check.")] = "",
    seconds: Seconds = MAX_WAIT_S,
) -> str:
    """Run main once, to see that its score is read from the right line. The run counts toward no verdict."""
    climb = session.current_climb()
    with output.captured() as lines:
        if not run:
            with session.workspace_lock:
                starting_point.offer_to_push(climb, "`autolab push` sends them.")
            run = climb.post("checks/")["id"]
        for seen in waiting.polls(lambda: climb.get(f"runs/{session.segment(run)}/"), min(seconds, MAX_WAIT_S)):
            if seen["purpose"] == "final":
                raise Refused("That run is part of the held-out test, which no model may see.")
            if seen["status"] not in ("ready", "running"):
                try:
                    checks.report(checks.outcome_of(seen))
                except Refused as error:
                    raise Refused(brief(without_hidden_metrics("\n".join([*lines, str(error)])), "check")) from error
                return brief(without_hidden_metrics("\n".join(lines)), "check")
    state = brief([f"It is {seen['status']}. {seen['problem']}", *lines], "check")
    return f'The check has not ended. Call check again with run="{seen["id"][:8]}".\n{state}'


def remember(text: str, title: str = "", jobs: tuple[str, ...] = (), references: Urls = ()) -> str:
    """Save a lesson in the climb's memory, which AutoLab's own agent reads when it plans. `jobs` are its evidence."""
    fields = {"title": title or None, "jobs": jobs, "references": references}
    return brief(printed(memory.add, text=_signed(text), **fields), "memory")


def research(question: str, depth: Literal["quick", "standard", "deep"] = "standard", context: str = "") -> str:
    """Have the climb's model answer a question from papers and the web, which costs money. `wait` gives the report."""
    return brief(printed(deep_research.start, question=question, depth=depth, context=context), "job")


def say(text: str) -> str:
    """Steer AutoLab's own agent. It follows this in all later steps, so pass on only what the person wants."""
    return brief(printed(steering.say, text=_signed(text)), "status")


def start() -> str:
    """Start the climb, resume it, or have it try again when it needs attention."""
    with session.workspace_lock:
        return brief(printed(steering.start), "status")


def stop(now: Annotated[bool, Field(description="Cancel running experiments too.")] = False) -> str:
    """Stop the climb. Running experiments finish, and queued ones are kept."""
    return brief(printed(steering.stop, now=now), "status")


def move_to_top(job: Id) -> str:
    """Move an experiment to the front of the queue."""
    return brief(printed(steering.top, job_id=job), "job")


def retry(job: Id) -> str:
    """Try an experiment that has ended again, on current main."""
    return brief(printed(experiments.retry, job_id=job), "job")


def cancel(job: Id) -> str:
    """Cancel a job, and kill its runs."""
    return brief(printed(experiments.cancel, job_id=job), "job")


ADDING = (submit_idea, take, hand_in, renew, give_back, check, remember, research, say, start, move_to_top, retry)
DESTRUCTIVE = (submit, checkout, pull, stop, cancel)
"""They can end runs, or change the workspace's files."""
