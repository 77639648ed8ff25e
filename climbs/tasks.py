"""The Celery tasks. Their messages hold no state, because the database is the queue."""

import itertools
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.conf import settings
from django.db import InterfaceError, OperationalError

from autolab.climbs.core import disk, timings
from autolab.climbs.engine import worker
from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.fleet.actions import retention
from autolab.climbs.steps.actions import heartbeats

logger = logging.getLogger(__name__)
_sweep_lock = threading.Lock()
_storage_lock = threading.Lock()
_every_third_time = itertools.cycle([True, False, False])


@contextmanager
def _logging_outages() -> Iterator[None]:
    """Log a full disk or a database outage in one line, with no traceback. A later sweep redoes the lost work."""
    try:
        yield
    except Exception as error:
        if disk.is_full_disk_error(error):
            logger.error("%s", disk.FULL)
        elif isinstance(error, OperationalError | InterfaceError):
            logger.error("The database failed, so work waits until it is back: %s", str(error).partition("\n")[0])
        else:
            raise


@shared_task(name="step")
@_logging_outages()
def step_task(step_id: int) -> None:
    worker.work_on(step_id)


@shared_task(name="sweep")
@_logging_outages()
def sweep_task() -> None:
    """Run the sweep, unless one is running or has just run.

    Sweep messages pile up while no worker runs, or behind a slow sweep. Such a backlog causes only one sweep.
    """
    if _sweep_lock.acquire(blocking=False):
        try:
            if not 0 <= (heartbeats.silence_s(heartbeats.Component.SWEEP) or -1) < settings.SWEEP_S / 2:
                sweep(is_thorough=next(_every_third_time))
        finally:
            _sweep_lock.release()


@shared_task(name="pulse")
@_logging_outages()
def heartbeat_task(queue: str) -> None:
    heartbeats.record(heartbeats.Component(queue))
    timings.flush()


@shared_task(name="storage")
@_logging_outages()
def storage_task() -> None:
    """This is no part of the sweep, because measuring a large climb's folders would delay it."""
    if _storage_lock.acquire(blocking=False):
        try:
            retention.review_due()
        finally:
            _storage_lock.release()
