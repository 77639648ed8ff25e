"""The periodic task that recovers from a lost Celery message, worker, node or git ref."""

import logging
from collections.abc import Callable, Iterable
from typing import TypeVar

from django.db import DatabaseError, connection
from django.utils import timezone
from django.utils.module_loading import import_string

from autolab.climbs.core import disk, uploads
from autolab.climbs.core.locks import locked
from autolab.climbs.engine.actions import alarms, step_failures, totalling
from autolab.climbs.experiments.actions import taking
from autolab.climbs.fleet.actions import leases
from autolab.climbs.models import Climb, Job, Step, Token
from autolab.climbs.steps import wakeups
from autolab.climbs.steps.actions import heartbeats, steps
from autolab.climbs.steps.queries import may_start

logger = logging.getLogger(__name__)
Row = TypeVar("Row")
_registered: list[str] = []


def register(duty: str) -> None:
    """Have every sweep call the function at this dotted path. It is for packages that this one may not import."""
    _registered.append(duty)


def sweep(*, is_thorough: bool = True) -> None:
    """Expire leases, resend due steps and call the registered functions.

    A thorough sweep also does the less urgent checks, which are most of an idle server's work.
    """
    heartbeats.record(heartbeats.Component.SWEEP)
    now, is_web_up = timezone.now(), not heartbeats.is_down(heartbeats.Component.WEB)
    open_steps = Step.objects.select_related("climb").defer("transcript")
    if is_web_up:
        _each(leases.silent_runs().only("climb"), leases.expire)
        _each(Job.objects.taken().filter(taken_until__lt=now).only("climb"), taking.expire)
    _each(open_steps.filter(status=Step.Status.RUNNING, lease_expires_at__lt=now), _expire_step)
    _each(open_steps.filter(status=Step.Status.WAITING, due_at__lte=now), _resend)
    _each(_registered, lambda path: import_string(path)())
    if is_thorough:
        active = list(Climb.objects.filter(status=Climb.Status.ACTIVE))
        _each(active if is_web_up else [], alarms.watch)
        _each(active, _advance)
        _each(Climb.objects.select_related("head"), _repair_branch)
        _each(totalling.climbs_behind(), totalling.catch_up)
        Token.objects.filter(expires_at__lt=now).delete()
        uploads.delete_abandoned()


def _each(rows: Iterable[Row], action: Callable[[Row], None]) -> None:
    """Call `action` on each row. A row that fails is left for the next sweep, and never blocks the rest."""
    for row in rows:
        try:
            action(row)
        except Climb.DoesNotExist:
            continue  # It has just been deleted.
        except Exception as error:
            if disk.is_full_disk_error(error) or (isinstance(error, DatabaseError) and not connection.is_usable()):
                raise  # The other rows would fail too.
            logger.exception("The sweep failed on %r.", row)


def _expire_step(step: Step) -> None:
    with locked(step.climb_id):
        overdue = Step.objects.filter(status=Step.Status.RUNNING, lease_expires_at__lt=timezone.now())
        if overdue.filter(pk=step.pk, attempt=step.attempt).exists():
            step_failures.handle_lost_worker(step)


def _resend(step: Step) -> None:
    if may_start(step, step.climb):
        wakeups.wake_worker(step)


def _advance(climb: Climb) -> None:
    """Schedule an advance, since time alone can change things: `--max-hours` is reached, or a node goes silent."""
    with locked(climb.id) as climb:
        steps.advance_soon(climb)


def _repair_branch(climb: Climb) -> None:
    climb.repository.point_branch(climb.main.commit)
