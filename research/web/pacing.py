"""Rate limits and backoff for each service or site. They are stored in the database, so all workers share them."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from autolab.climbs.core.connections import release_connection
from autolab.climbs.core.locks import from_now
from autolab.climbs.models import Pace
from autolab.common.figures import count
from autolab.research.web.failures import Throttled, Unavailable

MAX_WAIT_S = 20
POLL_S = 0.2
FIRST_REST_S = 15
LONGEST_OWN_REST_S = 3600
LONGEST_REST_S = 24 * 3600


@contextmanager
def rate_limit(name: str, pace_s: float, longest_s: float) -> Iterator[None]:
    """Allow one request at a time, `pace_s` apart. If a worker dies, its lock expires after `longest_s`."""
    pace = _acquire(name, longest_s + pace_s)
    delay_s, throttles, problem = pace_s, 0, ""
    release_connection()
    try:
        yield
    except Throttled as throttle:
        backoff_s = min(FIRST_REST_S * 2**pace.throttles, LONGEST_OWN_REST_S)
        delay_s = min(max(throttle.delay_s, backoff_s, pace_s), LONGEST_REST_S)
        throttles, problem = min(pace.throttles + 1, 20), str(throttle)
        raise
    finally:
        held = Pace.objects.filter(name=name, free_at=pace.free_at)
        held.update(free_at=from_now(delay_s), throttles=throttles, problem=problem)


def _acquire(name: str, hold_s: float) -> Pace:
    give_up_at = time.monotonic() + MAX_WAIT_S
    while time.monotonic() < give_up_at:
        pace, _ = Pace.objects.get_or_create(name=name)
        left_s = (pace.free_at - timezone.now()).total_seconds()
        if left_s > 0 and pace.problem:
            raise Unavailable(f"{pace.problem} It is left alone for {count(math.ceil(left_s / 60), 'more minute')}.")
        if left_s > 0:
            release_connection()
            time.sleep(min(left_s, POLL_S))
        elif Pace.objects.filter(name=name, free_at=pace.free_at).update(free_at=(end := from_now(hold_s)), problem=""):
            pace.free_at = end
            return pace
    raise Unavailable(f"{name} is busy with this server's other requests.")
