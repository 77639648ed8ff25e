"""How long a rented machine is paid for, and what that costs."""

from datetime import datetime, timedelta
from decimal import ROUND_UP, Decimal

GIVING_BACK_S = 300
"""Held back from the cap for each machine, since ending one takes time."""
ENDS_ITSELF_S = 600
"""How long after its node has ended a machine may still be there."""


def paid_s(free_until: datetime, alive_at: datetime | None, until: datetime, idle_s: float) -> float:
    """A machine that nobody has seen for a while is taken to have ended itself. If it turns up, the gap is paid for."""
    if alive_at is None:
        return 0
    return max(0, (min(until, alive_at + timedelta(seconds=idle_s + ENDS_ITSELF_S)) - free_until).total_seconds())


def cost_usd(price_usd: Decimal, seconds: float) -> Decimal:
    return (price_usd * Decimal(seconds) / 3600).quantize(Decimal("0.000001"), ROUND_UP)
