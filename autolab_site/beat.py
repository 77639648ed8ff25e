"""Beat's Celery app. It only sends the periodic messages, so it saves memory by not loading Django."""

import logging.config
import os
from typing import Any

from celery import Celery, beat, signals

from autolab.site import settings

os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # Or Celery would set Django up.

logger = logging.getLogger(__name__)
app = Celery("autolab")
app.config_from_object(settings, namespace="CELERY")


@signals.setup_logging.connect
def _log_as_the_other_parts_do(**_: Any) -> None:
    logging.config.dictConfig(settings.LOGGING)


class Scheduler(beat.Scheduler):
    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        """Log one warning when the broker is down. Celery's own scheduler logs two tracebacks for each message."""
        try:
            self.apply_async(entry, producer=producer, advance=False)
        except beat.SchedulingError as error:
            cause = getattr(error.__context__, "strerror", None) or error.__context__
            logger.warning("The broker takes no messages, so no sweep is scheduled until it is back: %s", cause)
