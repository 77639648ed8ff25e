"""Manual merges and reverts. Each is a linked job that runs once on current main, and merges whatever its score.

A revert that conflicts can be written by the agent. No run can show that such a revert is right, so that job only ends
with its code. A person who has read the code merges it, which makes an ordinary revert whose revision `follows` it.
"""

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments import rebase, revert_conflicts
from autolab.climbs.experiments.actions import baseline, confirming, jobs, revisions
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.jobs import visible_diff
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.rules import results
from autolab.climbs.experiments.rules.main_history import Revert
from autolab.climbs.fleet.actions.runs import queue_run
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Revision, Role, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import clear_trouble
from autolab.climbs.verdicts.estimate import compare
from autolab.climbs.verdicts.snapshot import Purpose, Sample
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.git import Conflict, GitFailed
from autolab.common.text import plain

DIFF_CHARACTERS = 20_000


def request_merge(user: User, source: Job) -> Job:
    climb = source.climb
    require_role(user, climb, Role.ADMIN)
    if not source.has_ended:
        raise Refused(f"{source.short_id} is still {source.status}. Wait for its verdict, or cancel it first.")
    if source.revision is None or source.origin == Job.Origin.BASELINE:
        raise Refused(f"{source.short_id} has no change to merge.")
    if source.is_agents_revert:
        reverted = climb.jobs.get(follow_ups=source)
        idea = (
            f"{user} chose to take {reverted.short_id} out of main again, as the agent wrote it in {source.short_id}."
        )
        return _queue(_linked_job(user, reverted, Job.Origin.REVERT, idea), reverted, source.code)
    job = _linked_job(user, source, Job.Origin.MERGE, f"{user} chose to merge {source.short_id}. {source.idea}")
    return _queue(job, source)


def request_revert(user: User, source: Job, *, by_agent: bool = False) -> Job:
    """`by_agent` matters only if the revert conflicts. It is refused without it."""
    require_role(user, source.climb, Role.ADMIN)
    job = _linked_job(user, source, Job.Origin.REVERT, f"{user} chose to take {source.short_id} out of main again.")
    if (conflict := revert_conflicts.conflict_of(source)) is None:
        return _queue(job, source)
    if conflict.obstacle:
        raise Refused(f"{conflict}\n{conflict.obstacle} Revert the later changes first, or undo it by hand.")
    if not by_agent:
        raise Refused(
            f"{conflict}\n`autolab revert {source.short_id} --agent` has the agent write it, for you to read."
        )
    return _queue_for_agent(job, source, conflict.paths)


def _queue_for_agent(job: Job, source: Job, conflicts: list[str]) -> Job:
    """The job's first revision has what could be undone with no model. The coder starts from that."""
    climb = job.climb
    job.status, job.rank, job.locked = Job.Status.QUEUED, Job.RANK_OF_PEOPLE, ["name", "idea"]
    job.idea += f" That conflicts with later changes in {plain(some(conflicts))}, so the agent writes it."
    diff = visible_diff(climb, *revert_conflicts.change_of(source))[:DIFF_CHARACTERS]
    job.instructions = f"Files in which it is still to be undone: {plain(', '.join(conflicts))}\n\n{diff}"
    start = revisions.commit(climb, job, revert_conflicts.partly_undone(source), climb.main)
    revert = main_history(climb).revert_of(source.id)
    with locked(climb.id) as climb:
        _add(climb, job, source, revert, start)
    return job


def _linked_job(user: User, source: Job, origin: Job.Origin, idea: str) -> Job:
    name = f"{origin.label}: {source.name}"[:120]
    fields = {"name": name, "idea": idea.strip(), "locked": ["name", "idea", "code"]}
    return Job(climb=source.climb, author=user, origin=origin, status=Job.Status.CONFIRMING, **fields)


def _plan(climb: Climb, job: Job, source: Job, by_agent: Revision | None) -> tuple[Draft, Revert | None]:
    """What main would become. Raises Refused or Conflict if the job cannot be applied to current main."""
    revert = None
    if job.origin not in Job.REMOVALS:
        draft = rebase.rebase_job(climb.repository, source, climb.main.draft)
    elif source.id in (history := main_history(climb)).held:
        revert = history.revert_of(source.id)
        main = climb.main.draft
        draft = _on_main(climb, by_agent, revert) if by_agent else rebase.undo(climb.repository, source, main, revert)
    else:
        raise Refused(f"Main no longer has {source.short_id}.")
    if draft == climb.main.draft:
        raise Refused("That would leave main as it is.")
    return draft, revert


def _on_main(climb: Climb, by_agent: Revision, revert: Revert) -> Draft:
    """Main with the agent's revert, if that still takes out and brings back all that the revert will be said to."""
    outdated = Refused("Main has changed too much since the agent wrote this revert. Ask for the revert again.")
    written_for = by_agent.job
    if not written_for or not {*revert.removes, *revert.restores} <= {*written_for.removes, *written_for.contains}:
        raise outdated
    try:
        return rebase.rebase_code(climb.repository, by_agent, climb.main.draft)
    except Conflict as conflict:
        raise outdated from conflict


def _record_contents(job: Job, source: Job, revert: Revert | None) -> None:
    if revert is None:
        jobs.inherit_changes(job, [source])
    else:
        job.sources.add(source)
        update(job, contains=list(revert.restores), removes=list(revert.removes))


def _queue(job: Job, source: Job, by_agent: Revision | None = None) -> Job:
    draft, revert = _plan(job.climb, job, source, by_agent)
    revision = revisions.commit(job.climb, job, draft, job.climb.main)
    revision.follows = by_agent
    with locked(job.climb_id) as climb:
        _add(climb, job, source, revert, revision)
        update(job, revision=revision)
    return job


def _add(climb: Climb, job: Job, source: Job, revert: Revert | None, revision: Revision) -> None:
    if source.follow_ups.filter(origin=job.origin, status__in=Job.OPEN).exists():
        raise Refused(f"A {job.origin} of {source.short_id} is already under way.")
    job.save()
    _record_contents(job, source, revert)
    revision.save()
    record(climb, f"{job.origin}_requested", str(source), job.author)
    steps.advance_soon(climb)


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
    source, first = job.sources.get(), job.revisions.order_by("id").first()
    try:
        draft, revert = _plan(turn.climb, job, source, first.follows if first else None)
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
