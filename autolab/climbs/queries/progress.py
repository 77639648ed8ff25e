"""How main's score has moved since the baseline, and what was tried on the way."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import NamedTuple

from django.db.models import Case, Count, F, FloatField, Q, QuerySet, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from autolab.climbs.models import Climb, Job, Revision, Run
from autolab.climbs.verdicts.estimate import estimate
from autolab.climbs.verdicts.snapshot import Purpose, Reading, Sample

VERDICTS = (Job.Status.MERGED, Job.Status.INCONCLUSIVE, Job.Status.DISCARDED, Job.Status.FAILED)


class Merge(NamedTuple):
    id: str
    name: str


class Level(NamedTuple):
    """One of the revisions that main has been."""

    since: datetime
    score: float
    merge: Merge | None
    """None for the baseline, and for a change of main's commands."""


class Tried(NamedTuple):
    number: int
    id: str
    name: str
    status: str
    score: float | None
    gain_elsewhere: float | None = None
    """A score from outside the reference class compares only with main's score there."""


@dataclass(frozen=True)
class Tally:
    verdicts: Counter[str]
    follow_ups: int
    """Second looks, combinations, and people's merges and reverts. They do not count towards the experiment limit."""

    @property
    def experiments(self) -> int:
        return self.verdicts.total() - self.follow_ups


def levels_of(climbs: Collection[Climb]) -> dict[str, list[Level]]:
    """For each climb, from its baseline to its main. A main with no run that counts is left out."""
    mains = Revision.objects.filter(climb__in=climbs, became_main_at__gte=F("climb__baseline__became_main_at"))
    mains = mains.filter(became_main_at__isnull=False)  # Which lets the database use its index of mains.
    readings = _readings_of(mains)
    baselines = {climb.baseline_id for climb in climbs}
    levels: dict[str, list[Level]] = {climb.id: [] for climb in climbs}
    rows = mains.order_by("became_main_at").values_list("id", "climb", "became_main_at", "job", "job__name")
    for main_id, climb_id, since, job_id, name in rows:
        assert since
        if (score := estimate(Sample(tuple(readings[main_id])))) is not None:
            merge = Merge(job_id, name) if job_id and main_id not in baselines else None
            levels[climb_id].append(Level(since, score, merge))
    return levels


def _readings_of(revisions: QuerySet[Revision]) -> dict[int, list[Reading]]:
    runs = Run.objects.filter(revision__in=revisions, score__isnull=False, unmet=[]).exclude(purpose=Purpose.CHECK)
    runs = runs.filter(evaluation=F("climb__evaluation"), hardware_class=F("climb__reference_class"))
    readings = defaultdict(list)
    for revision, score, purpose in runs.order_by("seed").values_list("revision", "score", "purpose"):
        assert score is not None
        readings[revision].append(Reading(score, Purpose(purpose)))
    return readings


def with_verdicts(climb: Climb) -> QuerySet[Job]:
    """Experiments in the order in which they ended."""
    jobs = climb.jobs.filter(kind=Job.Kind.EXPERIMENT, status__in=VERDICTS).exclude(origin=Job.Origin.BASELINE)
    return jobs.order_by("ended_at", "created_at", "id")


def tally_of(climb: Climb) -> Tally:
    verdicts, follow_ups = Counter[str](), 0
    groups = with_verdicts(climb).order_by().values_list("status", "kind", "origin")  # As the index has them.
    for status, _, origin, number in groups.annotate(number=Count("*")):
        verdicts[status] += number
        follow_ups += 0 if origin in Job.PROPOSED else number
    return Tally(verdicts, follow_ups)


class Timeline:
    """The experiments since the score was last defined anew, numbered from 1. Only the ids are read of them all."""

    def __init__(self, climb: Climb) -> None:
        afresh = climb.events.filter(kind="measured_afresh").values_list("created_at", flat=True).last()
        self._climb = climb
        self._jobs = with_verdicts(climb).filter(ended_at__gt=afresh or climb.created_at)
        self._ids = list(self._jobs.values_list("id", flat=True))

    def __len__(self) -> int:
        return len(self._ids)

    def tried(self, numbers: Iterable[int]) -> list[Tried]:
        number_of = {self._ids[number - 1]: number for number in numbers}
        is_elsewhere = Q(screen__isnull=False) & ~Q(screen__hardware_class=self._climb.reference_class)
        gain = Case(When(is_elsewhere, then=Cast(KT("evidence__gain"), FloatField())))
        rows = Job.objects.filter(pk__in=number_of).order_by().values_list("id", "name", "status", "score", gain)
        return sorted(Tried(number_of[row[0]], *row) for row in rows)

    def starts(self, levels: Sequence[Level]) -> list[int]:
        """The number of the experiment at which each level begins."""
        number_of = dict(zip(self._ids, count(1)))
        later = (
            (level.merge and number_of.get(level.merge.id)) or self._jobs.filter(ended_at__lt=level.since).count()
            for level in levels[1:]
        )
        return [0, *later]
