"""The Celery tasks. None carries any state: the database is the queue."""

import itertools
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.conf import settings
from django.db import InterfaceError, OperationalError

from autolab.climbs.core import disk
from autolab.climbs.engine import worker
from autolab.climbs.engine.actions.sweep import sweep
from autolab.climbs.steps.actions import heartbeats

logger = logging.getLogger(__name__)
_sweeping = threading.Lock()
_thoroughness = itertools.cycle([True, False, False])


@contextmanager
def _riding_out_outages() -> Iterator[None]:
    """They are nobody's bug, and get a line instead of a traceback. A later sweep makes up for the task."""
    try:
        yield
    except Exception as error:
        if disk.is_to_blame_for(error):
            logger.error("%s", disk.FULL)
        elif isinstance(error, OperationalError | InterfaceError):
            logger.error("The database failed, so work waits until it is back: %s", str(error).partition("\n")[0])
        else:
            raise


@shared_task(name="step")
@_riding_out_outages()
def step_task(step_id: int) -> None:
    worker.work_on(step_id)


@shared_task(name="sweep")
@_riding_out_outages()
def sweep_task() -> None:
    """Those that piled up while no worker ran, or behind a slow one, count as one."""
    if _sweeping.acquire(blocking=False):
        try:
            if not 0 <= (heartbeats.silence_s(heartbeats.Component.SWEEP) or -1) < settings.SWEEP_S / 2:
                sweep(is_thorough=next(_thoroughness))
        finally:
            _sweeping.release()


@shared_task(name="pulse")
@_riding_out_outages()
def heartbeat_task(queue: str) -> None:
    heartbeats.record(heartbeats.Component(queue))
