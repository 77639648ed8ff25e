"""The workers' Celery app."""

import logging
import os
import sys
import threading
import time
import warnings
from typing import Any

from celery import Celery, signals
from django.conf import settings

FINISH_WITHIN_S = 1.0

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "autolab.site.settings")
# Its concern is pickled messages, and ours are JSON that hold only a row's id.
warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

# A thread lets go of the interpreter at each query. One that holds a lock must not queue 5 ms behind every other.
sys.setswitchinterval(0.0005)

app = Celery("autolab")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["autolab.climbs"])
app.set_default()  # Or the pool's threads would each find a blank app.


@signals.worker_ready.connect
def _start_pulse(**_: Any) -> None:
    threading.Thread(target=_pulse, name="pulse", daemon=True).start()


def _pulse() -> None:
    """It goes round by the broker, and so shows that this queue's messages are really being worked on."""
    from autolab.climbs.steps import wakeups

    while True:
        for queue in app.amqp.queues.consume_from:
            wakeups.send("pulse", queue, queue)
        time.sleep(settings.SWEEP_S)


@signals.worker_shutting_down.connect
def _leave_soon(**_: Any) -> None:
    threading.Thread(target=_leave, name="leaving", daemon=True).start()


def _leave() -> None:
    """Celery would wait for every model call to end, however long that takes."""
    from autolab.climbs.engine import worker

    try:
        worker.hand_back(after_s=FINISH_WITHIN_S)
    except Exception as error:
        logging.getLogger(__name__).warning("The steps in hand must wait for their leases to expire: %s", error)
    os._exit(0)
