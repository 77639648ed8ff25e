"""Retrying a job that has ended, whether it is an experiment or deep research."""

from autolab.climbs.core.access import require_role
from autolab.climbs.experiments.actions.submissions import submit_again
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.models import Job, Role, User
from autolab.common.errors import Refused


def retry(user: User, source: Job) -> Job:
    climb = source.climb
    require_role(user, climb, Role.RESEARCHER)
    if not source.has_ended:
        raise Refused(f"{source.short_id} is still {source.status}, so there is nothing to retry yet.")
    if source.is_research:
        return deep_research.start(
            user, climb, source.research.question, source.research.context, source.research.depth
        )
    return submit_again(user, source)
