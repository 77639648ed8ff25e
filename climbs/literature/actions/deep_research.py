"""A deep research job's lifecycle: started, split into topics, researched, and reported or given up.

`start` takes the climb's lock. Call the other actions with the lock already held.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments.actions import jobs
from autolab.climbs.literature.queries.deep_research import asked_before, running_research, why_none_can_start
from autolab.climbs.models import Climb, Job, Research, Role, Step, Topic, User
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from autolab.common.sentences import title_of
from autolab.common.text import plain

MAX_QUESTION_CHARACTERS = 2000
MAX_CONTEXT_CHARACTERS = 10_000


def start(user: User | None, climb: Climb, question: str, context: str = "", depth: str = "standard") -> Job:
    """Start a deep research job. If `user` is None, the agent started it, and the agent's daily limit applies."""
    if user:
        require_role(user, climb, Role.RESEARCHER)
    question, context = plain(question).strip(), plain(context).strip()
    _check(question, context, depth)
    fields = {"kind": Job.Kind.RESEARCH, "origin": Job.Origin.RESEARCH, "status": Job.Status.RESEARCHING}
    with locked(climb.id) as climb:
        if reason := why_none_can_start(climb, by_agent=user is None):
            raise Refused(reason)
        if user is None and (earlier := asked_before(climb, question)):
            raise Refused(f"That question was already asked, as {earlier}.")
        job = Job.objects.create(climb=climb, author=user, name=title_of(question), idea=question, **fields)
        research = Research.objects.create(job=job, context=context, depth=depth, by_agent=user is None)
        if research.researchers == 1:
            assign(job, [question])
        else:
            steps.schedule(climb, Step.Kind.SPLIT, job)
        record(climb, "research_started", str(job), user)
    return job


def _check(question: str, context: str, depth: str) -> None:
    if not question:
        raise Refused("Deep research needs a question.")
    if depth not in Research.Depth.values:
        raise Refused(f"The depth must be one of {', '.join(Research.Depth.values)}.")
    limits = {"question": (question, MAX_QUESTION_CHARACTERS), "context": (context, MAX_CONTEXT_CHARACTERS)}
    for name, (text, limit) in limits.items():
        if len(text) > limit:
            raise Refused(f"The {name} has {len(text):,} characters, and the limit is {limit:,}.")


def cancel_all(climb: Climb, why: str) -> None:
    for job in running_research(climb):
        jobs.end(job, Job.Status.CANCELLED, why)


def assign(job: Job, questions: Sequence[str]) -> None:
    """Create a topic and a researcher's step for each question."""
    for question in questions:
        step = Step.objects.create(climb_id=job.climb_id, job=job, kind=Step.Kind.RESEARCH)
        Topic.objects.create(research_id=job.id, step=step, question=question)
        steps.announce(step)


def note_activity(step: Step, activity: str, *, searches: int = 0, opened: str = "", problem: str = "") -> None:
    """Record a researcher's progress on its topic. Other steps have no topic, so for them this does nothing."""
    for topic in Topic.objects.filter(step=step):
        read = topic.opened + [opened] * (opened not in ("", *topic.opened))
        update(topic, activity=activity, searches=topic.searches + searches, opened=read)
        update(topic, web_problem=problem or topic.web_problem)


def end_topic(climb: Climb, step: Step, findings: Sequence[Mapping[str, Any]], gaps: str) -> None:
    """Store a researcher's findings. After the last topic, schedule the report, or fail if nothing was found."""
    assert step.job
    update(Topic.objects.get(step=step), findings=list(findings), gaps=gaps, activity="", ended_at=timezone.now())
    topics = list(Topic.objects.filter(research_id=step.job.id))
    if not all(topic.ended_at for topic in topics):
        return
    if any(topic.findings for topic in topics):
        steps.schedule(climb, Step.Kind.REPORT, step.job)
    else:
        cause = next(filter(None, [*(topic.web_problem for topic in topics), *(topic.gaps for topic in topics)]), "")
        _end(climb, step, Job.Status.FAILED, f"No source was confirmed, so no report was written. {cause}")


def give_up(climb: Climb, step: Step, problem: str) -> None:
    """Handle a failed step. A research step leaves a gap in the report, and a split or report step fails the job."""
    if step.kind == Step.Kind.RESEARCH:
        end_topic(climb, step, [], f"The researcher failed. {problem}")
    else:
        _end(climb, step, Job.Status.FAILED, f"No report was written. {problem}")


def complete(
    climb: Climb, step: Step, title: str, summary: str, report: str, references: Sequence[Mapping[str, str]]
) -> None:
    assert step.job
    update(step.job.research, report=report)
    update(step.job, name=title, references=list(references))
    update(climb, needs_replan=True)
    _end(climb, step, Job.Status.COMPLETED, summary)


def _end(climb: Climb, step: Step, status: Job.Status, result: str) -> None:
    """End the job. Unlike `jobs.end`, this leaves its step open, so that it can save its transcript and finish."""
    assert step.job
    update(step.job, status=status, result=result.strip(), ended_at=timezone.now())
    record(climb, f"research_{status}", str(step.job))
