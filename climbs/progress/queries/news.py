"""When a climb has news enough to pay for a new summary."""

from datetime import datetime, timedelta
from itertools import takewhile

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.models import Climb, Job, Step

MEMORY_CHANGED = "memory_changed"
"""The kind of event by which memory tells of its news."""
VERDICTS_IN_A_SUMMARY = 5
TRIALS_IN_A_SUMMARY = 25
GAP_AFTER_PEOPLE = timedelta(minutes=1)
GAP_AFTER_RESULTS = timedelta(minutes=10)
LONGEST_WAIT_FOR_PLANS = timedelta(minutes=30)
MAX_DOUBLINGS = 6


def verdicts_of(climb: Climb) -> QuerySet[Job]:
    """The new ideas that have been tried to the end."""
    tried = climb.jobs.filter(kind=Job.Kind.EXPERIMENT, origin__in=Job.PROPOSED)
    return tried.filter(
        status__in=[Job.Status.MERGED, Job.Status.DISCARDED, Job.Status.INCONCLUSIVE, Job.Status.FAILED]
    )


def summary_is_due(climb: Climb, *, is_planning: bool) -> bool:
    """A summary that failed is not tried again without more news, and each failure in a row doubles the gap."""
    latest = list(
        climb.steps.filter(kind=Step.Kind.SUMMARIZE).reverse().values_list("created_at", "status")[:MAX_DOUBLINGS]
    )
    since = latest[0][0] if latest else climb.created_at
    if climb.status == Climb.Status.COMPLETED:
        return _has_last_results(climb, since)
    waited = timezone.now() - since
    if not climb.is_active or (is_planning and waited < LONGEST_WAIT_FOR_PLANS):
        return False
    failures = len(list(takewhile(lambda step: step[1] == Step.Status.FAILED, latest)))
    gap = waited / 2**failures if latest else timedelta.max
    return (gap >= GAP_AFTER_PEOPLE and _was_told(climb, since)) or (
        gap >= GAP_AFTER_RESULTS and _has_results(climb, since)
    )


def _was_told(climb: Climb, since: datetime) -> bool:
    return (
        climb.events.filter(kind=MEMORY_CHANGED, created_at__gt=since).exists()
        or climb.messages.filter(steers=True, created_at__gt=since).exists()
    )


def _has_results(climb: Climb, since: datetime) -> bool:
    merges = climb.jobs.filter(status=Job.Status.MERGED, ended_at__gt=since).exclude(origin=Job.Origin.BASELINE)
    verdicts = verdicts_of(climb).filter(ended_at__gt=since)
    ideas = verdicts.exclude(origin=Job.Origin.TUNER)
    return merges.exists() or ideas.count() >= VERDICTS_IN_A_SUMMARY or verdicts.count() >= TRIALS_IN_A_SUMMARY


def _has_last_results(climb: Climb, since: datetime) -> bool:
    """A completed climb's summary is the one that people read, so it gets a last one when all is in."""
    is_settling = climb.jobs.open(Job.Status.RUNNING, Job.Status.ANALYZING).exists()
    return not is_settling and verdicts_of(climb).filter(ended_at__gt=since).exists()
