"""Telling the workers that a step is due. A nudge may be lost or doubled: the sweep and the claim make up for both."""

import contextlib
import logging
import queue
import threading
from functools import cache

from celery import current_app

from autolab.climbs.models import Step

logger = logging.getLogger(__name__)


def nudge(step: Step) -> None:
    """Never blocks and never fails, whatever state the broker is in."""
    with contextlib.suppress(queue.Full):
        _outbox().put_nowait((step.pk, "quick" if step.kind in Step.QUICK else "thinking"))


@cache
def _outbox() -> queue.Queue[tuple[int, str]]:
    outbox: queue.Queue[tuple[int, str]] = queue.Queue(maxsize=1000)
    threading.Thread(target=_publish, args=[outbox], name="nudges", daemon=True).start()
    return outbox


def _publish(outbox: queue.Queue[tuple[int, str]]) -> None:
    while True:
        step_id, queue_name = outbox.get()
        try:
            current_app.send_task("step", args=[step_id], queue=queue_name, ignore_result=True)
        except Exception as error:
            logger.warning("The broker took no message for step %s: %s", step_id, error)
