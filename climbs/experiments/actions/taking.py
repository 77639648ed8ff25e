"""Ideas that an outside agent takes from the queue, codes in a folder of its own, and hands in.

Each take raises the job's `takes`, which is a fencing token like a run's attempt number. So a taker whose lease has
expired carries on if the idea still has no code and nobody else has taken it, and otherwise gets a 409.
"""

from copy import copy

from django.utils import timezone

from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Fenced
from autolab.climbs.core.locks import from_now, locked, record, update
from autolab.climbs.experiments.actions import jobs, revisions, submissions
from autolab.climbs.experiments.queries.jobs import earlier_try
from autolab.climbs.experiments.syntax import new_syntax_error
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Revision, Role, Step, User
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from autolab.common.git import EMPTY_TREE

DEFAULT_LEASE_S = 3600
MAX_LEASE_S = 24 * 3600


def take(user: User, climb: Climb, job: Job | None = None, agent: str = "", lease_s: int = DEFAULT_LEASE_S) -> Job:
    """Take the first idea that nobody is coding. An idea that is named is taken even from AutoLab's own coder."""
    require_role(user, climb, Role.RESEARCHER)
    with locked(climb.id) as climb:
        if climb.main.tree == EMPTY_TREE or not climb.main.run_command:
            raise Refused("Main has no code to run yet. Send a first version with `autolab submit --run CMD`.")
        job = climb.jobs.get(pk=job.pk) if job else _next_idea(climb)
        if job.is_taken:
            raise Fenced(f"{job.short_id} is taken by {job.taker}. `autolab give-back {job.short_id}` frees it.")
        _require_uncoded(job)
        update(job, takes=job.takes + 1, taken_with=agent)
        _hold(climb, job, user, lease_s)
        record(climb, "taken", str(job), user)
    return job


def _next_idea(climb: Climb) -> Job:
    ideas = climb.jobs.filter(origin__in=Job.PROPOSED, codings=0).order_by("rank", "created_at")
    if job := ideas.open(Job.Status.QUEUED).first():
        return job
    if coding := ideas.open(Job.Status.CODING).filter(taken_until=None).last():
        raise Refused(f"AutoLab's own coder has every free idea. `autolab take {coding.short_id}` takes one from it.")
    raise Refused("No idea is waiting for code. Queue one with `autolab submit --no-code -m IDEA`.")


def _require_uncoded(job: Job) -> None:
    if job.has_ended:
        raise Fenced(f"{job.short_id} has already ended as {job.status}.")
    if job.origin not in Job.PROPOSED:
        raise Refused(f"{job.short_id} is not an idea, so it cannot be taken.")
    if job.revision_id or job.codings:
        raise Fenced(f"{job.short_id} already has code, and is {job.status}.")


def _hold(climb: Climb, job: Job, user: User, lease_s: int) -> None:
    steps.cancel_all(job.steps.filter(kind=Step.Kind.CODE))
    update(job, status=Job.Status.CODING, taken_by=user, taken_until=from_now(lease_s))
    steps.advance_soon(climb)


def _require_latest(user: User, job: Job, number: int) -> None:
    _require_uncoded(job)
    if not job.takes or job.takes != number or (job.is_taken and job.taken_by_id != user.pk):
        now = f"{job.taker} has it now" if job.is_taken else "it is back in the queue"
        raise Fenced(f"{job.short_id} is no longer yours: {now}.")


def renew(user: User, job: Job, number: int, lease_s: int = DEFAULT_LEASE_S) -> Job:
    require_role(user, job.climb, Role.RESEARCHER)
    with locked(job.climb_id) as climb:
        job.refresh_from_db()
        _require_latest(user, job, number)
        _hold(climb, job, user, lease_s)
    return job


def give_back(user: User, job: Job, number: int | None = None) -> Job:
    """Return an idea to the queue. With no `number`, it is returned whoever has it."""
    require_role(user, job.climb, Role.RESEARCHER)
    with locked(job.climb_id) as climb:
        job.refresh_from_db()
        if number is not None:
            _require_latest(user, job, number)
        elif not job.is_taken:
            raise Refused(f"Nobody has taken {job.short_id}. It is {job.status}.")
        update(job, takes=job.takes + 1)
        if job.is_taken:
            _requeue(climb, job)
        record(climb, "given_back", str(job), user)
    return job


def expire(job: Job) -> None:
    with locked(job.climb_id) as climb:
        if overdue := climb.jobs.taken().filter(pk=job.pk, taken_until__lt=timezone.now()).first():
            record(climb, "take_expired", f"{overdue}, taken by {overdue.taker}")
            _requeue(climb, overdue)


def _requeue(climb: Climb, job: Job) -> None:
    update(job, status=Job.Status.QUEUED, taken_by=None, taken_until=None)
    steps.advance_soon(climb)


def hand_in(user: User, job: Job, number: int, upload: str, parent: str) -> Job:
    """Give a taken idea its code. It is checked as the coder's is, and if it is refused the idea stays taken."""
    require_role(user, job.climb, Role.RESEARCHER)
    _require_latest(user, job, number)
    as_sent = copy(job)
    as_sent.author = user  # The upload and the commit are the taker's. The idea keeps its own author.
    sent = submissions.read_upload(as_sent, upload, parent)
    base = revisions.with_current_commands(job.climb, sent.base)
    draft = Draft(sent.tree, job.run_command or base.run_command, job.prep_command or base.prep_command)
    _check(job.climb, draft, base)
    revision = revisions.commit(job.climb, as_sent, draft, base)
    revision.follows = None if sent.parent.tree == base.tree else sent.parent
    with locked(job.climb_id) as climb:
        job.refresh_from_db()
        _require_latest(user, job, number)
        steps.cancel_all(job.steps.filter(kind=Step.Kind.CODE))
        update(job, taken_by=user, taken_until=None, contains=[each.id for each in sent.contained])
        update(job, removes=list(dict.fromkeys(removed for each in sent.contained for removed in each.removes)))
        jobs.make_ready(climb, job, revision)
        record(climb, "handed_in", str(job), user)
        steps.advance_soon(climb)
    return job


def _check(climb: Climb, draft: Draft, base: Revision) -> None:
    repository = climb.repository
    if draft in (base.draft, climb.main.draft):
        raise Refused("Nothing differs from main. Make the change in the idea's folder, or give the idea back.")
    paths = repository.changed_paths(base.tree, draft.tree)
    if reason := next(filter(None, map(climb.file_rules.why_locked, paths)), ""):
        raise Refused(f"{reason}. Undo that change, and hand it in again.")
    for path in paths:
        content = repository.read_file(draft.tree, path)
        if content and (error := new_syntax_error(path, repository.read_file(base.tree, path), content)):
            raise Refused(error)
    if earlier := earlier_try(climb, draft, base):
        raise Refused(f"Exactly this code was already tried, as {earlier}. Do it differently, or cancel the idea.")
