"""Starting, stopping and completing a climb."""

from django.utils import timezone

from autolab.climbs.core import limits
from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments.actions import baseline, jobs, verdicts
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.jobs import workable_jobs
from autolab.climbs.fleet.actions import agent_sessions, lost_runs, machines, node_health
from autolab.climbs.fleet.actions.runs import cancel_runs
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.models import Climb, Job, Role, Run, Step, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import clear_trouble
from autolab.climbs.steps.actions.notices import notify
from autolab.climbs.verdicts.estimate import estimate
from autolab.climbs.verdicts.policy import baseline_is_measured
from autolab.common.errors import Refused
from autolab.common.figures import figure
from autolab.common.protocol import SessionEnding


def start(user: User, climb: Climb) -> Climb:
    """Start the climb, resume it, or have it try again after it asked for help."""
    require_role(user, climb, Role.RESEARCHER)
    with locked(climb.id) as climb:
        if climb.why_locked:
            raise Refused(climb.why_locked)
        now = timezone.now()
        is_at_limit = limits.experiments_left(climb) == 0 and not workable_jobs(climb).exists()
        if climb.status == Climb.Status.COMPLETED and (is_at_limit or limits.is_out_of_hours(climb)):
            raise Refused(limits.why_no_more(climb))
        update(climb, status=Climb.Status.ACTIVE, started_at=climb.started_at or now, resumed_at=now)
        update(climb, stopped_at=None, completion="")
        clear_trouble(climb)
        lost_runs.try_again(climb)
        node_health.reset_failures(climb.attachments.exclude(set_aside_for=""))
        for pool in climb.pools.all():
            machines.reset_failures(pool)
        record(climb, "started", actor=user)
        steps.wake_all(climb)
    return climb


def stop(user: User, climb: Climb, *, now: bool = False) -> Climb:
    require_role(user, climb, Role.RESEARCHER)
    with locked(climb.id) as climb:
        if climb.is_active:
            update(climb, status=Climb.Status.STOPPED, stopped_at=timezone.now(), alarms={})
            record(climb, "stopped", actor=user)
        if now:
            _interrupt(climb, f"Cancelled when {user} stopped the climb.")
            machines.release_all(climb, f"{user} stopped the climb.")
        machines.reconcile(climb)
    return climb


def _interrupt(climb: Climb, why: str) -> None:
    """Cancel running work, for `stop --now`.

    Queued work stays queued. A confirmation loses only its running runs, and a plan or code step resumes later.
    """
    for job in climb.jobs.filter(status=Job.Status.RUNNING):
        jobs.end(job, Job.Status.CANCELLED, why)
    deep_research.cancel_all(climb, why)
    cancel_runs(climb.runs.filter(status=Run.Status.RUNNING))
    agent_sessions.end_all(climb.agent_sessions.exclude(step__kind=Step.Kind.CHAT), SessionEnding.STOPPED)
    for step in climb.steps.filter(status=Step.Status.RUNNING, kind__in=[Step.Kind.PLAN, Step.Kind.CODE]):
        steps.release(step)
    steps.advance_soon(climb)


def finish_baseline(turn: Turn) -> bool:
    """Queue another run of main if the baseline still has too few, and a slot is idle.

    The verdict rule does not ask for them if it already knows the noise, as it may from an earlier metric.
    """
    climb, job = turn.climb, baseline.open_baseline(turn.climb)
    if job is None or job.revision_id != climb.head_id or climb.baseline_id is None:
        return False
    main = turn.open_experiments.samples.of(climb.head_id)
    if main.pending or baseline_is_measured(climb.policy, main) or climb.trouble == Climb.Trouble.BASELINE:
        return False
    if has_idle_slot := turn.open_experiments.snapshot().idle_slots > 0:
        verdicts.measure_main(turn, runs=1)
    return has_idle_slot


def complete_on_target(turn: Turn) -> bool:
    """Complete the climb once main reaches `--target`. Main is repeated first, so that one lucky run cannot end it."""
    climb = turn.climb
    if not climb.is_active or climb.target is None or climb.baseline_id is None or climb.trouble:
        return False
    main = turn.open_experiments.samples.of(climb.head_id)
    best = estimate(main)
    if best is None or main.pending or climb.policy.direction.gain(best, climb.target) < 0:
        return False
    drift = turn.open_experiments.samples.drift
    if drift.is_ongoing or drift.wants_run:
        return False  # It may be drift that reached the target, and not the code.
    if climb.jobs.open().filter(author__isnull=False).exclude(revision=None).exists():
        return False  # Finish people's open jobs first: one of them may be a revert.
    if not baseline_is_measured(climb.policy, main):
        verdicts.measure_main(turn, runs=1)
        return True
    return _complete(turn, f"{climb.metric} reached {figure(best)}, and {limits.endings(climb)['target']}")


def complete_on_limit(turn: Turn) -> bool:
    """Complete the climb at once at `--max-hours`, or at `--max-experiments` when all open work has ended."""
    climb = turn.climb
    if climb.is_active and limits.is_out_of_hours(climb):
        return _complete(turn, limits.endings(climb)["max_hours"])
    if not climb.is_active or climb.baseline_id is None or limits.experiments_left(climb):
        return False
    if workable_jobs(climb).exists() or climb.runs.filter(status__in=Run.OPEN).exists():
        return False
    return _complete(turn, limits.endings(climb)["max_experiments"])


def _complete(turn: Turn, why: str) -> bool:
    with turn.writing() as climb:
        complete(climb, why)
    return True


def complete(climb: Climb, why: str) -> None:
    """Mark the climb completed. As with a stop, running experiments finish and are analyzed."""
    if climb.is_active:
        update(climb, status=Climb.Status.COMPLETED, completion=why, stopped_at=timezone.now(), alarms={})
        steps.cancel_all(climb.steps.filter(kind__in=[Step.Kind.PLAN, Step.Kind.TUNE]))
        notify(climb, "completed", why)
        steps.advance_soon(climb)
