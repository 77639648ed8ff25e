"""Queueing and cancelling runs."""

from dataclasses import replace

from django.db.models import F, QuerySet
from django.utils import timezone

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, update
from autolab.climbs.fleet.queries import dispatch, pools
from autolab.climbs.fleet.queries.obstacles import HOW_TO_CONFINE
from autolab.climbs.fleet.rules.placement import place
from autolab.climbs.models import Climb, Job, Revision, Role, Run, User
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.errors import Refused

_PRIORITY = {Purpose.CHECK: 0, Purpose.CONFIRM: 1, Purpose.REPEAT: 1, Purpose.SCREEN: 2, Purpose.SHORT: 2}


def queue_run(
    climb: Climb,
    revision: Revision,
    purpose: Purpose,
    job: Job | None = None,
    *,
    hardware: str = "",
    node: str = "",
    shared_seed: int | None = None,
) -> Run:
    update(climb, last_seed=climb.last_seed + 1)
    return Run.objects.create(
        climb=climb,
        job=job,
        revision=revision,
        purpose=purpose,
        seed=climb.last_seed,
        shared_seed=shared_seed,
        evaluation=climb.short_evaluation if purpose is Purpose.SHORT else climb.evaluation,
        priority=_PRIORITY[purpose if job or purpose is Purpose.CHECK else Purpose.REPEAT],
        wanted_class=hardware,
        wanted_node=node,
    )


def cancel_runs(runs: QuerySet[Run]) -> None:
    """Cancel runs, and delete those that never started. A node learns of it at its next heartbeat."""
    runs.filter(status=Run.Status.READY, attempt=0).delete()
    now = timezone.now()
    # The node's own times come with its report, which a cancelled run never gets.
    runs.filter(status=Run.Status.RUNNING).update(started_at=F("claimed_at"), finished_at=now)
    runs.filter(status__in=Run.OPEN).update(status=Run.Status.CANCELLED, ended_at=now)


def request_check(user: User, climb: Climb, node: str = "") -> Run:
    """Queue a check: a run of main that no verdict uses, and that starts even if the climb is not active."""
    require_role(user, climb, Role.RESEARCHER)
    with locked(climb.id) as climb:
        if not climb.main.run_command:
            raise Refused("This climb has no run command yet. Set one with `autolab settings --run CMD`.")
        require_a_node(climb, node=node)
        return queue_run(climb, climb.main, Purpose.CHECK, node=node)


def require_a_node(climb: Climb, *, node: str = "", hardware_class: str = "") -> None:
    """Refuse a check that no node could take. One that is set aside can, since a check is how it returns."""
    demand = replace(dispatch.usual_demand(climb, hardware_class), node=node, is_check=True)
    offers = dispatch.idle_offers(climb)
    if not any(place(demand, offer) for offer in offers) and not pools.could_run(climb, demand):
        if any(place(replace(demand, needs_sandbox=False), offer) for offer in offers):
            raise Refused(f"The online nodes cannot confine runs. {HOW_TO_CONFINE}")
        wanted = f"node {node}" if node else "node"
        raise Refused(f"No {wanted} that could run this is online. Start one with `autolab serve`.")


def cancel_check(user: User, run: Run) -> None:
    require_role(user, run.climb, Role.RESEARCHER)
    with locked(run.climb_id) as climb:
        cancel_runs(climb.runs.filter(pk=run.pk, purpose=Purpose.CHECK))
