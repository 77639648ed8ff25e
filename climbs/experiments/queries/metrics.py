"""The metrics that runs report besides the score."""

from collections import defaultdict
from collections.abc import Iterable

from autolab.climbs.models import Job, Run
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.scores.names import is_counter, key_of

DURATION = "duration_s"
"""A secondary goal of this name is the run's own time, unless the script prints it."""


def value_in(run: Run, name: str) -> float | None:
    printed = (value for each, value in run.metrics.items() if key_of(each) == key_of(name))
    return next(printed, run.duration_s if name == DURATION else None)


def values_in(runs: Iterable[Run], name: str) -> list[float]:
    return [value for run in runs if (value := value_in(run, name)) is not None]


def other_metrics(runs: Iterable[Run], metric: str) -> dict[str, float]:
    """Each other metric's last value, averaged over the runs that have a score."""
    found = defaultdict(list)
    for run in runs:
        for name, value in run.metrics.items() if run.score is not None else ():
            if not is_counter(name) and key_of(name) != key_of(metric):
                found[name].append(value)
    return {name: sum(value / len(values) for value in values) for name, values in found.items()}


def full_runs_of(job: Job) -> list[Run]:
    """The scored runs of a job's final code. It uses the job's prefetched runs."""
    runs = [run for run in job.runs.all() if run.score is not None and run.purpose != Purpose.SHORT]
    own = [run for run in runs if run.revision_id == job.revision_id] or runs
    return [run for run in own if run.evaluation == own[-1].evaluation]


def metrics_of(job: Job, metric: str) -> dict[str, float]:
    return other_metrics(full_runs_of(job), metric)
