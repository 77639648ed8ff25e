"""Changes to a job's state that several actions share. Call them under the climb's lock."""

from collections.abc import Sequence
from dataclasses import asdict

from django.utils import timezone

from autolab.climbs.core.locks import update
from autolab.climbs.experiments.queries.short_runs import ShortRuns
from autolab.climbs.experiments.rules.conditions import broke_a_condition
from autolab.climbs.fleet.actions.runs import cancel_runs, queue_run
from autolab.climbs.fleet.queries import isolation
from autolab.climbs.fleet.queries.dispatch import RUN_PLACEHOLDER
from autolab.climbs.fleet.queries.runs import log_excerpt
from autolab.climbs.models import Climb, Job, Revision, Run, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import ask_for_help
from autolab.climbs.verdicts.decisions import Evidence, Outcome
from autolab.climbs.verdicts.short_runs import SHARED_SEED, is_rechecked
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.sentences import first_sentences, sentences

MAX_RECODINGS = 2
LOG_CHARACTERS = 4000
FAILURES_BEFORE_HELP = 6


def make_ready(climb: Climb, job: Job, revision: Revision) -> None:
    """Give a job its code and queue its first run. Whatever it ran before stops counting."""
    revision.save()
    steps.cancel_all(job.steps.filter(kind=Step.Kind.ANALYZE))
    _reset(job)
    update(job, status=Job.Status.READY, revision=revision, screen=None)
    if _starts_with_short_run(climb, job):
        queue_run(climb, revision, Purpose.SHORT, job, node=job.node, shared_seed=SHARED_SEED)
    elif job.origin != Job.Origin.BASELINE:
        queue_full_run(climb, job)


def queue_full_run(climb: Climb, job: Job) -> None:
    update(job, status=Job.Status.READY, screen=queue_run(climb, job.code, Purpose.SCREEN, job, node=job.node))


def _starts_with_short_run(climb: Climb, job: Job) -> bool:
    """Not for a retry, which is how a person overrules a short run, nor for a change that it would leave out."""
    base = job.code.base
    if (
        not climb.screen_command
        or job.origin not in Job.PROPOSED
        or base is None
        or job.codings
        or job.sources.exists()
    ):
        return False
    if job.code.run_command != base.run_command and RUN_PLACEHOLDER not in climb.screen_command:
        return False
    return not ShortRuns(climb).problem or is_rechecked(climb.jobs.filter(origin__in=Job.PROPOSED).count())


def inherit_changes(job: Job, sources: Sequence[Job]) -> None:
    """Set `sources`, `contains` and `removes` for a job whose code is its sources' changes, rebased onto main."""
    contained = [each for source in sources for each in source.contains]
    removed = [each for source in sources for each in source.removes]
    in_main = {each.id for each in Job.objects.filter(pk__in=[*contained, *removed]) if each.reached_main}
    job.sources.set(sources)
    contains = [*(each for each in contained if each not in in_main), *(source.id for source in sources)]
    update(
        job,
        contains=list(dict.fromkeys(contains)),
        removes=[each for each in dict.fromkeys(removed) if each in in_main],
    )


def may_recode(job: Job) -> bool:
    agent_may_edit = "code" not in job.locked and not job.is_trial
    return agent_may_edit and job.origin in (Job.Origin.BASELINE, *Job.PROPOSED) and job.codings < MAX_RECODINGS


def may_repair(job: Job) -> bool:
    """Whether the job's first run gave no score, or lost with a condition broken, and the agent may fix its code."""
    run = job.screen
    if run is None or run.stopped_early or not may_recode(job):
        return False
    is_past_a_limit = broke_a_condition([(run.unmet, run.limited)], job.climb.policy.limits)
    return not run.counts or (is_past_a_limit and job.outcome == Outcome.LOSS)


def request_recoding(job: Job, instructions: str, *, keep_code: bool, details: str = "") -> None:
    """Have the agent code it again: on its own code for a repair, or on current main after a conflict.

    `instructions` say why, in words that people read too. They and `details` last only for this one coding.
    """
    cancel_runs(job.runs.all())
    _reset(job)
    revision = job.change if keep_code else None
    update(job, status=Job.Status.CODING, revision=revision, screen=None, codings=job.codings + 1)
    update(job, recoding_reason=instructions, recoding_details=details)


def request_repair(job: Job, reason: str, run: Run) -> None:
    request_recoding(job, reason, keep_code=True, details=f"Its log:\n{log_excerpt(run, LOG_CHARACTERS)}")


def _reset(job: Job) -> None:
    update(job, outcome="", review="", holds_main=False, tries=0, score=None, evidence=None, result="", explanation="")
    update(job, recoding_reason="", recoding_details="")


def store_evidence(climb: Climb, job: Job, evidence: Evidence) -> None:
    context = {"metric": climb.metric, "evaluation": climb.evaluation}
    update(job, evidence=asdict(evidence) | context, score=sum(evidence.scores) / len(evidence.scores))


def end(job: Job, status: Job.Status, result: str, *, combinable: bool = False) -> None:
    """End a job, and cancel its steps and runs. If it merged, runs that have started finish and count as main's."""
    cancel_runs(job.runs.filter(status=Run.Status.READY) if status == Job.Status.MERGED else job.runs.all())
    steps.cancel_all(job.steps.all())
    result = f"{result} {first_sentences(job.explanation, max(1, 3 - len(sentences(result))))}".strip()
    result = " ".join([result, *isolation.caveats_of(job)])
    update(job, status=status, result=result, ended_at=timezone.now(), holds_main=False, combinable=combinable)
    if status != Job.Status.MERGED and job.score is not None and _broke_a_condition(job):
        update(job, score=None)  # In a list of jobs it would look like a valid score. Its runs keep theirs.


def _broke_a_condition(job: Job) -> bool:
    runs = job.runs.filter(revision=job.revision, evaluation=job.climb.evaluation).exclude(score=None)
    return broke_a_condition(list(runs.values_list("unmet", "limited")), job.climb.policy.limits)


def fail(climb: Climb, job: Job, result: str) -> None:
    end(job, Job.Status.FAILED, result)
    if job.origin == Job.Origin.BASELINE:
        advice = (
            "Mend the code on the dashboard's Files page or with `autolab submit`, "
            "or change `autolab settings`, or run `autolab start` to retry."
        )
        ask_for_help(climb, Climb.Trouble.BASELINE, f"{result} {advice}")
    elif _keeps_failing(climb):
        reason = f"{FAILURES_BEFORE_HELP} experiments in a row failed. The last: {result}"
        ask_for_help(climb, Climb.Trouble.FAILURES, f"{reason} See `autolab log`, then run `autolab start`.")


def end_uncoded(climb: Climb, job: Job, problem: str) -> None:
    """End a job whose code step gave up. If it had run before, its result keeps what that run showed."""
    if not job.recoding_reason:
        fail(climb, job, f"Nothing was handed in. {problem}")
    elif job.revision_id:
        fail(climb, job, f"{job.recoding_reason} It was not repaired. {problem}")
    else:
        end(job, Job.Status.INCONCLUSIVE, f"{job.recoding_reason} {problem}")


def _keeps_failing(climb: Climb) -> bool:
    ended = climb.jobs.filter(origin__in=[Job.Origin.AGENT, Job.Origin.TUNER], ended_at__gte=climb.resumed_at)
    latest = ended.order_by("-ended_at").values_list("status", flat=True)[:FAILURES_BEFORE_HELP]
    return list(latest) == [Job.Status.FAILED] * FAILURES_BEFORE_HELP
