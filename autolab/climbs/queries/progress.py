"""How main's score has moved since the baseline, and what was tried on the way."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, QuerySet

from autolab.climbs.models import Climb, Job, Revision, Run
from autolab.climbs.verdicts.estimate import estimate
from autolab.climbs.verdicts.snapshot import Purpose, Reading, Sample

VERDICTS = (Job.Status.MERGED, Job.Status.INCONCLUSIVE, Job.Status.DISCARDED, Job.Status.FAILED)


@dataclass(frozen=True)
class Level:
    """One of the revisions that main has been."""

    since: datetime
    score: float
    merge: Job | None
    """None for the baseline, and for a change of main's commands."""


class Tried(NamedTuple):
    id: str
    name: str
    status: str
    score: float | None
    ended_at: datetime


def levels_of(climbs: Collection[Climb]) -> dict[str, list[Level]]:
    """For each climb, from its baseline to its main. A main with no run that counts is left out."""
    mains = Revision.objects.filter(climb__in=climbs, became_main_at__gte=F("climb__baseline__became_main_at"))
    mains = mains.filter(became_main_at__isnull=False)  # Which lets the database use its index of mains.
    readings = _readings_of(mains)
    baselines = {climb.baseline_id for climb in climbs}
    levels: dict[str, list[Level]] = {climb.id: [] for climb in climbs}
    for main in mains.select_related("job").order_by("became_main_at"):
        assert main.became_main_at
        if (score := estimate(Sample(tuple(readings[main.id])))) is not None:
            levels[main.climb_id].append(Level(main.became_main_at, score, None if main.id in baselines else main.job))
    return levels


def _readings_of(revisions: QuerySet[Revision]) -> dict[int, list[Reading]]:
    runs = Run.objects.filter(revision__in=revisions, score__isnull=False).exclude(purpose=Purpose.CHECK)
    runs = runs.filter(evaluation=F("climb__evaluation"), hardware_class=F("climb__reference_class"))
    readings = defaultdict(list)
    for revision, score, purpose, unmet in runs.order_by("seed").values_list("revision", "score", "purpose", "unmet"):
        if score is not None and not unmet:
            readings[revision].append(Reading(score, Purpose(purpose)))
    return readings


def with_verdicts(climb: Climb) -> QuerySet[Job]:
    """Experiments in the order in which they ended."""
    jobs = climb.jobs.filter(kind=Job.Kind.EXPERIMENT, status__in=VERDICTS).exclude(origin=Job.Origin.BASELINE)
    return jobs.order_by("ended_at", "id")


def comparable_experiments(climb: Climb) -> QuerySet[Job]:
    """Those that ended after the score was last defined anew."""
    afresh = climb.events.filter(kind="measured_afresh").values_list("created_at", flat=True).last()
    return with_verdicts(climb).filter(ended_at__gt=afresh or climb.created_at)


def tried(experiments: QuerySet[Job]) -> list[Tried]:
    return list(map(Tried._make, experiments.values_list(*Tried._fields)))


def gains_on_other_hardware(climb: Climb, experiments: QuerySet[Job]) -> dict[str, float]:
    """A score from outside the reference class compares only with main's score there."""
    elsewhere = experiments.filter(screen__isnull=False, evidence__isnull=False).order_by()
    elsewhere = elsewhere.exclude(screen__hardware_class=climb.reference_class)
    return {job_id: evidence["gain"] for job_id, evidence in elsewhere.values_list("id", "evidence") if evidence}
