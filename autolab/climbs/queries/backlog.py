"""How much work should be waiting for the slots, and whose turn it is to supply it."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Case, When
from django.utils import timezone

from autolab.climbs.models import Climb, Job, Run, Step
from autolab.climbs.queries import dispatch, limits

MAX_CODERS = 8
SOUND_AFTER_S = 60
"""A baseline that has run this long is unlikely to crash, so planning need not wait for its score."""


def room(climb: Climb) -> dict[Step.Kind, int]:
    """How many experiments the tuner and the planner should each add now."""
    slots = dispatch.slot_count(climb)
    if not (climb.autogen and slots and _has_sound_main(climb)):
        return {}
    sources = {}
    if climb.can_tune:
        sources[Step.Kind.TUNE] = Job.Origin.TUNER
    if settings.MODEL:
        sources[Step.Kind.PLAN] = Job.Origin.AGENT
    waiting = list(climb.jobs.filter(status__in=Job.BACKLOG).values_list("origin", flat=True))
    # The planner works one experiment further ahead, because its ideas still have to be coded.
    depth = {kind: -(-slots // len(sources)) + (kind == Step.Kind.PLAN) for kind in sources}
    left = limits.experiments_left(climb)
    return {kind: min(left, depth[kind] - waiting.count(origin)) for kind, origin in sources.items()}


def _has_sound_main(climb: Climb) -> bool:
    if climb.baseline_id is not None:
        return True
    long_ago = timezone.now() - timedelta(seconds=SOUND_AFTER_S)
    return climb.runs.filter(revision=climb.main, status=Run.Status.RUNNING, claimed_at__lt=long_ago).exists()


def next_to_code(climb: Climb) -> list[Job]:
    """Those already begun, then people's ideas, then the agent's. Only the baseline is coded before main works."""
    uncoded = climb.jobs.filter(status__in=[Job.Status.QUEUED, Job.Status.CODING])
    if not _has_sound_main(climb):
        uncoded = uncoded.filter(origin=Job.Origin.BASELINE)
    urgency = Case(When(status=Job.Status.CODING, then=0), When(origin=Job.Origin.AGENT, then=2), default=1)
    return list(uncoded.order_by(urgency, "created_at")[:MAX_CODERS])
