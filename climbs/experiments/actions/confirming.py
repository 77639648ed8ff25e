"""The open confirmation, of which a climb has at most one: rebasing its candidate, and merging or rejecting it."""

from collections.abc import Sequence

from django.db.models import F

from autolab.climbs.core.locks import record, update
from autolab.climbs.experiments import rebase
from autolab.climbs.experiments.actions import conflicts, jobs, revisions, screening
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.rules import results
from autolab.climbs.fleet.actions.runs import cancel_runs
from autolab.climbs.fleet.queries.runs import why_it_does_not_count
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Revision
from autolab.climbs.steps.actions.notices import notify
from autolab.climbs.verdicts.decisions import Evidence, Outcome
from autolab.common.figures import count, some
from autolab.common.git import Conflict


def open_confirmation(turn: Turn, candidates: list[Job]) -> None:
    climb, main = turn.climb, turn.climb.main
    draft, members = main.draft, list[Job]()
    for job in candidates:
        try:
            alone = rebase.rebase_job(climb.repository, job, main.draft)
        except Conflict as conflict:
            if members and not job.has_ended:
                continue  # Main may be about to move, so settle it afterwards.
            _settle_conflict(turn, job, conflict)
            return
        if reason := _why_not_confirmable(climb, alone):
            conflicts.withdraw(turn, job, reason)
            return
        try:
            draft = rebase.rebase_job(climb.repository, job, draft) if members else alone
        except Conflict:
            continue  # It conflicts only with a better member, so it may still be confirmed later.
        members.append(job)
    if len(members) == 1 and not members[0].has_ended:
        _open_alone(turn, members[0], draft)
    else:
        _open_combination(turn, members, draft)


def _why_not_confirmable(climb: Climb, draft: Draft) -> str:
    if draft == climb.main.draft:
        return "Main already has this change."
    if revisions.evaluation_version(climb, draft.tree) != climb.evaluation:
        return "On current main it changes protected files, so its score cannot be compared with main's."
    return ""


def _open_alone(turn: Turn, job: Job, draft: Draft, rivals: Sequence[Job] = ()) -> None:
    revision = on_main(turn.climb, job, draft)
    with turn.writing(job):
        revision.save()
        update(job, revision=revision, holds_main=True, rivals=[rival.id for rival in rivals])


def on_main(climb: Climb, job: Job, draft: Draft) -> Revision:
    """The job's revision on current main. It is a new, unsaved one only if main has moved since."""
    if job.revision and job.code.base_id == climb.head_id and job.code.draft == draft:
        return job.code
    return revisions.commit(climb, job, draft, climb.main, tuned=job.is_trial)


def _open_combination(turn: Turn, members: list[Job], draft: Draft) -> None:
    names = "; ".join(f"{member.name} ({member.short_id})" for member in members)
    job = Job(climb=turn.climb, origin=Job.Origin.COMBINATION, status=Job.Status.CONFIRMING, holds_main=True)
    job.name, job.idea = f"Combine {len(members)} experiments", f"Confirm together what looked good alone: {names}."
    if len(members) == 1:
        job.name, job.idea = f"Second look: {members[0].name}"[:120], f"Give a near miss more runs: {names}."
    tuned = all(member.is_trial for member in members)
    revision = revisions.commit(turn.climb, job, draft, turn.climb.main, tuned=tuned)
    with turn.writing(*members):
        job.save()
        jobs.inherit_changes(job, members)
        revision.save()
        update(job, revision=revision)


def _settle_conflict(turn: Turn, job: Job, conflict: Conflict) -> None:
    if rivalry := conflicts.settle(turn, job, conflict):
        if reason := _why_not_confirmable(turn.climb, rivalry.whole):
            conflicts.withdraw(turn, job, reason)
        else:
            _open_alone(turn, job, rivalry.whole, rivalry.rivals)


