"""Whether enough has happened in a climb to justify the cost of a new summary."""

from collections import Counter
from datetime import datetime, timedelta
from itertools import takewhile

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.core.totals import job_counts
from autolab.climbs.models import Climb, Job, Step
from autolab.climbs.progress.queries.score_history import VERDICTS

MEMORY_CHANGED = "memory_changed"
"""The kind of event that is recorded when the climb's memory changes."""
VERDICTS_IN_A_SUMMARY = 5
TRIALS_IN_A_SUMMARY = 25
GAP_AFTER_PEOPLE = timedelta(minutes=1)
GAP_AFTER_RESULTS = timedelta(minutes=10)
LONGEST_WAIT_FOR_PLANS = timedelta(minutes=30)
MAX_DOUBLINGS = 6


def verdicts_of(climb: Climb) -> QuerySet[Job]:
    """The experiments from people, the agent and the tuner that have ended, other than by being cancelled."""
    return climb.jobs.filter(kind=Job.Kind.EXPERIMENT, origin__in=Job.PROPOSED, status__in=VERDICTS)


def verdicts_by_origin(climb: Climb) -> Counter[str]:
    """How many of `verdicts_of` each origin has."""
    counts = Counter[str]()
    for (status, kind, origin), number in job_counts(climb).items():
        if kind == Job.Kind.EXPERIMENT and origin in Job.PROPOSED and status in VERDICTS:
            counts[origin] += number
    return counts


def summary_is_due(climb: Climb, *, is_planning: bool) -> bool:
    """Whether to write a new summary.

    A failed summary is retried only after something new happens, and each failure in a row doubles the minimum wait.
    """
    latest = list(
        climb.steps.filter(kind=Step.Kind.SUMMARIZE).reverse().values_list("created_at", "status")[:MAX_DOUBLINGS]
    )
    since = latest[0][0] if latest else climb.created_at
    if climb.status == Climb.Status.COMPLETED:
        return _has_final_results(climb, since)
    waited = timezone.now() - since
    if not climb.is_active or (is_planning and waited < LONGEST_WAIT_FOR_PLANS):
        return False
    failures = len(list(takewhile(lambda step: step[1] == Step.Status.FAILED, latest)))
    gap = waited / 2**failures if latest else timedelta.max
    return (gap >= GAP_AFTER_PEOPLE and _has_new_input(climb, since)) or (
        gap >= GAP_AFTER_RESULTS and _has_results(climb, since)
    )


def _has_new_input(climb: Climb, since: datetime) -> bool:
    return (
        climb.events.filter(kind=MEMORY_CHANGED, created_at__gt=since).exists()
        or climb.messages.filter(steers=True, created_at__gt=since).exists()
    )


def _has_results(climb: Climb, since: datetime) -> bool:
    merges = climb.jobs.filter(status=Job.Status.MERGED, ended_at__gt=since).exclude(origin=Job.Origin.BASELINE)
    verdicts = verdicts_of(climb).filter(ended_at__gt=since)
    ideas = verdicts.exclude(origin=Job.Origin.TUNER)
    return merges.exists() or ideas.count() >= VERDICTS_IN_A_SUMMARY or verdicts.count() >= TRIALS_IN_A_SUMMARY


def _has_final_results(climb: Climb, since: datetime) -> bool:
    """Whether a completed climb needs a final summary. People read that one, so it waits for the last results."""
    has_work_left = climb.jobs.open(Job.Status.RUNNING, Job.Status.ANALYZING).exists()
    return not has_work_left and verdicts_of(climb).filter(ended_at__gt=since).exists()
