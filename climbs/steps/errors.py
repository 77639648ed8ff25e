"""The exceptions with which a step says that it must wait, or cannot succeed."""

from autolab.climbs.models import Climb

MAX_BACKOFF_S = 60


class Postponed(Exception):
    """The step must be retried later, for an external reason. `trouble` is set if a person must fix the cause."""

    def __init__(self, reason: str, delay_s: float = MAX_BACKOFF_S, trouble: Climb.Trouble | None = None) -> None:
        super().__init__(reason)
        self.delay_s, self.trouble = delay_s, trouble


class GaveUp(Exception):
    """This step has failed for good, and must not be retried. Other steps may still succeed."""


class Waiting(Exception):
    """The step has put itself back in the queue, and something else will wake it. Its worker has nothing to record."""
