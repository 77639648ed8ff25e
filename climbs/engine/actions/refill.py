"""Scheduling steps so that a free slot always finds an experiment ready, and the climb's summary stays current."""

from autolab.climbs.core import limits
from autolab.climbs.experiments.actions import proposals
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries import backlog, planner
from autolab.climbs.models import Climb, Job, Step
from autolab.climbs.progress.queries import news
from autolab.climbs.steps.actions import steps

Work = tuple[Step.Kind, Job | None]


def resume_planner(turn: Turn) -> bool:
    if not turn.climb.planner_pause or planner.pause_of(turn.climb):
        return False
    with turn.writing() as climb:
        proposals.resume_planner(climb)
    return True


def refill_queue(turn: Turn) -> bool:
    climb = turn.climb
    under_way = set(climb.steps.filter(status__in=Step.OPEN).values_list("kind", "job"))
    due = _due(climb) if climb.is_active else []
    is_planning = (Step.Kind.PLAN, None) in (*due, *under_way)
    if climb.model_name and not climb.trouble and news.summary_is_due(climb, is_planning=is_planning):
        due.append((Step.Kind.SUMMARIZE, None))
    unscheduled = [(kind, job) for kind, job in due if (kind, job.id if job else None) not in under_way]
    if unscheduled:
        with turn.writing(*(job for _, job in unscheduled if job)) as climb:
            for kind, job in unscheduled:
                steps.schedule(climb, kind, job)
    return bool(unscheduled)


def _due(climb: Climb) -> list[Work]:
    wanted = backlog.jobs_wanted(climb)
    due: list[Work] = [(kind, None) for kind in wanted if wanted[kind] > 0]
    if Step.Kind.PLAN in wanted and climb.needs_replan:
        due.append((Step.Kind.PLAN, None))
    if climb.model_name:
        due += [(Step.Kind.CODE, job) for job in backlog.next_to_code(climb)]
        due += [(Step.Kind.STOP_CHECK, None)] * limits.stop_policy_is_due(climb)
    return due
