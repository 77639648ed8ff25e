"""The order in which waiting experiments are coded and run."""

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record
from autolab.climbs.experiments.queries.backlog import queue_of
from autolab.climbs.experiments.rules import ranks
from autolab.climbs.models import Climb, Job, Role, User
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused


def move_to_top(user: User, job: Job) -> Job:
    return move(user, job, place=1)


def move(user: User, job: Job, *, place: int = 1, before: Job | None = None, after: Job | None = None) -> Job:
    """Put a job next to another, or else at a place, counted from 1. A place past the end is the last."""
    require_role(user, job.climb, Role.RESEARCHER)
    if job in (before, after):
        raise Refused(f"{job.short_id} cannot be moved next to itself. Name another job.")
    with locked(job.climb_id) as climb:
        queue = list(queue_of(climb).only("climb", "rank"))
        for each in filter(None, (job, before, after)):
            each.refresh_from_db()
            if each not in queue:
                raise Refused(f"{each.short_id} is {each.status}, so it is not in the queue.")
        queue.remove(job)
        index = queue.index(before) if before else queue.index(after) + 1 if after else min(place - 1, len(queue))
        new_ranks = ranks.with_one_inserted([each.rank for each in queue], index, Job.RANK_OF_PEOPLE)
        queue.insert(index, job)
        for each, rank in zip(queue, new_ranks, strict=True):
            each.rank = rank
        Job.objects.bulk_update(queue[: index + 1], ["rank"], batch_size=200)
        record(climb, "queue_reordered", str(job), user)
        steps.advance_soon(climb)
    return job


def first_rank_for_agent(climb: Climb) -> int:
    """A rank that puts a job ahead of the agent's earlier ideas, but behind every job that a person queued."""
    return min([0, *queue_of(climb).filter(rank__gt=Job.RANK_OF_PEOPLE).values_list("rank", flat=True)]) - 1
