"""How many jobs a climb has, and what its model calls have cost, in a time that does not grow with its history.

Each answer is one SQL statement, so it cannot see the totals from before a sweep with the rows from after it.
"""

from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Count, F, Sum, Value
from django.db.models.functions import Coalesce

from autolab.climbs.models import Climb, User
from autolab.climbs.models.billing import UNTOTALLED_CALLS
from autolab.climbs.models.jobs import UNTOTALLED_JOBS

_LEAST_USD = Decimal("0.000001")


class JobGroup(NamedTuple):
    status: str
    kind: str
    origin: str


def job_counts(climb: Climb) -> Counter[JobGroup]:
    """The groups that have any jobs, and how many."""
    totals = climb.job_totals.values_list("status", "kind", "origin", Value(""), "number")
    rest = climb.jobs.filter(UNTOTALLED_JOBS).order_by().values_list("status", "kind", "origin", "totalled_status")
    counts = Counter[JobGroup]()
    for status, kind, origin, totalled_as, number in rest.annotate(number=Count("*")).union(totals, all=True):
        counts[JobGroup(status, kind, origin)] += number
        if totalled_as:
            counts[JobGroup(totalled_as, kind, origin)] -= number
    return +counts


def model_cost_usd(holder: Climb | User) -> Decimal:
    """What a climb's model calls have cost, or all that a user has paid for."""
    change = Coalesce("cost_usd", Decimal(0)) - F("totalled_usd")
    rest = holder.model_calls.filter(UNTOTALLED_CALLS).values_list("payer").annotate(usd=Sum(change))
    rows = rest.union(holder.cost_totals.values_list("payer", "cost_usd"), all=True)
    return sum((usd.quantize(_LEAST_USD) for _, usd in rows), Decimal(0))  # SQLite adds them as floats.
