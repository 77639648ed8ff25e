"""What a paused planner has seen, and whether anything is new since. All of it is read from the rows."""

from collections import Counter
from typing import TypedDict

from django.db.models import QuerySet

from autolab.climbs.core.totals import job_counts
from autolab.climbs.experiments.queries.jobs import workable_jobs
from autolab.climbs.fleet.queries import dispatch, pools
from autolab.climbs.models import Climb, Job, Run, Step

TRIALS_WORTH_A_PLAN = 25
_EVENTS = ("started", "settings_changed", "memory_changed", "cancelled")
_ENDINGS = (Job.Status.MERGED, Job.Status.DISCARDED, Job.Status.INCONCLUSIVE, Job.Status.FAILED, Job.Status.COMPLETED)


class Seen(TypedDict):
    """The state of a climb when a plan began. It has counts and ids and no times, so it depends on no clock."""

    main: int | None
    verdicts: int
    trials: int
    events: int
    promising: list[str]
    slots: int


def seen_now(climb: Climb) -> Seen:
    """The baseline and the tuner's trials count as no verdict. They teach the planner little unless main changes."""
    ideas = climb.jobs.exclude(origin__in=[Job.Origin.BASELINE, Job.Origin.TUNER])
    ended = Counter[str]()
    for (status, _, origin), number in job_counts(climb).items():
        ended[origin] += number if status in _ENDINGS else 0
    return Seen(
        main=climb.head_id,
        verdicts=ended.total() - ended[Job.Origin.BASELINE] - ended[Job.Origin.TUNER],
        trials=ended[Job.Origin.TUNER],
        events=climb.events.filter(kind__in=_EVENTS).count(),
        promising=list(ideas.open(Job.Status.CONFIRMING).exclude(screen=None).values_list("id", flat=True)),
        slots=slots_of(climb),
    )


def slots_of(climb: Climb) -> int:
    return dispatch.slot_count(climb) + pools.promised_slots(climb)


def has_news(climb: Climb, seen: Seen) -> bool:
    """Whether there is a verdict, a report, a new main or a word from a person that the planner has not seen."""
    now = seen_now(climb)
    is_same = (now["main"], now["verdicts"], now["events"]) == (seen["main"], seen["verdicts"], seen["events"])
    return climb.needs_replan or not is_same


def pause_of(climb: Climb) -> str:
    """The planner's pause, or an empty string if it has none or the pause is over."""
    if not climb.planner_pause or has_news(climb, climb.planner_seen):
        return ""
    return "" if climb.planner_pause == Climb.Pause.WAITING and _wait_is_over(climb) else climb.planner_pause


def _wait_is_over(climb: Climb) -> bool:
    """Whether there is nothing left to wait for, or there are slots that the planner did not choose to leave idle."""
    seen, now = climb.planner_seen, seen_now(climb)
    if not expects_results(climb) or now["slots"] > seen["slots"]:
        return True
    if climb.tune and now["trials"] >= seen["trials"] + TRIALS_WORTH_A_PLAN:
        return True  # A search that a person set may never end, so the planner cannot wait for its end.
    has_new_result = not set(now["promising"]) <= set(seen["promising"])
    return has_new_result and climb.runs.filter(status__in=Run.OPEN).count() < now["slots"]


def expects_results(climb: Climb) -> bool:
    return climb.can_tune or workable_jobs(climb).exists() or climb.jobs.open(Job.Status.RESEARCHING).exists()


def open_ideas(climb: Climb) -> QuerySet[Job]:
    """The open jobs that the planner should see end before it gives up."""
    return climb.jobs.open(*Job.OPEN, Job.Status.RESEARCHING).exclude(origin=Job.Origin.TUNER)


def was_asked_to_change_approach(climb: Climb) -> bool:
    """Whether a plan has been asked that, since main's code last changed or a person last had the climb try again."""
    plans = climb.steps.filter(kind=Step.Kind.PLAN, created_at__gte=climb.resumed_at)
    return plans.filter(state__asked_to_change_on=climb.main.structure).exists()
