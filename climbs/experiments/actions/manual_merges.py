"""Manual merges and reverts. Each is a linked job that runs once on current main, and merges whatever its score."""

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments import rebase
from autolab.climbs.experiments.actions import baseline, confirming, jobs, revisions
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.rules import results
from autolab.climbs.experiments.rules.main_history import Revert
from autolab.climbs.fleet.actions.runs import queue_run
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Role, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import clear_trouble
from autolab.climbs.verdicts.estimate import compare
from autolab.climbs.verdicts.snapshot import Purpose, Sample
from autolab.common.errors import Refused
from autolab.common.git import GitFailed


def request_merge(user: User, source: Job) -> Job:
    climb = source.climb
    require_role(user, climb, Role.ADMIN)
    if not source.has_ended:
        raise Refused(f"{source.short_id} is still {source.status}. Wait for its verdict, or cancel it first.")
    if source.revision is None or source.origin == Job.Origin.BASELINE:
        raise Refused(f"{source.short_id} has no change to merge.")
    job = _linked_job(user, source, Job.Origin.MERGE, f"{user} chose to merge {source.short_id}. {source.idea}")
    return _queue(job, source)


def request_revert(user: User, source: Job) -> Job:
    climb = source.climb
    require_role(user, climb, Role.ADMIN)
    if not source.reached_main or source.origin == Job.Origin.BASELINE:
        raise Refused(f"{source.short_id} is not a change that main has, so there is nothing to revert.")
    job = _linked_job(user, source, Job.Origin.REVERT, f"{user} chose to take {source.short_id} out of main again.")
    return _queue(job, source)


def _linked_job(user: User, source: Job, origin: Job.Origin, idea: str) -> Job:
    name = f"{origin.label}: {source.name}"[:120]
    fields = {"name": name, "idea": idea.strip(), "locked": ["name", "idea", "code"]}
    return Job(climb=source.climb, author=user, origin=origin, status=Job.Status.CONFIRMING, **fields)


def _plan(climb: Climb, job: Job, source: Job) -> tuple[Draft, Revert | None]:
    """What main would become. Raises Refused or Conflict if the job cannot be applied to current main."""
    revert = None
    if job.origin not in Job.REMOVALS:
        draft = rebase.rebase_job(climb.repository, source, climb.main.draft)
    elif source.id in (history := main_history(climb)).held:
        revert = history.revert_of(source.id)
        draft = rebase.undo(climb.repository, source, climb.main.draft, revert)
    else:
        raise Refused(f"Main no longer has {source.short_id}.")
    if draft == climb.main.draft:
        raise Refused("That would leave main as it is.")
    return draft, revert


def _record_contents(job: Job, source: Job, revert: Revert | None) -> None:
    if revert is None:
        jobs.inherit_changes(job, [source])
    else:
        job.sources.add(source)
        update(job, contains=list(revert.restores), removes=list(revert.removes))


def _queue(job: Job, source: Job) -> Job:
    draft, revert = _plan(job.climb, job, source)
    revision = revisions.commit(job.climb, job, draft, job.climb.main)
    with locked(job.climb_id) as climb:
        if source.follow_ups.filter(origin=job.origin, status__in=Job.OPEN).exists():
            raise Refused(f"A {job.origin} of {source.short_id} is already under way.")
        job.save()
        _record_contents(job, source, revert)
        revision.save()
        update(job, revision=revision)
        record(climb, f"{job.origin}_requested", str(source), job.author)
        steps.advance_soon(climb)
    return job


def advance(turn: Turn) -> bool:
    """Advance the next manual merge or revert. It waits for the open confirmation, but not for waiting experiments."""
    experiments = turn.open_experiments
    if not experiments.manual_merges or turn.climb.baseline_id is None:
        return False
    if experiments.holder is None:
        rebuild(turn, experiments.manual_merges[0], holds_main=True)
        return True
    if experiments.holder not in experiments.manual_merges:
        return False
    job, sample = experiments.holder, experiments.samples.of(experiments.holder.revision_id)
    if sample.readings:
        _merge(turn, job, sample)
    elif not sample.pending:
        with turn.writing(job) as climb:
            queue_run(climb, job.code, Purpose.CONFIRM, job, hardware=climb.reference_class)
    return bool(sample.readings) or not sample.pending


def rebuild(turn: Turn, job: Job, *, holds_main: bool) -> None:
    """Rebuild the job's code from its source, since main may have gained or lost part of that change meanwhile."""
    source = job.sources.get()
    try:
        draft, revert = _plan(turn.climb, job, source)
    except GitFailed:
        raise
    except Refused as problem:
        with turn.writing(job):
            cause = "Main changed while it was waiting." if job.revision_id else "It cannot be tried."
            jobs.end(job, Job.Status.INCONCLUSIVE, f"{cause} {problem}")
        return
    revision = confirming.on_main(turn.climb, job, draft)
    with turn.writing(job):
        revision.save()
        update(job, revision=revision, holds_main=holds_main)
        _record_contents(job, source, revert)


def _merge(turn: Turn, job: Job, sample: Sample) -> None:
    version = revisions.evaluation_version(turn.climb, job.code.tree)
    evidence = compare(turn.open_experiments.snapshot(), sample) if version == turn.climb.evaluation else None
    result = f"Reverted by {job.author}." if job.origin == Job.Origin.REVERT else f"Merged by hand by {job.author}."
    with turn.writing(job) as climb:
        update(job, score=sample.readings[0].score)
        if evidence:
            jobs.store_evidence(climb, job, evidence)
            result = f"{result} {results.comparison(climb.metric, evidence, '')}"
        confirming.merge(climb, job, result)
        clear_trouble(climb, Climb.Trouble.BASELINE)
        if version != climb.evaluation:
            update(climb, evaluation=version)
            baseline.start_new_baseline(climb, f"{job.short_id} changed protected files.")
