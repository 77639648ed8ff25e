"""The lifecycle of a step: schedule it, claim it under a lease, save its progress and finish it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.core.errors import Fenced
from autolab.climbs.core.locks import from_now, locked, update
from autolab.climbs.models import Climb, Job, Step
from autolab.climbs.steps import wakeups
from autolab.climbs.steps.queries import may_start


def schedule(climb: Climb, kind: Step.Kind, job: Job | None = None) -> None:
    """Queue a step, unless one of this kind is already waiting or running for the same climb and job.

    Call it under the climb's lock, in the transaction that makes the step necessary.
    """
    step = climb.steps.filter(kind=kind, job=job, status__in=Step.OPEN).defer("transcript").first()
    if step is None:
        announce(Step.objects.create(climb=climb, kind=kind, job=job))
    elif kind in Step.ROUTINE and step.status == Step.Status.RUNNING:
        # The running step may already have read the rows that this transaction changes, so it must run again.
        update(step, again=True)


def advance_soon(climb: Climb) -> None:
    schedule(climb, Step.Kind.ADVANCE)


def announce(step: Step) -> None:
    """Wake a worker for the step once the current transaction commits."""
    transaction.on_commit(partial(wakeups.wake_worker, step))


def claim(step_id: int) -> Step | None:
    due = Step.objects.filter(pk=step_id, status=Step.Status.WAITING, due_at__lte=timezone.now())
    climb_id = due.values_list("climb_id", flat=True).first()
    if climb_id is None:
        return None
    with locked(climb_id) as climb:
        step = due.first()
        if step is None or not may_start(step, climb):
            return None
        started_at = step.started_at if step.awaits_node else timezone.now()  # Its duration sets the queue's depth.
        times = {"started_at": started_at, "lease_expires_at": from_now(settings.STEP_LEASE_S)}
        update(step, status=Step.Status.RUNNING, attempt=step.attempt + 1, again=False, **times)
        if step.kind == Step.Kind.CODE:
            Job.objects.filter(steps=step, status=Job.Status.QUEUED).update(status=Job.Status.CODING)
        return step


def _still_claimed(step: Step) -> QuerySet[Step]:
    return Step.objects.filter(pk=step.pk, attempt=step.attempt, status=Step.Status.RUNNING)


def renew(step: Step) -> None:
    _still_claimed(step).update(lease_expires_at=from_now(settings.STEP_LEASE_S))


@contextmanager
def step_transaction(step: Step) -> Iterator[Climb]:
    """Lock the climb for a step's writes. Raises Fenced if this worker no longer owns the step, for any reason."""
    with locked(step.climb_id) as climb:
        if not _still_claimed(step).exists():
            raise Fenced(f"Step {step} was cancelled, or has passed to another worker.")
        yield climb


def save_progress(step: Step) -> None:
    """Save the transcript and state. Inside `step_transaction`, they commit with that block's other writes."""
    with step_transaction(step):
        step.save(update_fields=["transcript", "state"])


def finish(step: Step) -> None:
    with step_transaction(step) as climb:
        if step.kind not in Step.ROUTINE:
            close(step, Step.Status.DONE)
            advance_soon(climb)
            return
        again = _still_claimed(step).filter(again=True).exists()
        _still_claimed(step).delete()
        if again:
            schedule(climb, Step.Kind(step.kind))


def close(step: Step, status: Step.Status, problem: str = "") -> None:
    update(step, status=status, problem=problem, ended_at=timezone.now(), lease_expires_at=None)


def cancel_all(steps: QuerySet[Step]) -> None:
    steps.filter(status__in=Step.OPEN).update(status=Step.Status.CANCELLED, ended_at=timezone.now())


def release(step: Step, delay_s: float = 0, problem: str = "") -> None:
    """Put a step back in the queue. It resumes from what it last saved."""
    update(step, status=Step.Status.WAITING, due_at=from_now(delay_s), lease_expires_at=None, problem=problem)
    if not delay_s:
        announce(step)


def wake_all(climb: Climb) -> None:
    """Make the climb's waiting steps due now, and reset their crash counts."""
    for step in climb.steps.filter(status=Step.Status.WAITING).defer("transcript"):
        update(step, crashes=0)
        release(step)
    advance_soon(climb)
