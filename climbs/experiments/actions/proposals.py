"""The ideas, trials, code and analyses that the agent and the tuner store. Call each inside `step_transaction`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.utils import timezone

from autolab.climbs.core import limits
from autolab.climbs.core.locks import update
from autolab.climbs.experiments.actions import jobs
from autolab.climbs.experiments.queries.planner import Seen
from autolab.climbs.experiments.rules import results
from autolab.climbs.models import Climb, Job, Revision
from autolab.climbs.steps.actions.notices import notify
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.text import plain


@dataclass(frozen=True)
class Analysis:
    explanation: str
    notes: str
    veto: str = ""
    repair: str = ""


def begin_plan(climb: Climb) -> None:
    update(climb, needs_replan=False)
    resume_planner(climb)


def pause_planner(climb: Climb, pause: Climb.Pause, reason: str, seen: Seen) -> None:
    """Stop asking the planner until something is newer than `seen`."""
    reason = " ".join(reason.split())
    reason += "." if reason and reason[-1] not in ".!?…" else ""
    update(climb, planner_pause=pause, planner_reason=reason, planner_seen=seen)
    if pause == Climb.Pause.NOTHING_LEFT:
        notify(climb, "nothing_left", results.nothing_left(reason))


def resume_planner(climb: Climb) -> None:
    update(climb, planner_pause="", planner_reason="", planner_seen={})


def add_idea(
    climb: Climb, name: str, idea: str, instructions: str, rank: int, references: Sequence[Mapping[str, str]] = ()
) -> None:
    if climb.autogen and limits.experiments_left(climb):
        fields = {
            "name": name,
            "idea": idea,
            "instructions": instructions,
            "rank": rank,
            "references": list(references),
        }
        Job.objects.create(climb=climb, origin=Job.Origin.AGENT, **fields)


def withdraw(job: Job, reason: str) -> None:
    job.refresh_from_db()
    if job.origin != Job.Origin.AGENT or job.rank <= Job.RANK_OF_PEOPLE:
        raise Refused(f"{job.short_id} is not yours to withdraw: a person or the tuner put it there.")
    if job.is_taken:
        raise Refused(f"{job.short_id} is not yours to withdraw: {job.taker} is writing its code.")
    if job.status not in Job.BACKLOG:
        raise Refused(f"{job.short_id} is {job.status}, so it is no longer in the queue.")
    jobs.end(job, Job.Status.CANCELLED, f"The planner took it out of the queue. {reason}")


def hand_to_tuner(climb: Climb, specs: list[str], trials: int) -> None:
    """Give the tuner ranges to search and a number of trials, replacing any that the planner gave it before."""
    update(climb, agent_tune=specs, agent_trials_left=trials, tuned_out="")


def suggest_screen(climb: Climb, command: str) -> None:
    """It has no effect until a person makes it the climb's `--screen`."""
    update(climb, suggested_screen=command)


def add_trial(climb: Climb, job: Job, revision: Revision) -> None:
    if climb.autogen and limits.experiments_left(climb):
        job.save()
        jobs.make_ready(climb, job, revision)
        if climb.agent_tune:
            hand_to_tuner(climb, climb.agent_tune if climb.agent_trials_left > 1 else [], climb.agent_trials_left - 1)


def mark_tuning_exhausted(climb: Climb, structure: str) -> None:
    """Record that the tuner has tried every value for revisions with this `structure`."""
    update(climb, tuned_out=structure, agent_tune=[], agent_trials_left=0)


def fill_blanks(job: Job, **fields: str) -> None:
    """Set the name or the idea, unless a person locked it."""
    update(job, **{name: value for name, value in fields.items() if value and name not in job.locked})


def add_code(climb: Climb, job: Job, revision: Revision) -> None:
    jobs.make_ready(climb, job, revision)


def add_revert(job: Job, revision: Revision, edited: Sequence[str]) -> None:
    """End the job with its code, and leave main as it is. `edited` are the files that the agent itself changed."""
    revision.save()
    advice = f"Read its diff. If it is right, `autolab merge {job.short_id}` applies it."
    files = plain(some(edited)) or "no file"
    result = f"The agent wrote this revert, and edited {files} for it. Main is unchanged. {advice}"
    # Not `jobs.end`, which would cancel the step that is writing this.
    update(job, revision=revision, status=Job.Status.INCONCLUSIVE, result=result, ended_at=timezone.now())


def add_analysis(job: Job, analysis: Analysis) -> None:
    """The model can veto a merge or ask for a repair. It can never cause a merge."""
    update(job, notes=analysis.notes)
    if analysis.repair and job.screen and jobs.may_repair(job):
        jobs.request_repair(job, f"{job.result} The analyst's advice: {analysis.repair}", job.screen)
    elif job.score is not None and analysis.veto:
        update(job, review=Job.Review.VETOED, explanation=analysis.veto)
    else:
        update(job, review=Job.Review.PASSED, explanation=analysis.explanation)
