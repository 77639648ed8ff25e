"""Telling the workers that a step is due. A nudge may be lost or doubled: the sweep and the claim make up for both."""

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
    """Never blocks and never fails, whatever state the broker is in."""
    with contextlib.suppress(queue.Full):
        _outbox().put_nowait((task, argument, queue_name))


@cache
def _outbox() -> Outbox:
    outbox = Outbox(maxsize=1000)
    threading.Thread(target=_publish, args=[outbox], name="nudges", daemon=True).start()
    return outbox


def _publish(outbox: Outbox) -> None:
    from celery import Celery

    # An app of its own. Celery's current one would, in a process that made none, send to a default broker.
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
