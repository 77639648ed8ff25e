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
# That warning is about pickled messages, and ours are JSON that hold only a row's id.
warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

# A thread releases the GIL at each query. With the default switch interval, one that holds a database lock would then
# wait 5 ms behind every other thread.
sys.setswitchinterval(0.0005)

app = Celery("autolab")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["autolab.climbs"])
app.set_default()  # Or the pool's threads would each find a blank app.


@signals.worker_ready.connect
def _start_heartbeat(**_: Any) -> None:
    threading.Thread(target=_send_heartbeats, name="heartbeat", daemon=True).start()


def _send_heartbeats() -> None:
    """Heartbeats go through the broker, so they prove that each queue's messages are being consumed."""
    from autolab.climbs.steps import wakeups

    while True:
        for queue in app.amqp.queues.consume_from:
            wakeups.send("pulse", queue, queue)
        time.sleep(settings.SWEEP_S)


@signals.worker_shutting_down.connect
def _start_shutdown(**_: Any) -> None:
    threading.Thread(target=_shut_down, name="shutdown", daemon=True).start()


def _shut_down() -> None:
    """Release the running steps and exit. Celery's own shutdown would wait for every model call to end."""
    from autolab.climbs.engine import worker

    try:
        worker.shut_down(after_s=FINISH_WITHIN_S)
    except Exception as error:
        logging.getLogger(__name__).warning("The running steps must wait for their leases to expire: %s", error)
    os._exit(0)
