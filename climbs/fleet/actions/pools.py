"""Registering a pool for a climb, syncing with its launcher, and stopping it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Fenced, Forbidden, Missing
from autolab.climbs.core.locks import from_now, locked, record, update
from autolab.climbs.fleet.actions import machines
from autolab.climbs.fleet.queries import pools
from autolab.climbs.models import Climb, Machine, Pool, Role, User
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from autolab.common.protocol import ProviderState


@dataclass(frozen=True)
class Orders:
    launch: list[dict[str, str]]
    keep: list[str]
    release: list[str]
    is_open: bool


def offer(user: User, climb: Climb, name: str, launcher: str, **terms: Any) -> Pool:
    """Create or update a pool. A launcher that offers an existing pool takes over its machines, with the new terms."""
    require_role(user, climb, Role.RESEARCHER)
    with locked(climb.id) as climb:
        if before := climb.pools.filter(owner=user, name=name).first():
            _check_takeover(before, launcher, terms["provider"])
        now = timezone.now()
        fresh = {"launcher": launcher, "is_open": True, "offered_at": now, "seen_at": now, "needed_at": now}
        pool, _ = climb.pools.update_or_create(owner=user, name=name, defaults=terms | fresh | {"problem": ""})
        for interrupted in pool.machines.filter(state=Machine.State.LAUNCHING):
            machines.release(interrupted, "Its launcher ended during the launch.")
        machines.reset_failures(pool)
        record(climb, "pool_offered", name, user)
        steps.advance_soon(climb)
    return pool


def _check_takeover(pool: Pool, launcher: str, provider: str) -> None:
    if pool.launcher != launcher and pool.is_online:
        raise Refused(f"Another launcher is serving pool {pool}. Give this one its own --name.")
    if pool.provider != provider and pool.machines.exclude(state=Machine.State.GONE).exists():
        raise Refused(f"Pool {pool} still has machines from {pool.get_provider_display()}. Use another --name.")


def stop(user: User, pool: Pool, *, now: bool = False) -> None:
    """Release idle machines at once, and busy ones when their runs end. With `now`, release them all at once."""
    require_role(user, pool.climb, Role.VIEWER if pool.owner == user else Role.ADMIN)
    with locked(pool.climb_id) as climb:
        pool = climb.pools.get(pk=pool.pk)
        if pool.is_open:
            update(pool, is_open=False)
            record(climb, "pool_stopped", pool.name, user)
        machines.reset_failures(pool)
        if now:
            machines.release_all(climb, f"{user} stopped the pool.", pool)
        machines.reconcile(climb)


def exchange(user: User, pool: Pool, launcher: str, sightings: Sequence[Mapping[str, Any]], problem: str) -> Orders:
    """Record the machine states that the launcher saw, and return which to launch, keep and release.

    It is safe to repeat a call.
    """
    if pool.owner != user:
        raise Forbidden(f"Only {pool.owner} can serve pool {pool}.")
    require_role(user, pool.climb, Role.RESEARCHER)
    if not Pool.objects.filter(pk=pool.pk, launcher=launcher).update(seen_at=timezone.now(), problem=problem):
        if not Pool.objects.filter(pk=pool.pk).exists():  # Told of a takeover, it would leave its machines running.
            raise Missing(f"Pool {pool} has just been deleted.")
        raise Fenced(f"Another launcher has taken over pool {pool}, with its machines.")
    ordered = []
    if sightings or pools.machines_to_start(pools.Supply(pool)):  # Most calls change nothing, and need no lock.
        with locked(pool.climb_id) as climb:
            pool = climb.pools.get(pk=pool.pk)
            for sighting in sightings:
                _record_sighting(pool, **sighting)
            ordered = [machines.order(pool) for _ in range(pools.machines_to_start(pools.Supply(pool)))]
    return _orders(pool, ordered)


def _record_sighting(pool: Pool, name: str, state: str, reason: str, age_s: float) -> None:
    if machine := pool.machines.filter(id__startswith=name.removeprefix(pool.prefix)).first():
        machines.record_state(machine, ProviderState(state), reason, from_now(-age_s))


def _orders(pool: Pool, ordered: list[tuple[Machine, str]]) -> Orders:
    live = list(pool.machines.exclude(state=Machine.State.GONE))
    return Orders(
        launch=[{"name": machine.name, "node": machine.node_name, "join_token": token} for machine, token in ordered],
        keep=[machine.name for machine in live if machine.state in Machine.WANTED],
        release=[machine.name for machine in live if machine.state == Machine.State.RELEASING],
        is_open=pool.is_open,
    )
