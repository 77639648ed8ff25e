"""How many machines to start, when to try again, and what to pay for."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import ROUND_UP, Decimal

FIRST_BACKOFF_S = 30
MAX_BACKOFF_S = 3600
GIVING_BACK_S = 300
"""Held back from the cap for each machine, since ending one takes time."""
WORTH_STARTING_S = 900
"""No machine starts unless the cap can pay for this much of it."""
ENDS_ITSELF_S = 600
"""How long after its node has ended a machine may still be there."""


def machines_for(slots_each: Iterable[int], spare_slots: int) -> int:
    """For each waiting run, how many of its kind one machine holds, or 0. The first runs get the spare slots."""
    fitting = [slots for slots in slots_each if slots]
    return math.ceil(round(sum(1 / slots for slots in fitting[max(0, spare_slots) :]), 6))


def backoff_s(failures: int) -> int:
    return min(MAX_BACKOFF_S, FIRST_BACKOFF_S << min(failures - 1, 10))


def paid_s(free_until: datetime, alive_at: datetime | None, until: datetime, idle_s: float) -> float:
    """A machine that nobody has seen for a while is taken to have ended itself. If it turns up, the gap is paid for."""
    if alive_at is None:
        return 0
    return max(0, (min(until, alive_at + timedelta(seconds=idle_s + ENDS_ITSELF_S)) - free_until).total_seconds())


def cost_usd(price_usd: Decimal, seconds: float) -> Decimal:
    return (price_usd * Decimal(seconds) / 3600).quantize(Decimal("0.000001"), ROUND_UP)
