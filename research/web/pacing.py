"""Taking turns at a service or a site. The turn is a row, so it holds for every process of the installation."""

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
def turn(name: str, pace_s: float, longest_s: float) -> Iterator[None]:
    """One request at a time, `pace_s` apart. The turn of a worker that dies ends by itself after `longest_s`."""
    pace = _wait_for_turn(name, longest_s + pace_s)
    rest_s, throttles, problem = pace_s, 0, ""
    release_connection()
    try:
        yield
    except Throttled as throttle:
        own_rest_s = min(FIRST_REST_S * 2**pace.throttles, LONGEST_OWN_REST_S)
        rest_s = min(max(throttle.delay_s, own_rest_s, pace_s), LONGEST_REST_S)
        throttles, problem = min(pace.throttles + 1, 20), str(throttle)
        raise
    finally:
        held = Pace.objects.filter(name=name, free_at=pace.free_at)
        held.update(free_at=from_now(rest_s), throttles=throttles, problem=problem)


def _wait_for_turn(name: str, hold_s: float) -> Pace:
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
