"""How many machines to start, and how long to back off after a failure."""

import math
from collections.abc import Iterable

FIRST_BACKOFF_S = 30
MAX_BACKOFF_S = 3600
WORTH_STARTING_S = 900
"""A machine starts only if the cost cap can pay for it to run this long."""


def machines_for(slots_each: Iterable[int], spare_slots: int) -> int:
    """How many machines the waiting runs need, after the first ones have taken the spare slots.

    `slots_each` has one number per run: how many such runs fit on one machine, or 0 if it does not fit. For example,
    [2, 2, 2] needs two machines, or one if there is a spare slot.
    """
    fitting = [slots for slots in slots_each if slots]
    return math.ceil(round(sum(1 / slots for slots in fitting[max(0, spare_slots) :]), 6))


def backoff_s(failures: int) -> int:
    return min(MAX_BACKOFF_S, FIRST_BACKOFF_S << min(failures - 1, 10))
