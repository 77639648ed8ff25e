"""How far a climb is from the limits that end it."""

import sys
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.core.totals import job_counts
from autolab.climbs.models import Climb, Job, Run, Step
from autolab.common.figures import count, figure

STOP_CHECK_EVERY = timedelta(minutes=15)
STOP_POLICY_MET = "The stop policy is met."


def experiments_left(climb: Climb) -> int:
    if is_out_of_hours(climb):
        return 0
    if climb.max_experiments is None:
        return sys.maxsize
    groups = job_counts(climb).items()
    proposed = sum(n for (status, _, origin), n in groups if origin in Job.PROPOSED and status != Job.Status.CANCELLED)
    return max(0, climb.max_experiments - proposed + never_coded(climb).count())


def never_coded(climb: Climb) -> QuerySet[Job]:
    """The ideas that the coder gave up before any run. They are not experiments that the limit counts."""
    return climb.jobs.filter(status=Job.Status.FAILED, origin__in=Job.PROPOSED, revision=None, codings=0)


def is_out_of_hours(climb: Climb) -> bool:
    if climb.max_hours is None or climb.started_at is None:
        return False
    return timezone.now() - climb.started_at >= timedelta(hours=climb.max_hours)


def endings(climb: Climb) -> dict[str, str]:
    """For each setting that can complete the climb, the words by which its `completion` says so."""
    words = {"stop_policy": STOP_POLICY_MET}
    if climb.max_hours is not None:
        words["max_hours"] = f"The climb reached its limit of {climb.max_hours:g} hours."
    if climb.max_experiments is not None:
        words["max_experiments"] = f"The climb reached its limit of {count(climb.max_experiments, 'experiment')}."
    if climb.target is not None:
        words["target"] = f"the target was {figure(climb.target)}."
    return words


def limit_reached(climb: Climb) -> str:
    """The setting that allows no more experiments, if one does."""
    return "max_hours" if is_out_of_hours(climb) else "" if experiments_left(climb) else "max_experiments"


def why_no_more(climb: Climb) -> str:
    """Which limit allows no more experiments, and how to raise it. Empty if there is room."""
    if not (setting := limit_reached(climb)):
        return ""
    command = f"autolab settings --{setting.replace('_', '-')} N"
    return f"{endings(climb)[setting]}\nRaise the limit in its settings, as with `{command}`."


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
