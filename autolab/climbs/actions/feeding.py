"""Keeping enough experiments planned and coded that a freed slot always finds one ready."""

from autolab.climbs.actions import steps
from autolab.climbs.actions.turn import Turn
from autolab.climbs.models import Job, Step
from autolab.climbs.queries import backlog, limits


def feed(turn: Turn) -> bool:
    climb = turn.climb
    if not climb.is_active:
        return False
    under_way = set(climb.steps.filter(status__in=Step.OPEN).values_list("kind", "job"))
    room = backlog.room(climb)
    due: list[tuple[Step.Kind, Job | None]] = [(kind, None) for kind in room if room[kind] > 0]
    if Step.Kind.PLAN in room and climb.needs_replan:
        due.append((Step.Kind.PLAN, None))
    if climb.model_name:
        due += [(Step.Kind.CODE, job) for job in backlog.next_to_code(climb)]
        due += [(Step.Kind.STOP_CHECK, None)] * limits.stop_policy_is_due(climb)
    for kind, job in due:
        if (kind, job.id if job else None) not in under_way:
            with turn.writing(*filter(None, [job])) as climb:
                steps.schedule(climb, kind, job)
            return True
    return False
