"""How far a climb is from the limits that end it."""

import sys
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.models import Climb, Job, Run, Step

STOP_CHECK_EVERY = timedelta(minutes=15)


def experiments_left(climb: Climb) -> int:
    if is_out_of_hours(climb):
        return 0
    if climb.max_experiments is None:
        return sys.maxsize
    proposed = climb.jobs.filter(origin__in=Job.PROPOSED).exclude(status=Job.Status.CANCELLED)
    return max(0, climb.max_experiments - proposed.count() + never_coded(climb).count())


def never_coded(climb: Climb) -> QuerySet[Job]:
    """The ideas that the coder gave up before any run. They are not experiments that the limit counts."""
    return climb.jobs.filter(status=Job.Status.FAILED, origin__in=Job.PROPOSED, revision=None, codings=0)


def is_out_of_hours(climb: Climb) -> bool:
    if climb.max_hours is None or climb.started_at is None:
        return False
    return timezone.now() - climb.started_at >= timedelta(hours=climb.max_hours)


def stop_policy_is_due(climb: Climb) -> bool:
    """Whether to check the stop policy now.

    It is checked after each verdict. While runs are going it is also checked every 15 minutes, because a policy may
    depend on time, as in "stop at midnight".
    """
    if not climb.stop_policy or climb.baseline_id is None or climb.resumed_at is None:
        return False
    last = climb.steps.filter(kind=Step.Kind.STOP_CHECK).values_list("created_at", flat=True).last()
    since = max(last or climb.resumed_at, climb.resumed_at)
    has_new_verdict = climb.jobs.filter(ended_at__gt=since).exclude(status=Job.Status.CANCELLED).exists()
    is_working = climb.runs.filter(status=Run.Status.RUNNING).exists()
    return has_new_verdict or (is_working and timezone.now() - since > STOP_CHECK_EVERY)
