"""Screening: after an experiment's first run, it either ends or waits for confirmation."""

import itertools

from autolab.climbs.core.locks import update
from autolab.climbs.experiments.actions import jobs, revisions
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.rules import results
from autolab.climbs.experiments.rules.seeds import changes_only_seeds
from autolab.climbs.fleet.queries.runs import why_it_does_not_count
from autolab.climbs.models import Climb, Job, Revision, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.verdicts.decisions import Evidence, Outcome
from autolab.common.figures import figure
from autolab.common.files import matches


def note_failure(turn: Turn) -> bool:
    """Mark an experiment as a loss, without comparing it, if its run gave no score or broke a condition."""
    for job in turn.analyzing:
        if not job.outcome and job.screen and not job.screen.counts:
            result = f"The run {why_it_does_not_count(job.screen, turn.climb.metric)}"
            with turn.writing(job):
                update(job, outcome=Outcome.LOSS, result=result)
            return True
    return False


def classify(turn: Turn, job: Job, outcome: Outcome, evidence: Evidence) -> None:
    result = results.comparison(turn.climb.metric, evidence, results.screening_conclusion(outcome, evidence))
    base = job.change.base
    paths = turn.climb.repository.changed_paths(base.tree, job.change.tree) if base else []
    protected = [path for path in paths if matches(path, turn.climb.protect)]
    if protected and revisions.evaluation_version(turn.climb, job.change.tree) != turn.climb.evaluation:
        _end_as_incomparable(turn, job, protected)
        return
    if outcome != Outcome.LOSS and base and _changes_only_seeds(turn.climb, base, job.change, paths):
        outcome = Outcome.LOSS
        result = results.comparison(turn.climb.metric, evidence, "but only a seed changed, so it is discarded")
    with turn.writing(job) as climb:
        jobs.store_evidence(climb, job, evidence)
        update(job, outcome=outcome, result=result)


def _end_as_incomparable(turn: Turn, job: Job, protected: list[str]) -> None:
    """End an experiment that changes protected files. Only a person's code can, or code older than the protection."""
    names = ", ".join(path for path in protected if not turn.climb.file_rules.is_hidden(path)) or "hidden files"
    result = (
        f"{turn.climb.metric} {figure(job.score or 0)}, which cannot be compared with main's, because it changes the "
        f"protected {names}. `autolab merge {job.short_id}` adopts it as a new evaluation version."
    )
    with turn.writing(job):
        jobs.end(job, Job.Status.INCONCLUSIVE, result)


def _changes_only_seeds(climb: Climb, base: Revision, change: Revision, paths: list[str]) -> bool:
    def text(revision: Revision, path: str) -> str:
        return (climb.repository.read_file(revision.tree, path) or b"").decode(errors="replace")

    commands = [(base.run_command, change.run_command), (base.prep_command, change.prep_command)]
    files = ((text(base, path), text(change, path)) for path in paths)
    return changes_only_seeds(itertools.chain(commands, files))


def conclude(turn: Turn) -> bool:
    """Have the model review each screened experiment once, and then act on the outcome."""
    for job in (job for job in turn.analyzing if job.outcome):
        # There is nothing to explain about a trial that lost.
        wants_review = turn.climb.model_name and not job.review and not (job.is_trial and job.outcome == Outcome.LOSS)
        if wants_review and job.steps.filter(kind=Step.Kind.ANALYZE, status__in=Step.OPEN).exists():
            continue
        with turn.writing(job) as climb:
            job.refresh_from_db()  # Its analysis may have ended since it was read.
            if wants_review and not job.review:
                steps.schedule(climb, Step.Kind.ANALYZE, job)
            else:
                _act_on_outcome(climb, job)
        return True
    return False


def _act_on_outcome(climb: Climb, job: Job) -> None:
    update(job, review=job.review or Job.Review.UNREVIEWED)
    if job.screen and job.screen.stopped_early:
        jobs.end(job, Job.Status.DISCARDED, f"{job.result} `autolab retry {job.short_id}` runs it to its end.")
    elif job.score is None:
        jobs.fail(climb, job, job.result)
    elif job.review == Job.Review.VETOED:
        jobs.end(job, Job.Status.DISCARDED, f"{climb.metric} {figure(job.score)}, but the review vetoed it.")
    elif job.outcome == Outcome.PROMISING:
        update(job, status=Job.Status.CONFIRMING)
    else:
        end_unconfirmed(job, Outcome(job.outcome), job.result)


def end_unconfirmed(job: Job, outcome: Outcome, result: str) -> None:
    if job.screen_id and job.climb.secondary_goals:
        update(job, may_gain_otherwise=True)
    if outcome == Outcome.LOSS:
        jobs.end(job, Job.Status.DISCARDED, result)
    else:
        jobs.end(job, Job.Status.INCONCLUSIVE, result, combinable=job.screen_id is not None)


def drop(turn: Turn, job: Job, outcome: Outcome, evidence: Evidence) -> None:
    with turn.writing(job) as climb:
        jobs.store_evidence(climb, job, evidence)
        end_unconfirmed(job, outcome, results.comparison(climb.metric, evidence, "and not confirmed"))
