"""The exceptions with which a step says that it must wait, or cannot succeed."""

from autolab.climbs.models import Climb

MAX_BACKOFF_S = 60


class Postponed(Exception):
    """Something outside is in the way. With a trouble, only a person can move it."""

    def __init__(self, reason: str, delay_s: float = MAX_BACKOFF_S, trouble: Climb.Trouble | None = None) -> None:
        super().__init__(reason)
        self.delay_s, self.trouble = delay_s, trouble


class GaveUp(Exception):
    """This step will never succeed, but others may."""
