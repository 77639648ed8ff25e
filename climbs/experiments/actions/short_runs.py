"""Short runs: with `--screen`, an experiment runs in full only if a cheap version of the run looks good."""

from statistics import fmean

from autolab.climbs.core.locks import update
from autolab.climbs.experiments.actions import jobs
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.metrics import values_in
from autolab.climbs.experiments.queries.short_runs import ShortRuns, short_runs_of
from autolab.climbs.fleet.actions.runs import queue_run
from autolab.climbs.models import Climb, Job, Run
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.secondary import Measured
from autolab.climbs.verdicts.short_runs import SHARED_SEED, Step
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.figures import figures


def advance(turn: Turn) -> bool:
    """Act on a short run that has ended."""
    climb = turn.climb
    waiting = climb.jobs.open(Job.Status.READY, Job.Status.RUNNING).filter(origin__in=Job.PROPOSED, screen=None)
    for job in waiting.select_related("revision").order_by("rank", "created_at"):
        run = short_runs_of(climb).filter(job=job, revision=job.revision_id, shared_seed=SHARED_SEED).last()
        if run is None:  # The `--screen` command has changed.
            with turn.writing(job) as locked:
                jobs.make_ready(locked, job, job.code)
            return True
        if run.status not in Run.OPEN and climb.baseline_id is not None and _compare(turn, job, run):
            return True
    return False


def _compare(turn: Turn, job: Job, run: Run) -> bool:
    """Returns False while other short runs that it needs are under way."""
    climb, known = turn.climb, ShortRuns(turn.climb)
    of_main = list(short_runs_of(climb).filter(revision=job.code.base_id, job=None, wanted_class=run.hardware_class))
    main = {each.given_seed: each.score for each in of_main if each.score is not None}
    own = list(short_runs_of(climb).filter(job=job, revision=job.revision_id))
    fails_on_main = any(each.status == Run.Status.FAILED for each in of_main)
    if len(of_main) < (wanted := known.record.runs_wanted()) and not fails_on_main:
        _measure_main(turn, job, run, {*range(SHARED_SEED, SHARED_SEED + wanted)} - {r.given_seed for r in of_main})
    elif run.score is None or fails_on_main or _main_needs_repair(turn):
        # The short command may not suit this change. If the code itself is broken, its full run will soon show that.
        _run_in_full(turn, job)
    elif any(each.status in Run.OPEN for each in (*of_main, *own)):
        return False
    elif len(own) == 1 and len(main) > 1 and known.record.wants_other_seeds(run.score, main):
        _run_on(turn, job, run, main.keys() - {SHARED_SEED})
    else:
        _judge(turn, job, run, known, main)
    return True


def _run_on(turn: Turn, job: Job, run: Run, seeds: set[int]) -> None:
    with turn.writing(job) as climb:
        for seed in sorted(seeds):
            queue_run(climb, job.code, Purpose.SHORT, job, hardware=run.hardware_class, shared_seed=seed)


def _main_needs_repair(turn: Turn) -> bool:
    """While main breaks a condition, a change that meets it merges whatever its score."""
    has_limits = bool(turn.climb.policy.limits)
    return has_limits and Comparator(turn.open_experiments.snapshot()).limits.main_margin.clearly_breaks


def _run_in_full(turn: Turn, job: Job) -> None:
    with turn.writing(job) as climb:
        jobs.queue_full_run(climb, job)


def _measure_main(turn: Turn, job: Job, run: Run, seeds: set[int]) -> None:
    assert job.code.base
    with turn.writing(job) as climb:
        for seed in sorted(seeds):
            queue_run(climb, job.code.base, Purpose.SHORT, hardware=run.hardware_class, shared_seed=seed)


def _may_gain_otherwise(climb: Climb, job: Job, run: Run) -> bool:
    of_main = short_runs_of(climb).defer(None).filter(revision=job.code.base_id, job=None).exclude(score=None)
    goals = [Measured(way, values_in([run], n), values_in(of_main, n)) for n, way in climb.secondary_goals.items()]
    return any(goal.values and len(goal.others) > 1 and goal.clearly_gains for goal in goals)


def _judge(turn: Turn, job: Job, run: Run, known: ShortRuns, main: dict[int, float]) -> None:
    assert run.score is not None
    direction = turn.climb.policy.direction
    step = Step.FULL_RUN if known.problem else known.record.step_after(run.score, main, direction)
    if step is Step.REJECT and _may_gain_otherwise(turn.climb, job, run):
        step = Step.FULL_RUN
    with turn.writing(job) as climb:
        update(run, short_gain=known.record.gain(run.score, main, direction), short_step=step)
        if step is not Step.REJECT:
            jobs.queue_full_run(climb, job)
            return
        score, usual = figures(run.score, fmean(main.values()))
        result = f"In a short run, {climb.metric} was {score}, against {usual} for main: no clear gain"
        jobs.end(job, Job.Status.DISCARDED, f"{result}. `autolab retry {job.short_id}` runs it in full.")
        update(climb, saved_s=climb.saved_s + (climb.run_s or 0))
