"""How many machines to start, and how long to wait after one has failed to."""

import math
from collections.abc import Iterable

FIRST_BACKOFF_S = 30
MAX_BACKOFF_S = 3600
WORTH_STARTING_S = 900
"""No machine starts unless the cap can pay for this much of it."""


def machines_for(slots_each: Iterable[int], spare_slots: int) -> int:
    """For each waiting run, how many of its kind one machine holds, or 0. The first runs get the spare slots."""
    fitting = [slots for slots in slots_each if slots]
    return math.ceil(round(sum(1 / slots for slots in fitting[max(0, spare_slots) :]), 6))


def backoff_s(failures: int) -> int:
    return min(MAX_BACKOFF_S, FIRST_BACKOFF_S << min(failures - 1, 10))
