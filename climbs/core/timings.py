"""How long requests and steps take.

Each process counts in memory, and adds its counts to the database at its heartbeat. So any web process can report the
totals of all, wherever the workers run. Nothing is counted unless `/metrics` is switched on.
"""

import bisect
import sys
import threading
from collections import Counter, defaultdict

from django.conf import settings
from django.db import transaction
from django.db.models import F

from autolab.climbs.models import Timing

BOUNDS_S = {
    Timing.Of.REQUEST: (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    Timing.Of.STEP: (0.025, 0.1, 0.5, 1, 5, 15, 30, 60, 120, 300, 900),
}
_NO_BOUND = sys.float_info.max  # JSON, and so a backup, has no infinity.
Bucket = tuple[str, str, str, float]

_lock = threading.Lock()
_counts: Counter[Bucket] = Counter()
_totals_s: defaultdict[Bucket, float] = defaultdict(float)


def observe_request(route: str, status: int, seconds: float) -> None:
    """`route` is a URL pattern, never a path. This makes no query, so an event loop may call it."""
    _observe(Timing.Of.REQUEST, route[:200], str(status), seconds)


def observe_step(kind: str, seconds: float) -> None:
    _observe(Timing.Of.STEP, kind, "", seconds)


def _observe(of: Timing.Of, name: str, status: str, seconds: float) -> None:
    if settings.METRICS_TOKEN:
        bound_s = (*BOUNDS_S[of], _NO_BOUND)[bisect.bisect_left(BOUNDS_S[of], seconds)]
        _add((of, name, status, bound_s), 1, seconds)


def _add(bucket: Bucket, count: int, total_s: float) -> None:
    with _lock:
        _counts[bucket] += count
        _totals_s[bucket] += total_s


def flush() -> None:
    """Add this process's counts to the database. If that fails, they are kept for the next time."""
    with _lock:
        # In one order, so that two processes cannot deadlock.
        unsaved = [(bucket, _counts.pop(bucket), _totals_s.pop(bucket)) for bucket in sorted(_counts)]
    if not unsaved:
        return
    try:
        with transaction.atomic():
            for each in unsaved:
                _save(*each)
    except Exception:
        for each in unsaved:
            _add(*each)
        raise


def _save(bucket: Bucket, count: int, total_s: float) -> None:
    key = dict(zip(("of", "name", "status", "bound_s"), bucket, strict=True))
    while not Timing.objects.filter(**key).update(count=F("count") + count, total_s=F("total_s") + total_s):
        Timing.objects.bulk_create([Timing(**key)], ignore_conflicts=True)
