"""Asking the verdict rule for its next decision, and executing it."""

from typing import assert_never

from autolab.climbs.experiments.actions import baseline, confirming, jobs, screening
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.fleet.actions.runs import queue_run
from autolab.climbs.fleet.queries.runs import why_it_does_not_count
from autolab.climbs.models import Climb, Job, Run
from autolab.climbs.steps.actions.attention import ask_for_help
from autolab.climbs.verdicts import decisions
from autolab.climbs.verdicts.rule import decide
from autolab.climbs.verdicts.snapshot import Purpose

FAILED_REPEATS_BEFORE_HELP = 3


def apply_rule(turn: Turn) -> bool:
    climb = turn.climb
    if climb.baseline_id is None or climb.trouble == Climb.Trouble.BASELINE:
        return False
    decision = decide(turn.open_experiments.snapshot())
    if decision is not None:
        _execute(turn, decision)
    return decision is not None


def _execute(turn: Turn, decision: decisions.Decision) -> None:
    jobs_by_id, holder = turn.open_experiments.jobs, turn.open_experiments.holder
    match decision:
        case decisions.MeasureMain(runs):
            measure_main(turn, runs)
        case decisions.MeasureBase(job_id, runs):
            _measure_base(turn, jobs_by_id[job_id], runs)
        case decisions.Classify(job_id, outcome, evidence):
            screening.classify(turn, jobs_by_id[job_id], outcome, evidence)
        case decisions.Drop(job_id, outcome, evidence):
            screening.drop(turn, jobs_by_id[job_id], outcome, evidence)
        case decisions.MergeOutright(job_id, evidence):
            confirming.merge_outright(turn, jobs_by_id[job_id], evidence)
        case decisions.Open(members):
            confirming.open_confirmation(turn, [jobs_by_id[job_id] for job_id in members])
        case _:
            assert holder is not None
            _execute_on_confirmation(turn, holder, decision)


def _execute_on_confirmation(
    turn: Turn, holder: Job, decision: decisions.Repeat | decisions.Accept | decisions.Reject
) -> None:
    match decision:
        case decisions.Repeat(runs):
            with turn.writing(holder) as climb:
                for _ in range(runs):
                    queue_run(climb, holder.code, Purpose.CONFIRM, holder, hardware=climb.reference_class)
        case decisions.Accept(evidence):
            confirming.accept(turn, holder, evidence)
        case decisions.Reject(outcome, evidence):
            confirming.reject(turn, holder, outcome, evidence)
        case _:
            assert_never(decision)


def measure_main(turn: Turn, runs: int) -> None:
    with turn.writing() as climb:
        if failure := _persistent_failure(climb, turn.open_experiments.samples.runs(climb.head_id)):
            reason = f"Main's last {FAILED_REPEATS_BEFORE_HELP} runs failed. The latest {failure}"
            advice = "Fix the cause and run `autolab start`, or undo a merge with `autolab revert ID`."
            ask_for_help(climb, Climb.Trouble.BASELINE, f"{reason} {advice}")
            return
        job = baseline.open_baseline(climb)
        job = job if job and job.revision_id == climb.head_id else None
        for _ in range(runs):
            queue_run(climb, climb.main, Purpose.REPEAT, job, hardware=climb.reference_class)


def _measure_base(turn: Turn, job: Job, runs: int) -> None:
    assert job.screen
    base, hardware = turn.open_experiments.comparison_base(job), job.screen.hardware_class
    with turn.writing(job) as climb:
        if failure := _persistent_failure(climb, turn.open_experiments.samples.runs(base.id, hardware)):
            jobs.end(
                job, Job.Status.INCONCLUSIVE, f"There is nothing to compare it with: on {hardware}, main {failure}"
            )
            return
        for _ in range(runs):
            queue_run(climb, base, Purpose.REPEAT, hardware=hardware)


def _persistent_failure(climb: Climb, runs: list[Run]) -> str:
    """If the latest runs all failed, why the last one did. Otherwise an empty string."""
    ended = [run for run in runs if run.ended_at and climb.resumed_at and run.ended_at >= climb.resumed_at]
    latest = ended[-FAILED_REPEATS_BEFORE_HELP:]
    if len(latest) < FAILED_REPEATS_BEFORE_HELP or any(run.counts for run in latest):
        return ""
    return why_it_does_not_count(latest[-1], climb.metric)
