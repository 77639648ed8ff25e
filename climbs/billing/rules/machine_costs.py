"""How long a rented machine is paid for, and what that costs."""

from datetime import datetime, timedelta
from decimal import ROUND_UP, Decimal

SHUTDOWN_S = 300
"""The time that a machine takes to shut down. Its cost is reserved from the cap for each machine."""
SELF_SHUTDOWN_S = 600
"""How long a machine may keep running after its node has exited, before it shuts itself down."""


def paid_s(free_until: datetime, alive_at: datetime | None, until: datetime, idle_s: float) -> float:
    """The seconds to charge for, from `free_until` to `until`.

    A machine that has not been seen since `alive_at` is assumed to have shut itself down after its idle timeout. If it
    is seen again, the gap is charged too.
    """
    if alive_at is None:
        return 0
    return max(0, (min(until, alive_at + timedelta(seconds=idle_s + SELF_SHUTDOWN_S)) - free_until).total_seconds())


def cost_usd(price_usd: Decimal, seconds: float) -> Decimal:
    return (price_usd * Decimal(seconds) / 3600).quantize(Decimal("0.000001"), ROUND_UP)
