"""A few experiments side by side. `main` and `baseline` can stand among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from autolab.climbs.core import access
from autolab.climbs.experiments.queries.metrics import full_runs_of, other_metrics
from autolab.climbs.experiments.queries.samples import comparable_runs
from autolab.climbs.models import Climb, Job, Revision, Run
from autolab.common.errors import Refused

MOST_COMPARED = 5


@dataclass(frozen=True)
class Side:
    name: str
    job: Job | None
    revision: Revision
    runs: list[Run]
    metrics: dict[str, float]
    """The score first, and then the others. Each is a mean over the runs."""
    is_comparable: bool
    """Whether its runs have the climb's present evaluation version and hardware."""

    @property
    def run_count(self) -> int:
        return len(self.runs)

    @property
    def series(self) -> dict[str, list[list[float]]]:
        return dict(self.runs[0].series) if self.runs else {}


def compare(climb: Climb, wanted: Sequence[str]) -> list[Side]:
    if not 2 <= len(names := list(dict.fromkeys(wanted))) <= MOST_COMPARED:
        raise Refused(f"Name 2 to {MOST_COMPARED} different experiments. `main` and `baseline` count too.")
    return [_side(climb, name) for name in names]


def _side(climb: Climb, name: str) -> Side:
    job = None if name in ("main", "baseline") else access.job_for(climb, name)
    revision = job.revision if job else climb.main if name == "main" else climb.baseline
    if revision is None:
        raise Refused(f"{job.short_id} has no code: it is {job.status}." if job else "The baseline has no score yet.")
    if job:
        runs = full_runs_of(job)
    else:
        scored = comparable_runs(climb).defer(None).filter(revision=revision, hardware_class=climb.reference_class)
        runs = list(scored.exclude(score=None))
    score = {climb.metric: fmean(run.score or 0 for run in runs)} if runs else {}
    is_comparable = all(
        (run.evaluation, run.hardware_class) == (climb.evaluation, climb.reference_class) for run in runs
    )
    metrics = score | other_metrics(runs, climb.metric)
    return Side(job.name if job else name.capitalize(), job, revision, runs, metrics, is_comparable)
