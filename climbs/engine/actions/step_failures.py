"""Handling a step that cannot finish: postponing it, retrying it or giving up."""

from autolab.climbs.chat.actions import messages
from autolab.climbs.core.locks import update
from autolab.climbs.experiments.actions import jobs
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.models import Climb, Job, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import ask_for_help
from autolab.climbs.steps.errors import MAX_BACKOFF_S, Postponed
from autolab.climbs.verdicts.decisions import Outcome
from autolab.common.text import plain

CRASHES_BEFORE_HELP = 3
CRASHES_BEFORE_GIVING_UP = 5
MAX_LOST_WORKERS = 8
FAILED_PLANS_BEFORE_HELP = 3
ANALYSES_OF_A_GAIN = 2


def postpone(step: Step, postponed: Postponed) -> None:
    with steps.step_transaction(step) as climb:
        reason = plain(str(postponed))
        steps.save_progress(step)
        steps.release(step, postponed.delay_s, reason)
        if postponed.trouble:
            ask_for_help(climb, postponed.trouble, reason)


def give_up(step: Step, problem: str) -> None:
    with steps.step_transaction(step) as climb:
        problem = plain(problem)
        steps.close(step, Step.Status.FAILED, problem)
        job = Job.objects.filter(steps=step).first()
        if step.kind == Step.Kind.CHAT:
            messages.reply(step, f"I could not answer. {problem}")
        elif step.kind in (Step.Kind.SUMMARIZE, Step.Kind.LEARN):
            pass  # The existing summary and facts stay, and no experiment depends on these steps.
        elif step.kind in Step.RESEARCHING:
            deep_research.give_up(climb, step, problem)
        elif job is None:
            _count_failed_plan(climb, step)
        elif step.kind == Step.Kind.ANALYZE:
            _count_failed_analysis(job)
        else:
            jobs.end_uncoded(climb, job, problem)
        steps.advance_soon(climb)


def _count_failed_analysis(job: Job) -> None:
    """An experiment that could merge is left without a review, so that the advance step schedules another."""
    assert job.screen
    failed = job.steps.filter(kind=Step.Kind.ANALYZE, status=Step.Status.FAILED, created_at__gte=job.screen.created_at)
    if job.outcome == Outcome.LOSS or failed.count() >= ANALYSES_OF_A_GAIN:
        update(job, review=Job.Review.UNREVIEWED)


def _count_failed_plan(climb: Climb, step: Step) -> None:
    latest = climb.steps.filter(kind=step.kind, ended_at__gte=climb.resumed_at).order_by("-id")
    statuses = list(latest.values_list("status", flat=True)[:FAILED_PLANS_BEFORE_HELP])
    if statuses == [Step.Status.FAILED] * FAILED_PLANS_BEFORE_HELP:
        reason = f"{len(statuses)} {step.kind} steps in a row failed. {step.problem} Run `autolab start` to try again."
        ask_for_help(climb, Climb.Trouble.FAILURES, reason)


def handle_lost_worker(step: Step) -> None:
    """Requeue a step whose worker died.

    A reboot or a kill is seldom the step's fault, and must not stop a climb. But a step that keeps losing its worker
    may be the cause, so after `MAX_LOST_WORKERS` each loss counts as a crash.
    """
    with steps.step_transaction(step):
        update(step, workers_lost=step.workers_lost + 1)
        if step.workers_lost <= MAX_LOST_WORKERS:
            steps.release(step)
        else:
            crash(step, "its worker stopped answering")


def crash(step: Step, problem: str) -> None:
    """Handle a bug in a step: retry with exponential backoff, and tell a person if it keeps happening."""
    with steps.step_transaction(step) as climb:
        problem = plain(problem).partition("\n")[0][:300]
        update(step, crashes=step.crashes + 1)
        steps.release(step, min(2**step.crashes - 2, MAX_BACKOFF_S), problem)
        if step.kind in Step.RESEARCHING:  # No experiment depends on research, so it never blocks the climb.
            if step.crashes >= CRASHES_BEFORE_GIVING_UP:
                steps.close(step, Step.Status.FAILED, problem)
                deep_research.give_up(climb, step, "It kept hitting an internal error. The server's log has it.")
        elif step.crashes >= CRASHES_BEFORE_HELP and step.kind == Step.Kind.CHAT:
            steps.close(step, Step.Status.FAILED, problem)
            messages.reply(step, "I could not answer, because of an internal error. The server's log has it.")
        elif step.crashes >= CRASHES_BEFORE_HELP:
            reason = f"Internal error in a {step.kind} step: {problem}. See the server's log, then run `autolab start`."
            ask_for_help(climb, Climb.Trouble.INTERNAL_ERROR, reason)