def merge_outright(turn: Turn, job: Job, evidence: Evidence) -> None:
    with turn.writing(job) as climb:
        update(job, revision=job.change)
        jobs.store_evidence(climb, job, evidence)
        merge(climb, job, results.comparison(climb.metric, evidence, "so it merges on one run (--repeats 1)"))


def accept(turn: Turn, holder: Job, evidence: Evidence) -> None:
    with turn.writing(holder, *turn.open_experiments.members) as climb:
        jobs.store_evidence(climb, holder, evidence)
        result = results.comparison(climb.metric, evidence, "a confirmed gain")
        if holder.rivals:
            _replace_rivals(climb, holder)
            result += f" It replaces {some([rival[:8] for rival in holder.rivals])}, which changed the same lines."
        merge(climb, holder, result)
        if holder.origin == Job.Origin.COMBINATION:
            for member in turn.open_experiments.members:
                _end_merged_member(member, holder, len(turn.open_experiments.members) - 1)


def _replace_rivals(climb: Climb, job: Job) -> None:
    """Record that the job takes its rivals' changes out of main, and brings back any that they had taken out."""
    history = main_history(climb)
    held = history.held_without(job.rivals)
    contains, removes = [*job.contains, *sorted(held - history.held)], [*job.removes, *sorted(history.held - held)]
    update(job, contains=list(dict.fromkeys(contains)), removes=[each for each in removes if each not in contains])


def merge(climb: Climb, job: Job, result: str) -> None:
    assert job.code.base_id == climb.head_id
    revisions.move_main(climb, job.code)
    jobs.end(job, Job.Status.MERGED, result)
    if job.origin in Job.MANUAL_MERGES:
        record(climb, "reverted" if job.origin == Job.Origin.REVERT else "merged", f"{job}: {result}", job.author)
    elif job.origin == Job.Origin.PRUNE:
        record(climb, "pruned", f"{job}: {result}", job.author)
    else:
        notify(climb, "new_best", f"{job}. {result}")


def _end_merged_member(member: Job, combination: Job, others: int) -> None:
    """End a member of a merged combination.

    A near miss has already ended and stays inconclusive, since nothing was learned about it alone. Its `merged_in`
    still names the combination.
    """
    update(member, only_together=others > 0)
    if not member.has_ended:
        result = f"Merged in {combination.short_id}, together with {count(others, 'other')}."
        jobs.end(member, Job.Status.MERGED, f"{result} The gain was confirmed for them as a whole.")


def reject(turn: Turn, holder: Job, outcome: Outcome, evidence: Evidence) -> None:
    with turn.writing(holder) as climb:
        jobs.store_evidence(climb, holder, evidence)
        _count_try(turn)
        screening.end_unconfirmed(holder, outcome, results.comparison(climb.metric, evidence, "and not confirmed"))


def close_if_broken(turn: Turn) -> bool:
    """End the open confirmation if any of its runs crashed or broke a condition. Such code must not become main."""
    holder = turn.open_experiments.holder
    failures = turn.open_experiments.samples.failures(holder.revision_id) if holder else []
    if holder is None or not failures:
        return False
    result = f"A confirming run {why_it_does_not_count(failures[0], turn.climb.metric)}"
    with turn.writing(holder):
        _count_try(turn)
        update(holder, score=None)
        jobs.end(holder, Job.Status.FAILED if failures[0].score is None else Job.Status.DISCARDED, result)
    return True


def _count_try(turn: Turn) -> None:
    Job.objects.filter(pk__in=[member.pk for member in turn.open_experiments.members]).update(tries=F("tries") + 1)


def abandon(climb: Climb, why: str) -> None:
    """Close the open confirmation with no verdict, because what it was built on has changed."""
    for holder in climb.jobs.filter(holds_main=True):
        if holder.origin == Job.Origin.COMBINATION:
            jobs.end(holder, Job.Status.CANCELLED, why)
        else:
            cancel_runs(holder.runs.all())
            update(holder, holds_main=False)
