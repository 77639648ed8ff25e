"""An experiment's training curves, beside those of the main that it was built on."""

from dataclasses import dataclass

from autolab.climbs.models import Job, Run


@dataclass(frozen=True)
class Curves:
    run: Run | None
    main_run: Run | None


def curves_of(job: Job) -> Curves:
    """From the first run of its latest code, or for a baseline, from its latest run that has ended."""
    ended = job.runs.exclude(ending="").select_related("revision")
    run = ended.filter(pk=job.screen_id).first() or ended.last()
    return Curves(run, run_of_base(run) if run else None)


def run_of_base(run: Run) -> Run | None:
    """The latest scored run of the main that this run's code was built on."""
    # With the climb or the status in the filter, SQLite would read all of the climb's runs.
    on_base = Run.objects.filter(revision=run.revision.base_id, evaluation=run.evaluation)
    return on_base.exclude(score=None).last()
