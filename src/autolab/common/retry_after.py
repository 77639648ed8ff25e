"""Obeying a 429's `Retry-After`, from the server or from a proxy in front of it."""

import logging
import random
import time
from email.utils import mktime_tz, parsedate_tz

PATIENCE_S = 120
TOLD_FROM_S = 5
logger = logging.getLogger(__name__)


class Patience:
    """The waiting of one request, over all of its tries."""

    def __init__(self) -> None:
        self._left_s: float = PATIENCE_S

    def wait(self, header: str) -> bool:
        """Sleep for as long as the header asks. If that is too long, return False at once."""
        wait_s = seconds_in(header)
        self._left_s -= wait_s
        if self._left_s < 0:
            return False
        if wait_s >= TOLD_FROM_S:
            logger.warning("The server has had too many requests. Waiting %.0f s, as it asks.", wait_s)
        time.sleep(wait_s + random.uniform(0, 0.25))  # So that those who wait do not all come back together.
        return True


def seconds_in(header: str) -> float:
    """The header holds seconds or a date. The wait is at least a second, also where there is no header."""
    if header.strip().isdecimal():
        return max(1.0, float(header))
    date = parsedate_tz(header)
    return max(1.0, mktime_tz(date) - time.time()) if date else 1.0
