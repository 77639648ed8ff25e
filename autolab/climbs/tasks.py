"""The Celery tasks. None carries any state: the database is the queue."""

import threading

from celery import shared_task
from django.conf import settings

from autolab.climbs import worker
from autolab.climbs.actions import pulses
from autolab.climbs.actions.sweep import sweep

_sweeping = threading.Lock()


@shared_task(name="step")
def step_task(step_id: int) -> None:
    worker.work_on(step_id)


@shared_task(name="sweep")
def sweep_task() -> None:
    """Those that piled up while no worker ran, or behind a slow one, count as one."""
    if _sweeping.acquire(blocking=False):
        try:
            if not 0 <= (pulses.silence_s(pulses.Part.SWEEP) or -1) < settings.SWEEP_S / 2:
                sweep()
        finally:
            _sweeping.release()


@shared_task(name="pulse")
def pulse_task(queue: str) -> None:
    pulses.note(pulses.Part(queue))
