"""Adding jobs and model calls to the running totals. It changes no answer, and only makes later ones quicker."""

from collections import Counter, defaultdict
from decimal import Decimal

from django.db.models import F
from django.db.models.functions import Coalesce

from autolab.climbs.core.locks import locked, update
from autolab.climbs.core.totals import JobGroup
from autolab.climbs.models import Climb, CostTotal, Job, JobTotal, ModelCall
from autolab.climbs.models.billing import UNTOTALLED_CALLS
from autolab.climbs.models.jobs import UNTOTALLED_JOBS

BATCH = 500
MOST_BATCHES = 10
"""In one sweep, so that the long history of an upgraded climb does not hold up the rest."""

_JOBS = Job.objects.filter(UNTOTALLED_JOBS).exclude(ended_at=None).order_by()
_CALLS = ModelCall.objects.filter(UNTOTALLED_CALLS)


def climbs_behind() -> list[str]:
    return list(filter(None, _JOBS.values_list("climb", flat=True).union(_CALLS.values_list("climb", flat=True))))


def catch_up(climb_id: str) -> None:
    for _ in range(MOST_BATCHES):
        with locked(climb_id) as climb:
            if max(_add_jobs(climb), _add_calls(climb)) < BATCH:
                return


def _add_jobs(climb: Climb) -> int:
    rows = list(_JOBS.filter(climb=climb).values_list("id", "status", "totalled_status", "kind", "origin")[:BATCH])
    changes = Counter(JobGroup(status, kind, origin) for _, status, _, kind, origin in rows)
    changes.subtract(JobGroup(before, kind, origin) for _, _, before, kind, origin in rows if before)
    for group, change in changes.items():
        total, _ = JobTotal.objects.get_or_create(climb=climb, **group._asdict())
        update(total, number=total.number + change)
    Job.objects.filter(pk__in=[row[0] for row in rows]).update(totalled_status=F("status"))
    return len(rows)


def _add_calls(climb: Climb) -> int:
    calls = _CALLS.filter(climb=climb).select_for_update()  # A call is settled without its climb's lock.
    rows = list(calls.values_list("id", "payer", "cost_usd", "totalled_usd")[:BATCH])
    changes = defaultdict[int, Decimal](Decimal)
    for _, payer, cost_usd, totalled_usd in rows:
        changes[payer] += (cost_usd or 0) - totalled_usd
    for payer, change in changes.items():
        total, _ = CostTotal.objects.get_or_create(climb=climb, payer_id=payer)
        update(total, cost_usd=total.cost_usd + change)
    ModelCall.objects.filter(pk__in=[row[0] for row in rows]).update(totalled_usd=Coalesce("cost_usd", Decimal(0)))
    return len(rows)
