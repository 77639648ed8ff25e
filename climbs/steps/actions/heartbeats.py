"""Heartbeats of the server's components. After an outage, leases are extended, since nobody could renew them."""

from enum import StrEnum
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.core.locks import from_now
from autolab.climbs.models import Pulse, Run, Step


class Component(StrEnum):
    WEB = "web"
    SWEEP = "sweep"
    QUICK = "quick"
    THINKING = "thinking"


def silence_s(part: Component) -> float | None:
    """Seconds since the component's last heartbeat, or None if it has never sent one."""
    last = Pulse.objects.filter(name=part).values_list("at", flat=True).first()
    return None if last is None else (timezone.now() - last).total_seconds()


def is_down(part: Component) -> bool:
    return bool((silence_s(part) or 0) > settings.STALLED_AFTER_S)


def record(part: Component) -> None:
    """Record a heartbeat. Leases are extended first, so a sweep that sees the heartbeat does not expire them."""
    if part in (Component.WEB, Component.SWEEP) and is_down(part):
        _renew(Run.objects.filter(status=Run.Status.RUNNING), settings.RUN_LEASE_S)
        if part == Component.SWEEP:
            _renew(Step.objects.filter(status=Step.Status.RUNNING), settings.STEP_LEASE_S)
    Pulse.objects.bulk_create(
        [Pulse(name=part, at=timezone.now())], update_conflicts=True, update_fields=["at"], unique_fields=["name"]
    )


def _renew(rows: QuerySet[Any], lease_s: float) -> None:
    # Update one row at a time. The climbs are not locked, so locking several rows could deadlock with an action.
    for row in rows.only("pk"):
        rows.filter(pk=row.pk).update(lease_expires_at=from_now(lease_s))
