"""The order in which waiting experiments are coded and run."""

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.models import Climb, Job, Role, User
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused


def move_to_top(user: User, job: Job) -> Job:
    require_role(user, job.climb, Role.RESEARCHER)
    with locked(job.climb_id) as climb:
        job.refresh_from_db()
        if job.status not in Job.BACKLOG:
            raise Refused(f"{job.short_id} is {job.status}, so it is not in the queue.")
        update(job, rank=min(Job.RANK_OF_PEOPLE, *_ranks(climb)) - 1)
        record(climb, "queue_reordered", str(job), user)
        steps.advance_soon(climb)
    return job


def first_rank_for_agent(climb: Climb) -> int:
    """A rank that puts a job ahead of the agent's earlier ideas, but behind every job that a person queued."""
    return min([0, *(rank for rank in _ranks(climb) if rank > Job.RANK_OF_PEOPLE)]) - 1


def _ranks(climb: Climb) -> list[int]:
    return list(climb.jobs.open(*Job.BACKLOG).values_list("rank", flat=True))
