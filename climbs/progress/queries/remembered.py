"""What a process remembers of a climb, so that its chart reads only the rows that are new.

Every use first asks the database what has changed, so no process needs to tell another. The results are shared between
threads: an update makes new ones, and no caller may modify them.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from itertools import count

from django.db.models import QuerySet

from autolab.climbs.experiments.queries.samples import times_of
from autolab.climbs.experiments.rules.main_history import MainHistory
from autolab.climbs.models import Climb, Job, Run
from autolab.climbs.verdicts.drift import Drifts
from autolab.climbs.verdicts.estimate import estimate
from autolab.climbs.verdicts.outdated import still_counting
from autolab.climbs.verdicts.snapshot import Drift, Purpose, Reading, Sample

MOST_CLIMBS = 16


@dataclass(frozen=True, eq=False)
class Mains:
    """Main's history with the scores of its revisions since the baseline. It is the same object until one changes."""

    history: MainHistory
    baseline_id: int | None
    scores: dict[int, float | None]


@dataclass(frozen=True)
class Order:
    """The jobs that ended after some time, in order."""

    ids: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)
    """It is too large to copy after every verdict, so it may also have jobs that have ended since."""
    earlier: int = 0
    """How many ended before that time."""


@dataclass(frozen=True)
class _RunsRead:
    """A run that has ended never changes. So only those that were open, and those with later seeds, can be news."""

    mains: Mains
    samples: dict[int, Sample]
    drifts: Drifts
    last_seed: int
    unfinished: set[int]


@dataclass
class _Memory:
    runs: _RunsRead | None = None
    order: Order = field(default_factory=Order)


@lru_cache(maxsize=2 * MOST_CLIMBS)
def _memory_for(*_key: object) -> _Memory:
    return _Memory()


def samples_in(runs: QuerySet[Run]) -> dict[int, Sample]:
    """Those that count, by revision."""
    runs = runs.filter(score__isnull=False, unmet=[]).exclude(purpose=Purpose.CHECK).order_by("seed")
    readings = defaultdict(list)
    rows = runs.values_list("revision", "score", "purpose", "resolution", "claimed_at", "ended_at", "seed")
    for revision, score, purpose, resolution, claimed_at, ended_at, seed in rows:
        assert score is not None
        start, end = times_of(claimed_at, ended_at)
        reading = Reading(score, Purpose(purpose), resolution, started_s=start, ended_s=end, number=seed)
        readings[revision].append(reading)
    return {revision: Sample(tuple(each)) for revision, each in readings.items()}


def mains_of(climb: Climb, history: MainHistory) -> Mains:
    if climb.baseline_id is None:
        return Mains(history, None, {})
    memory = _memory_for(climb.id, climb.created_at, climb.evaluation, climb.reference_class, climb.baseline_id)
    read, revisions = memory.runs, climb.runs.order_by().values_list("revision", flat=True)
    unfinished = set(revisions.filter(status__in=Run.OPEN))
    known = read.samples if read else {}
    stale = known.keys() & {*read.unfinished, *revisions.filter(seed__gt=read.last_seed)} if read else set()
    has_moved = read is None or read.mains.history is not history
    if has_moved:
        since_baseline = (move.after.revision for move in history.moves_since(climb.baseline_id))
        stale |= {climb.baseline_id, *since_baseline} - known.keys()
    runs = Run.objects.filter(revision__in=stale, evaluation=climb.evaluation, hardware_class=climb.reference_class)
    fresh = dict.fromkeys(stale, Sample()) | (samples_in(runs) if stale else {})
    if read and not has_moved and all(known[revision] == sample for revision, sample in fresh.items()):
        memory.runs = replace(read, last_seed=climb.last_seed, unfinished=unfinished)
        return read.mains
    samples = known | fresh
    drifts = Drifts(samples, read.drifts if read else None)
    kept = read.mains.scores if read and read.drifts.changes_s == drifts.changes_s else {}
    scores = kept | scores_of(fresh if kept else samples, Drift(changes_s=drifts.changes_s))
    mains = Mains(history, climb.baseline_id, scores)
    memory.runs = _RunsRead(mains, samples, drifts, climb.last_seed, unfinished)
    return mains


def scores_of(samples: dict[int, Sample], drift: Drift) -> dict[int, float | None]:
    return {revision: estimate(still_counting(sample, drift)) for revision, sample in samples.items()}


def order_of(climb: Climb, verdicts: QuerySet[Job], since: datetime, count_them: Callable[[], int]) -> Order:
    """Jobs only ever join `verdicts`. So if those from the last known one on make up the count, none was missed."""
    memory, ids = _memory_for(climb.id, climb.created_at, since), verdicts.values_list("id", flat=True)
    order = memory.order
    if last_at := order.ids and Job.objects.filter(pk=order.ids[-1]).values_list("ended_at", flat=True).first():
        latest = list(ids.filter(ended_at__gte=last_at))
        kept = len(order.ids) - len({*order.ids[-len(latest) :]} & {*latest})
        if latest != order.ids[kept:]:
            order.numbers.update(zip(latest, count(kept + 1)))
            order = replace(order, ids=order.ids[:kept] + latest)
    if not order.ids or order.earlier + len(order.ids) != count_them():
        earlier = verdicts.filter(ended_at__lte=since).count()
        every = list(ids.filter(ended_at__gt=since))
        order = Order(every, dict(zip(every, count(1))), earlier)
    memory.order = order
    return order
