"""Working on one step: claim it, keep its lease alive, call its handler and record how that went."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.utils.module_loading import import_string

from autolab.climbs.core import disk, timings
from autolab.climbs.core.errors import Fenced
from autolab.climbs.engine.actions import step_failures
from autolab.climbs.models import Climb, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import GaveUp, Postponed, Waiting

logger = logging.getLogger(__name__)
_handlers: dict[str, str] = {}
_running_steps: dict[int, Step] = {}
_shutting_down = threading.Event()
# Two threads that import different modules of one library can each see the other's module half initialized.
_import_lock = threading.Lock()
_thread_quotas: dict[tuple[Step.Kind, ...], threading.Semaphore] = {
    Step.THINKING: threading.Semaphore(24),
    Step.RESEARCHING: threading.Semaphore(10),
}


def register(kind: Step.Kind, handler: str) -> None:
    """Register a step's handler by its dotted path, so that only a process that runs such steps imports it.

    The handler may be called again for the same step, and must write only inside `steps.step_transaction`.
    """
    _handlers[kind] = handler


def work_on(step_id: int) -> None:
    """Run a step. The agent and deep research each have a quota of threads, so neither blocks the other, or chat."""
    kind = Step.objects.filter(pk=step_id).values_list("kind", flat=True).first()
    quota = next((quota for kinds, quota in _thread_quotas.items() if kind in kinds), None)
    if quota is None:
        _work_on(step_id)
    elif quota.acquire(blocking=False):  # Otherwise the sweep will resend the step.
        try:
            _work_on(step_id)
        finally:
            quota.release()


def _work_on(step_id: int) -> None:
    with contextlib.suppress(Fenced, Waiting, Climb.DoesNotExist):
        if not _shutting_down.is_set() and (step := steps.claim(step_id)):
            started = time.monotonic()
            try:
                _handle(step)
            finally:
                timings.observe_step(step.kind, time.monotonic() - started)


def _handle(step: Step) -> None:
    with _renewing_lease(step):
        try:
            with _import_lock:
                handler = import_string(_handlers[step.kind])
            handler(step)
            steps.finish(step)
        except (Fenced, Waiting, Climb.DoesNotExist):
            raise
        except Exception as error:
            _handle_error(step, error)


def _handle_error(step: Step, error: Exception) -> None:
    if isinstance(error, Postponed):
        step_failures.postpone(step, error)
    elif isinstance(error, GaveUp):
        step_failures.give_up(step, str(error))
    elif disk.is_full_disk_error(error):
        logger.error("%s", disk.FULL)
        _requeue(step, settings.SWEEP_S, disk.FULL)
    elif isinstance(error, OperationalError | InterfaceError):
        raise error  # Nothing can be recorded now. The step's lease runs out, as if its worker had died.
    else:
        logger.error("Step %s crashed.", step, exc_info=error)
        step_failures.crash(step, f"{type(error).__name__}: {error}")


def _requeue(step: Step, delay_s: float = 0, problem: str = "") -> None:
    with steps.step_transaction(step):
        steps.release(step, delay_s, problem)


def shut_down(after_s: float) -> None:
    """At shutdown, give running steps `after_s` to finish, and requeue the rest.

    They then need not wait for their leases to expire, and do not count as crashes.
    """
    _shutting_down.set()
    deadline = time.monotonic() + after_s
    while _running_steps and time.monotonic() < deadline:
        time.sleep(0.02)
    for step in list(_running_steps.values()):
        with contextlib.suppress(Fenced, Climb.DoesNotExist):
            _requeue(step)
    timings.flush()


@contextlib.contextmanager
def _renewing_lease(step: Step) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(settings.STEP_LEASE_S / 3):
            with contextlib.suppress(DatabaseError, InterfaceError):
                steps.renew(step)
            connection.close()

    threading.Thread(target=renew, name=f"lease of {step}", daemon=True).start()
    _running_steps[threading.get_ident()] = step
    try:
        yield
    finally:
        _running_steps.pop(threading.get_ident(), None)
        done.set()
