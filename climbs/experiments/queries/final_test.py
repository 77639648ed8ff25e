"""The results of the held-out test. Only people's pages, `autolab final` and the report may read these."""

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from django.db.models import Max, QuerySet
from rapidfuzz import fuzz

from autolab.climbs.experiments.queries.metrics import other_metrics, values_in
from autolab.climbs.fleet.queries.runs import why_it_does_not_count
from autolab.climbs.models import Climb, Run
from autolab.common.figures import figure
from autolab.scores.names import key_of


class Mean(NamedTuple):
    value: float
    error: float | None
    """The standard error. None for a single run."""
    runs: int

    def __str__(self) -> str:
        return f"{figure(self.value, 5)} " + ("(one run)" if self.error is None else f"± {figure(self.error, 2)}")


class Row(NamedTuple):
    metric: str
    baseline: Mean | None
    main: Mean | None


@dataclass(frozen=True)
class FinalTest:
    looks: int
    """How often it has been run. Each look that steers the work makes it less of a held-out test."""
    runs: list[Run]
    """Those of the latest look."""
    is_current: bool
    rows: list[Row]
    """The first is the test's score: the climb's own metric, or else the name most like it."""
    problems: list[str]

    @property
    def score(self) -> Row | None:
        return next(iter(self.rows), None)

    @property
    def is_running(self) -> bool:
        return any(run.status in Run.OPEN for run in self.runs)


def looks_at(climb: Climb) -> int:
    return int(_final_runs(climb).aggregate(latest=Max("final_round", default=0))["latest"])


def _final_runs(climb: Climb) -> QuerySet[Run]:
    return climb.runs.filter(purpose="check", final_round__gt=0)


def has_tested_main(climb: Climb) -> bool:
    latest = _final_runs(climb).filter(final_round=looks_at(climb), evaluation=climb.final_evaluation)
    return latest.filter(revision=climb.head_id).exists()


def final_test_of(climb: Climb) -> FinalTest:
    looks = looks_at(climb)
    runs = list(_final_runs(climb).filter(final_round=looks).select_related("node", "revision").order_by("seed"))
    scored = [run for run in runs if run.score is not None]
    # The baseline's runs are queued first. If main is still the baseline, both columns show the same runs.
    sides = [[run for run in scored if run.revision_id == each.revision_id] for each in (*runs[:1], *runs[-1:])]
    names = sorted(other_metrics(scored, ""), key=lambda name: -fuzz.ratio(key_of(name), key_of(climb.metric)))
    rows = [Row(name, *(_mean(values_in(side, name)) for side in sides)) for name in names]
    failed = (run for run in runs if run.status == Run.Status.FAILED)
    problems = [f"Run {run.short_id} {why_it_does_not_count(run, climb.metric)}" for run in failed]
    return FinalTest(looks, runs, has_tested_main(climb), rows, problems)


def _mean(values: list[float]) -> Mean | None:
    if not values:
        return None
    return Mean(fmean(values), stdev(values) / len(values) ** 0.5 if len(values) > 1 else None, len(values))
