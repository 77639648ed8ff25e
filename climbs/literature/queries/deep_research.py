"""Whether a deep research job may start."""

import math
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.billing.queries import allowances
from autolab.climbs.models import Climb, Job
from autolab.common.figures import count

AT_ONCE = 2
DAILY_BY_PEOPLE = 30
DAILY_BY_AGENT = 8
DAY = timedelta(hours=24)


def research_jobs(climb: Climb) -> QuerySet[Job]:
    return climb.jobs.filter(kind=Job.Kind.RESEARCH)


def running_research(climb: Climb) -> QuerySet[Job]:
    return climb.jobs.filter(status=Job.Status.RESEARCHING)


def asked_before(climb: Climb, question: str) -> Job | None:
    """An earlier job with this question, unless it failed. Cancelled jobs count, so the agent does not restart them."""
    return research_jobs(climb).filter(idea__iexact=question).exclude(status=Job.Status.FAILED).last()


def why_none_can_start(climb: Climb, *, by_agent: bool = False) -> str:
    """Why no job can start and when to try again, or an empty string. It is reliable only under the climb's lock."""
    return (
        _why_unavailable(climb, by_agent)
        or _why_no_budget_or_model(climb)
        or _daily_limit(climb, by_agent)
        or _concurrency_limit(climb)
    )


def _why_unavailable(climb: Climb, by_agent: bool) -> str:
    """People may do research before the first start, and after the climb has completed."""
    if not climb.internet:
        return "Internet research is off for this climb. Try again after `autolab settings --internet on`."
    if climb.status == Climb.Status.STOPPED or (by_agent and not climb.is_active):
        return "The climb is stopped, so no research starts. Try again after `autolab start`."
    if not climb.model_name:
        return "Deep research needs a model. Try again after setting AUTOLAB_MODEL or `autolab settings --model`."
    return ""


def _why_no_budget_or_model(climb: Climb) -> str:
    for allowance in allowances(climb, climb.owner):
        if allowance.left_usd <= 0:
            return f"Nothing is left of {allowance.name}. {allowance.way_out} Then try again."
    if climb.trouble in (Climb.Trouble.MONEY, Climb.Trouble.MODEL, Climb.Trouble.INTERNAL_ERROR):
        return f"Research cannot start until this is fixed: {climb.attention}"
    return ""


def _daily_limit(climb: Climb, by_agent: bool) -> str:
    """Cancelled and failed jobs count too, since they spent money and called the search services."""
    who, limit = ("The agent has", DAILY_BY_AGENT) if by_agent else ("People have", DAILY_BY_PEOPLE)
    recent = research_jobs(climb).filter(research__by_agent=by_agent, created_at__gt=timezone.now() - DAY)
    starts = list(recent.reverse().values_list("created_at", flat=True)[:limit])
    if len(starts) < limit:
        return ""
    hours, minutes = divmod(max(1, math.ceil((starts[-1] + DAY - timezone.now()).total_seconds() / 60)), 60)
    wait = " and ".join(count(number, unit) for number, unit in ((hours, "hour"), (minutes, "minute")) if number)
    return f"{who} started {limit} deep research jobs in 24 hours, which is the limit. Try again in {wait}."


def _concurrency_limit(climb: Climb) -> str:
    running = [job.short_id for job in running_research(climb)]
    if len(running) < AT_ONCE:
        return ""
    return (
        f"{AT_ONCE} deep research jobs are running, which is the limit: {' and '.join(running)}.\n"
        "Try again when one has ended, or end one with `autolab research cancel ID`."
    )
