"""Working on one step: claim it, keep its lease alive, call its handler and record how that went."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.utils.module_loading import import_string

from autolab.climbs.core import disk
from autolab.climbs.core.errors import Fenced
from autolab.climbs.engine.actions import step_failures
from autolab.climbs.models import Climb, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import GaveUp, Postponed

logger = logging.getLogger(__name__)
_handlers: dict[str, str] = {}
_in_hand: dict[int, Step] = {}
_leaving = threading.Event()
# Two threads that enter a library by different modules can each be handed the other's, half imported.
_importing = threading.Lock()
_shares: dict[tuple[Step.Kind, ...], threading.Semaphore] = {
    Step.THINKING: threading.Semaphore(24),
    Step.RESEARCHING: threading.Semaphore(10),
}


def register(kind: Step.Kind, handler: str) -> None:
    """Name a step's function by its dotted path, so that only a process that runs such steps imports it.

    It may be called again for the same step, and must write only inside `steps.holding`.
    """
    _handlers[kind] = handler


def work_on(step_id: int) -> None:
    """The agent and deep research each have a share of the threads, so that neither holds up the other, or chat."""
    kind = Step.objects.filter(pk=step_id).values_list("kind", flat=True).first()
    share = next((share for kinds, share in _shares.items() if kind in kinds), None)
    if share is None:
        _work_on(step_id)
    elif share.acquire(blocking=False):  # Otherwise the sweep will offer it again.
        try:
            _work_on(step_id)
        finally:
            share.release()


def _work_on(step_id: int) -> None:
    with contextlib.suppress(Fenced, Climb.DoesNotExist):
        if not _leaving.is_set() and (step := steps.claim(step_id)):
            _handle(step)


def _handle(step: Step) -> None:
    with _renewing_lease(step):
        try:
            with _importing:
                handler = import_string(_handlers[step.kind])
            handler(step)
            steps.finish(step)
        except (Fenced, Climb.DoesNotExist):
            raise
        except Exception as error:
            _record(step, error)


def _record(step: Step, error: Exception) -> None:
    if isinstance(error, Postponed):
        step_failures.postpone(step, error)
    elif isinstance(error, GaveUp):
        step_failures.give_up(step, str(error))
    elif disk.is_full_disk_error(error):
        logger.error("%s", disk.FULL)
        _put_back(step, settings.SWEEP_S, disk.FULL)
    elif isinstance(error, OperationalError | InterfaceError):
        raise error  # Nothing can be recorded now. The step's lease runs out, as if its worker had died.
    else:
        logger.error("Step %s crashed.", step, exc_info=error)
        step_failures.crash(step, f"{type(error).__name__}: {error}")


def _put_back(step: Step, delay_s: float = 0, problem: str = "") -> None:
    with steps.step_transaction(step):
        steps.release(step, delay_s, problem)


def hand_back(after_s: float) -> None:
    """This worker is about to end. What it cannot finish need not wait for a lease, or count as a crash."""
    _leaving.set()
    deadline = time.monotonic() + after_s
    while _in_hand and time.monotonic() < deadline:
        time.sleep(0.02)
    for step in list(_in_hand.values()):
        with contextlib.suppress(Fenced, Climb.DoesNotExist):
            _put_back(step)


@contextlib.contextmanager
def _renewing_lease(step: Step) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(settings.STEP_LEASE_S / 3):
            with contextlib.suppress(DatabaseError, InterfaceError):
                steps.renew(step)
            connection.close()

    threading.Thread(target=renew, name=f"lease of {step}", daemon=True).start()
    _in_hand[threading.get_ident()] = step
    try:
        yield
    finally:
        _in_hand.pop(threading.get_ident(), None)
        done.set()
