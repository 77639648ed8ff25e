"""Telling the workers that a step is due.

A lost message is harmless, because the sweep resends it. So is a duplicate, because only one worker can claim the step.
"""

import contextlib
import logging
import queue
import threading
from functools import cache

from django.conf import settings

from autolab.climbs.models import Step

logger = logging.getLogger(__name__)
Outbox = queue.Queue[tuple[str, int | str, str]]


def wake_worker(step: Step) -> None:
    send("step", step.pk, "quick" if step.kind in Step.QUICK else "thinking")


def send(task: str, argument: int | str, queue_name: str) -> None:
    """Send a Celery task from a background thread, so that a slow or broken broker never blocks or fails the caller."""
    with contextlib.suppress(queue.Full):
        _outbox().put_nowait((task, argument, queue_name))


@cache
def _outbox() -> Outbox:
    outbox = Outbox(maxsize=1000)
    threading.Thread(target=_publish, args=[outbox], name="wakeups", daemon=True).start()
    return outbox


def _publish(outbox: Outbox) -> None:
    from celery import Celery

    # Use a separate app. In a process that has not created one, Celery's `current_app` sends to a default broker.
    app = Celery(set_as_current=False, fixups=[])
    app.config_from_object(settings, namespace="CELERY")
    was_failing = False
    while True:
        task, argument, queue_name = outbox.get()
        try:
            app.send_task(task, args=[argument], queue=queue_name, ignore_result=True)
            was_failing = False
        except Exception as error:
            if not was_failing:
                logger.warning("The broker takes no messages, so work waits until it is back: %s", error)
            was_failing = True
