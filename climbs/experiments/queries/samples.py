"""Runs as the verdict rule sees them: grouped by revision and hardware class, within the evaluation version."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from django.db.models import QuerySet

from autolab.climbs.models import Climb, Run
from autolab.climbs.verdicts.counts import is_count
from autolab.climbs.verdicts.drift import find_drift, noise_under
from autolab.climbs.verdicts.noise import Noise, at_scale_of, learn_noise
from autolab.climbs.verdicts.outdated import since_drift, still_counting
from autolab.climbs.verdicts.snapshot import Drift, Purpose, Reading, Sample

NOISE_MEMORY_RUNS = 120
_LOADED_FIELDS = (
    *(
        "revision",
        "seed",
        "shared_seed",
        "purpose",
        "status",
        "claimed_at",
        "ended_at",
        "wanted_class",
        "hardware_class",
    ),
    *("score", "score_line", "resolution", "limited", "unmet"),
)


def reading_of(run: Run) -> Reading:
    assert run.score is not None
    counted = is_count(run.score, run.resolution, run.score_line)
    times = times_of(run.claimed_at, run.ended_at)
    return Reading(run.score, Purpose(run.purpose), run.resolution, run.limited, counted, *times, number=run.seed)


def times_of(claimed_at: datetime | None, ended_at: datetime | None) -> tuple[float, float]:
    """A run's start and end as timestamps. They are the server's, because nodes' clocks may disagree."""
    return (claimed_at.timestamp(), ended_at.timestamp()) if claimed_at and ended_at else (0.0, 0.0)


def comparable_runs(climb: Climb) -> QuerySet[Run]:
    return _comparable(Run.objects.filter(climb=climb), climb).defer("series", "metrics", "by_step")


def _comparable(runs: QuerySet[Run], climb: Climb) -> QuerySet[Run]:
    runs = runs.filter(evaluation=climb.evaluation).exclude(purpose=Purpose.CHECK)
    return runs.exclude(status__in=[Run.Status.CANCELLED, Run.Status.STOPPED])


class Samples:
    """The runs of main, the given revisions and recently repeated ones, read in one query for consistency."""

    def __init__(self, climb: Climb, revision_ids: Iterable[int | None] = ()) -> None:
        self.reference_class, self.main_id = climb.reference_class, climb.head_id
        repeats = comparable_runs(climb).filter(purpose__in=[Purpose.CONFIRM, Purpose.REPEAT]).order_by("-seed")
        wanted = {climb.head_id, *revision_ids, *repeats.values_list("revision", flat=True)[:NOISE_MEMORY_RUNS]}
        self._samples: dict[tuple[int | None, str], Sample] = {}
        self._runs: defaultdict[tuple[int | None, str], list[Run]] = defaultdict(list)
        # Do not filter by climb here: SQLite would then scan all of the climb's runs.
        runs = _comparable(Run.objects.filter(revision__in=wanted - {None}), climb).only(*_LOADED_FIELDS)
        for run in runs.order_by("seed"):
            hardware = run.wanted_class if run.status == Run.Status.READY else run.hardware_class
            self._runs[run.revision_id, hardware or self.reference_class].append(run)

    def runs(self, revision_id: int | None, hardware_class: str = "") -> list[Run]:
        return self._runs.get((revision_id, hardware_class or self.reference_class), [])

    def of(self, revision_id: int | None, hardware_class: str = "") -> Sample:
        """The runs that count towards a revision's score."""
        return still_counting(self.with_outdated(revision_id, hardware_class), self.drift)

    def with_outdated(self, revision_id: int | None, hardware_class: str = "") -> Sample:
        """Like `of`, but including the runs from before the score drifted."""
        key = (revision_id, hardware_class or self.reference_class)
        if key not in self._samples:
            runs = self.runs(*key)
            readings = tuple(reading_of(run) for run in runs if run.counts)
            self._samples[key] = Sample(readings, sum(run.status in Run.OPEN for run in runs))
        return self._samples[key]

    def failures(self, revision_id: int | None, hardware_class: str = "") -> list[Run]:
        return [run for run in self.runs(revision_id, hardware_class) if run.status not in Run.OPEN and not run.counts]

    def history(self) -> tuple[Sample, ...]:
        return at_scale_of(self.of(self.main_id), self._repeated())

    @cached_property
    def drift(self) -> Drift:
        return find_drift(self._repeated(), self.with_outdated(self.main_id))

    def noise(self) -> Noise | None:
        """The noise to show to people."""
        drift = self.drift
        return noise_under(drift) if drift.is_ongoing else learn_noise(since_drift(self.history(), drift))

    def _repeated(self) -> list[Sample]:
        keys = sorted(
            (key for key in self._runs if key[1] == self.reference_class), key=lambda k: self._runs[k][-1].seed
        )
        return [sample for key in keys if len((sample := self.with_outdated(*key)).readings) > 1]
