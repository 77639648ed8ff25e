"""How many experiments should be queued to keep the slots busy, and how many the planner and the tuner each add."""

import math
from datetime import timedelta
from statistics import median
from typing import Any

from django.db.models import Case, QuerySet, When
from django.utils import timezone

from autolab.climbs.core import limits
from autolab.climbs.experiments.queries.planner import slots_of
from autolab.climbs.experiments.rules import lookahead
from autolab.climbs.models import Climb, Job, Run, Step

MAX_CODERS = 12
ASSUME_WORKING_AFTER_S = 60
"""A baseline that has run this long is unlikely to crash, so planning need not wait for its score."""


def jobs_wanted(climb: Climb) -> dict[Step.Kind, int]:
    """How many experiments the tuner and the planner should each add now. A paused planner is left out."""
    if not (climb.proposes and _main_works(climb) and (slots := slots_of(climb))):
        return {}
    sources = {}
    if climb.can_tune:
        sources[Step.Kind.TUNE] = Job.Origin.TUNER
    if climb.model_name and not climb.planner_pause:
        sources[Step.Kind.PLAN] = Job.Origin.AGENT
    if not sources:
        return {}
    # An outside agent may keep an idea for hours, and the slots must not wait for it.
    waiting = list(climb.jobs.open(*Job.BACKLOG).filter(taken_until=None).values_list("origin", flat=True))
    share = math.ceil(slots / len(sources))
    depth = {Step.Kind.TUNE: lookahead.trial_depth(share, climb.run_s)}
    if Step.Kind.PLAN in sources:
        depth[Step.Kind.PLAN] = lookahead.depth(share, *_lead_and_run_s(climb))
    left = limits.experiments_left(climb)
    return {kind: min(left, depth[kind] - waiting.count(origin)) for kind, origin in sources.items()}


def _lead_and_run_s(climb: Climb) -> tuple[float | None, float | None]:
    """The lead time to plan and code an idea, and the duration of a run, from the medians of recent ones."""

    def typical_s(rows: QuerySet[Any], end: str) -> float | None:
        spans = rows.exclude(started_at=None).values_list("started_at", end)[:7]
        return median((finish - start).total_seconds() for start, finish in spans) if spans else None

    done = climb.steps.filter(status=Step.Status.DONE).order_by("-id")
    plan_s, code_s = (typical_s(done.filter(kind=kind), "ended_at") for kind in (Step.Kind.PLAN, Step.Kind.CODE))
    run_s = typical_s(climb.runs.filter(status=Run.Status.SUCCEEDED).order_by("-seed"), "finished_at")
    # Planning counts twice: a slot that becomes free just after a plan began waits for it, and then for the next.
    return plan_s and 2 * plan_s + (code_s or 2 * plan_s), run_s


def _main_works(climb: Climb) -> bool:
    if climb.baseline_id is not None:
        return True
    long_ago = timezone.now() - timedelta(seconds=ASSUME_WORKING_AFTER_S)
    return climb.runs.filter(revision=climb.main, status=Run.Status.RUNNING, claimed_at__lt=long_ago).exists()


def next_to_code(climb: Climb) -> list[Job]:
    """The jobs to code: those already begun, then in queue order. Until main works, only the baseline is coded."""
    uncoded = climb.jobs.open(Job.Status.QUEUED, Job.Status.CODING).filter(taken_until=None)
    if not _main_works(climb):
        uncoded = uncoded.filter(origin=Job.Origin.BASELINE)
    begun_first = Case(When(status=Job.Status.CODING, then=0), default=1)
    in_order = list(uncoded.order_by(begun_first, "rank", "created_at")[:MAX_CODERS])
    # With no node, coding the agent's own ideas would cost money, and the code would go stale before it ran.
    return in_order if not in_order or slots_of(climb) else [job for job in in_order if job.origin != Job.Origin.AGENT]


def queue_of(climb: Climb) -> QuerySet[Job]:
    return climb.jobs.open(*Job.BACKLOG).order_by("rank", "created_at")
