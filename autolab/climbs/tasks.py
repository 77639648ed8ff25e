"""The two Celery tasks. Neither carries any state: the database is the queue."""

from celery import shared_task

from autolab.climbs import worker
from autolab.climbs.actions.sweep import sweep


@shared_task(name="step")
def step_task(step_id: int) -> None:
    worker.work_on(step_id)


@shared_task(name="sweep")
def sweep_task() -> None:
    sweep()
