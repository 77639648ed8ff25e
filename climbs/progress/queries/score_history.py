"""How main's score has moved since the baseline, and what was tried on the way."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from django.db.models import Case, F, FloatField, Q, QuerySet, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from autolab.climbs.core.totals import job_counts
from autolab.climbs.experiments.queries.main_history import main_histories, main_history
from autolab.climbs.experiments.queries.samples import Samples
from autolab.climbs.experiments.rules.main_history import Kind, MainHistory, Move
from autolab.climbs.models import Climb, Job, Revision, Run
from autolab.climbs.progress.queries import remembered
from autolab.climbs.progress.queries.remembered import Mains
from autolab.climbs.verdicts.drift import find_drift
from autolab.climbs.verdicts.snapshot import Sample

VERDICTS = (Job.Status.MERGED, Job.Status.INCONCLUSIVE, Job.Status.DISCARDED, Job.Status.FAILED)
REVERTED = "reverted"
OUTCOMES = (Job.Status.MERGED, REVERTED, *VERDICTS[1:])
RUNS_READ_AFRESH = 1000
"""In a list of climbs, those with no more runs than this are read together, which takes fewer queries."""


class Merge(NamedTuple):
    id: str
    name: str
    number: int = 0
    """Its position among all of the climb's merges, as numbered in the report."""
    is_reverted: bool = False


class Level(NamedTuple):
    """One of the revisions that main has been, with its score: one step of the progress chart."""

    since: datetime
    score: float
    merge: Merge | None
    """None for the baseline and for a revert."""
    revert: Merge | None = None


class Tried(NamedTuple):
    number: int
    id: str
    name: str
    status: str
    score: float | None
    gain_elsewhere: float | None = None
    """Set if it ran on another hardware class than the climb's: its gain over main's score on that hardware."""


@dataclass(frozen=True)
class Tally:
    verdicts: Counter[str]
    """Experiments and follow-ups, by their stored status."""
    follow_ups: int
    """Second looks, combinations, and people's merges and reverts. They do not count towards the experiment limit."""
    outcomes: dict[str, int] = field(default_factory=dict)
    """Experiments only. One counts as merged while its change is in main, whichever job merged it."""
    merges: int = 0
    reverts: int = 0

    @property
    def experiments(self) -> int:
        return self.verdicts.total() - self.follow_ups


def levels_of(climbs: Collection[Climb]) -> dict[str, list[Level]]:
    """Each climb's levels, from its baseline to current main. A revision with no run that counts is left out.

    The lists are shared, so do not modify them.
    """
    long = [climb for climb in climbs if climb.last_seed > RUNS_READ_AFRESH or len(climbs) == 1]
    levels = {climb.id: _remembered_levels(remembered.mains_of(climb, main_history(climb))) for climb in long}
    return levels | levels_read_afresh([climb for climb in climbs if climb.id not in levels])


def levels_read_afresh(climbs: Collection[Climb]) -> dict[str, list[Level]]:
    """In three queries, for any number of climbs."""
    if not climbs:
        return {}
    mains = Revision.objects.filter(climb__in=climbs, became_main_at__gte=F("climb__baseline__became_main_at"))
    runs = Run.objects.filter(revision__in=mains.filter(became_main_at__isnull=False))  # The filter enables an index.
    runs = runs.filter(evaluation=F("climb__evaluation"), hardware_class=F("climb__reference_class"))
    samples, histories = remembered.samples_in(runs), main_histories(climbs)
    levels = {}
    for climb in climbs:
        history = histories[climb.id]
        own = {move.after.revision: samples.get(move.after.revision, Sample()) for move in history.moves}
        scores = remembered.scores_of(own, find_drift(own.values(), Sample()))
        levels[climb.id] = list(_levels(Mains(history, climb.baseline_id, scores)))
    return levels


@lru_cache(maxsize=remembered.MOST_CLIMBS)
def _remembered_levels(mains: Mains) -> list[Level]:
    return list(_levels(mains))


def _levels(mains: Mains) -> Iterator[Level]:
    history, baseline_id = mains.history, mains.baseline_id
    like_baseline = history.has_code_of(baseline_id)
    for move in dropwhile(lambda move: move.after.revision != baseline_id, history.moves):
        revision = move.after.revision
        scored_as = baseline_id if revision in like_baseline and baseline_id else revision
        if (score := mains.scores.get(scored_as)) is not None:
            job = None if revision == baseline_id else _merge_of(move, history)
            yield Level(
                move.after.since, score, job if move.number else None, job if move.kind is Kind.REVERT else None
            )


def _merge_of(move: Move, history: MainHistory) -> Merge | None:
    return Merge(move.job.id, move.job.name, move.number, move.job.id not in history.held) if move.job else None


def sample_of_main(climb: Climb, samples: Samples, history: MainHistory) -> Sample:
    """The runs behind main's displayed score.

    If main has the baseline's code again, these are the baseline's runs, since any difference would only be noise.
    """
    return samples.of(climb.baseline_id if climb.head_id in history.has_code_of(climb.baseline_id) else climb.head_id)


def with_verdicts(climb: Climb) -> QuerySet[Job]:
    """Experiments in the order in which they ended."""
    jobs = climb.jobs.filter(kind=Job.Kind.EXPERIMENT, status__in=VERDICTS).exclude(origin=Job.Origin.BASELINE)
    return jobs.order_by("ended_at", "created_at", "id")


def _verdict_counts(climb: Climb) -> Counter[tuple[str, str]]:
    """How many of `with_verdicts` there are, by status and origin."""
    return Counter(
        {
            (status, origin): number
            for (status, kind, origin), number in job_counts(climb).items()
            if status in VERDICTS and kind == Job.Kind.EXPERIMENT and origin != Job.Origin.BASELINE
        }
    )


def tally_of(climb: Climb, history: MainHistory | None = None) -> Tally:
    history = history or main_history(climb)
    verdicts, outcomes = Counter[str](), Counter[str]()
    for (status, origin), number in _verdict_counts(climb).items():
        verdicts[status] += number
        outcomes[status] += number if origin in Job.PROPOSED else 0
    # Two queries, since `merged_in` and `reverted_in` each have an index, which an OR would not use.
    marked = climb.jobs.values_list("id", "status", "origin", "reverted_in")
    for _, status, origin, revert in {
        *marked.filter(merged_in__isnull=False),
        *marked.filter(reverted_in__isnull=False),
    }:
        if origin in Job.PROPOSED and status in VERDICTS:
            outcomes[status] -= 1
            outcomes[REVERTED if revert else Job.Status.MERGED] += 1
    in_order = {str(outcome): outcomes[outcome] for outcome in OUTCOMES if outcomes[outcome] > 0}
    return Tally(verdicts, verdicts.total() - outcomes.total(), in_order, len(history.merges), len(history.reverts))


class Timeline:
    """The experiments that ended since the latest new baseline, numbered from 1. Only their ids are loaded up front."""

    def __init__(self, climb: Climb) -> None:
        reset_at = climb.events.filter(kind="measured_afresh").values_list("created_at", flat=True).last()
        self._climb = climb
        verdicts, since = with_verdicts(climb), reset_at or climb.created_at
        self._jobs = verdicts.filter(ended_at__gt=since)
        order = remembered.order_of(climb, verdicts, since, lambda: _verdict_counts(climb).total())
        self._ids, self._numbers = order.ids, order.numbers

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
        number_of = self._numbers
        moves = ((level.merge or level.revert, level.since) for level in levels[1:])
        later = (
            (job and number_of.get(job.id)) or self._jobs.filter(ended_at__lt=since).count() for job, since in moves
        )
        return [0, *later]
