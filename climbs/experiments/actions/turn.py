"""One move of the advance step: read the rows, do any git work, then write only if those rows are unchanged."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from autolab.climbs.experiments.queries.open_experiments import OpenExperiments
from autolab.climbs.models import Climb, Job, Step
from autolab.climbs.steps.actions import steps


class Stale(Exception):
    """A person changed something that this move depends on."""


class Turn:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.climb = Climb.objects.select_related("head", "owner").get(pk=step.climb_id)

    @cached_property
    def open_experiments(self) -> OpenExperiments:
        return OpenExperiments(self.climb)

    @cached_property
    def analyzing(self) -> list[Job]:
        return list(self.climb.jobs.open(Job.Status.ANALYZING).select_related("screen").defer("screen__series"))

    @contextmanager
    def writing(self, *jobs: Job) -> Iterator[Climb]:
        """Compare and swap: main, the evaluation and these jobs must be as they were read."""
        with steps.step_transaction(self.step) as climb:
            now = Job.objects.filter(pk__in=[job.pk for job in jobs]).values_list("id", "status", "screen", "takes")
            if _compared_fields(climb) != _compared_fields(self.climb) or set(now) != {
                (j.id, j.status, j.screen_id, j.takes) for j in jobs
            }:
                raise Stale
            yield climb


def _compared_fields(climb: Climb) -> tuple[object, ...]:
    return climb.head_id, climb.evaluation, climb.reference_class, climb.status, climb.resumed_at
