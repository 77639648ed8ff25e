"""What people do with experiments: submit them, submit them again, and cancel them."""

from dataclasses import dataclass, field, replace

from autolab.climbs.core import limits, uploads
from autolab.climbs.core.access import has_role, require_role
from autolab.climbs.core.errors import Forbidden
from autolab.climbs.core.locks import locked, record
from autolab.climbs.experiments import contents, rebase
from autolab.climbs.experiments.actions import baseline, confirming, jobs, revisions
from autolab.climbs.experiments.queries.jobs import earlier_try
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Revision, Role, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import ask_for_help, clear_trouble
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.files import matches
from autolab.common.git import EMPTY_TREE, Conflict
from autolab.common.sentences import title_of
from autolab.common.text import plain


@dataclass(frozen=True)
class Submission:
    idea: str = ""
    name: str = ""
    run_command: str = ""
    prep_command: str = ""
    node: str = ""
    references: list[str] = field(default_factory=list)
    soft: bool = False
    upload: str = ""
    parent: str = ""
    """The commit that the uploaded code was edited from."""
    alone: bool = False
    """Leave out the changes of earlier experiments that are in the upload and not in main."""
    tree: str = ""
    """Code that is already in the climb's repository, instead of an upload."""

    @property
    def has_code(self) -> bool:
        return bool(self.upload or self.tree)


@dataclass(frozen=True)
class Upload:
    tree: str
    parent: Revision
    base: Revision
    """The revision of main that the upload is a change to."""
    contained: list[Job]

    @property
    def unmerged(self) -> list[Job]:
        return [job for job in self.contained if not job.reached_main]


def submit(user: User, climb: Climb, submission: Submission) -> Job:
    require_role(user, climb, Role.RESEARCHER)
    job = _job_for(user, climb, submission)
    if submission.has_code:
        sent = _receive(job, submission)
        if job.origin == Job.Origin.BASELINE:
            return _add(job, _rebase_baseline_fix(job, sent), sent=sent)
        return _add(job, sent)
    if not submission.idea:
        raise Refused("An experiment with no code needs an idea. Give one with -m.")
    return _add(job, None)


def preview(user: User, climb: Climb, upload: str, parent: str) -> list[Job]:
    """The unmerged experiments whose changes are included in this upload."""
    require_role(user, climb, Role.RESEARCHER)
    return read_upload(Job(climb=climb, author=user), upload, parent).unmerged


def _job_for(user: User, climb: Climb, submission: Submission) -> Job:
    given = {
        "name": submission.name,
        "idea": submission.idea,
        "code": submission.has_code,
        "run": submission.run_command,
        "prep": submission.prep_command,
        "node": submission.node,
    }
    return Job(
        climb=climb,
        author=user,
        origin=Job.Origin.BASELINE if submission.has_code and lacks_working_code(climb) else Job.Origin.PERSON,
        name=submission.name or title_of(submission.idea),
        idea=submission.idea,
        run_command=submission.run_command,
        prep_command=submission.prep_command,
        node=submission.node,
        references=[{"url": url, "title": ""} for url in submission.references],
        locked=[] if submission.soft else [name for name, value in given.items() if value],
    )


def lacks_working_code(climb: Climb) -> bool:
    """Whether submitted code should become the baseline, because there is no working code to compare it with."""
    last = climb.jobs.filter(origin=Job.Origin.BASELINE).last()
    is_unusable = climb.main.tree == EMPTY_TREE or not climb.main.run_command
    has_failed = last is not None and last.status in (Job.Status.FAILED, Job.Status.CANCELLED)
    has_open_fix = last is not None and not last.has_ended and last.revision_id is not None
    return climb.baseline_id is None and (is_unusable or has_failed) and not has_open_fix


def read_upload(job: Job, upload: str, parent_commit: str) -> Upload:
    assert job.author
    with uploads.taken(job.author, upload, job.climb) as bundle:
        return _read_tree(job, job.climb.repository.receive(bundle), parent_commit)


def _read_tree(job: Job, tree: str, parent_commit: str) -> Upload:
    climb = job.climb
    parent = climb.revisions.filter(commit=parent_commit).order_by("id").last()
    if parent is None:
        raise Refused("This code was not edited from any commit of the climb. Run `autolab pull` first.")
    # Match by tree, because a manual merge puts the same files on main under another commit.
    mains = climb.revisions.exclude(became_main_at=None).filter(tree=parent.tree).order_by("became_main_at")
    base = mains.last() or parent.base or parent
    return Upload(tree, parent, base, contents.contained_jobs(climb.repository, job, tree, base, parent))


def _without_unmerged(job: Job, upload: Upload) -> Upload:
    """The upload without the changes of earlier, unmerged experiments, for `submit --alone`."""
    repository = job.climb.repository
    # If nothing was edited since the last submission, keep that submission's edits and drop only earlier ones.
    resubmitted = [each for each in upload.contained if contents.as_written(each).tree == upload.tree]
    parent = upload.parent
    while parent.tree == upload.tree and parent != upload.base:
        parent = parent.follows or upload.base
    upload = replace(upload, parent=parent, contained=[each for each in upload.contained if each not in resubmitted])
    try:
        tree = contents.without_jobs(repository, upload.tree, upload.unmerged)
    except Conflict as conflict:
        earlier = some([each.short_id for each in upload.unmerged])
        raise Refused(
            f"Your edits in {some(conflict.paths)} cannot be separated from those of {earlier}.\n"
            "Submit them together, or take the earlier edits out by hand."
        ) from conflict
    left = contents.contained_jobs(repository, job, tree, upload.base, parent)
    return replace(upload, tree=tree, contained=[each for each in left if each not in resubmitted])


def _receive(job: Job, submission: Submission) -> Revision:
    """The upload as a revision on the main that it was edited from."""
    climb, is_baseline = job.climb, job.origin == Job.Origin.BASELINE
    if submission.tree:
        upload = _read_tree(job, submission.tree, submission.parent)
    else:
        upload = read_upload(job, submission.upload, submission.parent)
    edited = upload.tree
    if submission.alone:
        upload = _without_unmerged(job, upload)
    parent, base = upload.parent, revisions.with_current_commands(climb, upload.base)
    # A baseline fix keeps the commands of the baseline that it was edited from, unless the settings changed since.
    follows_baseline = is_baseline and parent.job and parent.job.origin == job.origin and parent.base == base
    defaults = parent if follows_baseline else base
    draft = Draft(upload.tree, job.run_command or defaults.run_command, job.prep_command or defaults.prep_command)
    if not draft.run_command:
        raise Refused("This climb has no run command yet. Give one with --run.")
    if not is_baseline:
        _refuse_repeat(climb, draft, base)
    job.name = job.name or ("Baseline" if is_baseline else _name_after_files(climb, parent.tree, edited))
    job.contains = [each.id for each in upload.contained]
    job.removes = list(dict.fromkeys(removed for each in upload.contained for removed in each.removes))
    revision = revisions.commit(climb, job, draft, base)
    revision.follows = None if parent.tree == base.tree else parent
    return revision


def _rebase_baseline_fix(job: Job, sent: Revision) -> Revision:
    """Rebase a baseline fix onto main before it runs, since its first score makes it main with no confirmation."""
    climb, main = job.climb, job.climb.main
    try:
        draft = rebase.rebase_code(climb.repository, sent, main.draft)
    except Conflict as conflict:
        raise Refused(
            f"Your files are from an older main, and your edits conflict with current main in {some(conflict.paths)}.\n"
            "Save them with `autolab diff`, run `autolab checkout main --force`, make them again, and submit."
        ) from conflict
    protected = [path for path in climb.repository.changed_paths(main.tree, draft.tree) if matches(path, climb.protect)]
    if protected and not (job.author and has_role(job.author, climb, Role.ADMIN)):
        raise Forbidden(
            f"This would become main, and it changes the protected {some(protected)}. That needs the admin role.\n"
            f"Undo those edits, or ask {climb.owner} to submit it."
        )
    return sent if sent.base_id == main.id else revisions.commit(climb, job, draft, main)


def _refuse_repeat(climb: Climb, draft: Draft, base: Revision) -> None:
    if draft in (base.draft, climb.main.draft):
        raise Refused("Nothing differs from main. Edit some files, or queue only an idea with --no-code.")
    if earlier := earlier_try(climb, draft, base):
        raise Refused(
            f"This code was already submitted as {earlier}.\n`autolab retry {earlier.short_id}` runs it again."
        )


def _name_after_files(climb: Climb, old_tree: str, new_tree: str) -> str:
    paths = [
        path for path in climb.repository.changed_paths(old_tree, new_tree) if not climb.file_rules.is_hidden(path)
    ]
    return title_of(plain(f"Change {', '.join(paths)}")) if paths else "A change"


def _add(job: Job, revision: Revision | None, source: Job | None = None, sent: Revision | None = None) -> Job:
    """Save and queue a job. If `revision` was rebased onto a newer main, `sent` is the code as it was uploaded."""
    with locked(job.climb_id) as climb:
        if job.origin == Job.Origin.BASELINE:
            if (climb.head_id, climb.evaluation, climb.baseline_id) != (job.climb.head_id, job.climb.evaluation, None):
                raise Refused("Main or the settings changed meanwhile. Submit it again.")
            if replaced := baseline.open_baseline(climb):
                jobs.end(replaced, Job.Status.CANCELLED, f"{job.author} submitted a baseline instead.")
            clear_trouble(climb, Climb.Trouble.BASELINE)
        elif at_limit := limits.why_no_more(climb):
            raise Refused(at_limit)
        job.rank = Job.RANK_OF_PEOPLE
        job.save()
        if source and revision:
            jobs.inherit_changes(job, [source])
        elif source:
            job.sources.add(source)
        if sent:
            sent.save()
        if revision:
            jobs.make_ready(climb, job, revision)
        record(climb, "submitted", str(job), job.author)
        steps.advance_soon(climb)
    return job


def submit_again(user: User, source: Job) -> Job:
    """Queue the same change as a new experiment on current main. If the source has no code, the agent writes it."""
    climb = source.climb
    if source.origin == Job.Origin.BASELINE:
        raise Refused("`autolab start` runs a failed baseline again.")
    if source.is_agents_revert:
        raise Refused(f"`autolab revert {source.sources.get().short_id} --agent` has the agent write it again.")
    copied = ("name", "idea", "instructions", "references", "locked", "run_command", "prep_command", "node", "values")
    job = Job(climb=climb, author=user, origin=Job.Origin.PERSON, **{name: getattr(source, name) for name in copied})
    if source.revision is None:
        return _add(job, None, source)
    draft = rebase.rebase_job(climb.repository, source, climb.main.draft)
    if draft == climb.main.draft:
        raise Refused(f"Main already has the change that {source.short_id} made.")
    return _add(job, revisions.commit(climb, job, draft, climb.main, tuned=job.is_trial), source)


def cancel(user: User, job: Job) -> Job:
    require_role(user, job.climb, Role.RESEARCHER)
    with locked(job.climb_id) as climb:
        job.refresh_from_db()
        if job.status == Job.Status.CANCELLED:
            return job
        if job.has_ended:
            raise Refused(f"{job.short_id} has already ended as {job.status}.")
        if job.follow_ups.filter(holds_main=True).exists():
            confirming.abandon(climb, f"{user} cancelled {job.short_id}, which was part of it.")
        jobs.end(job, Job.Status.CANCELLED, f"Cancelled by {user}.")
        _prevent_recreation(climb, job)
        record(climb, "cancelled", str(job), user)
        steps.advance_soon(climb)
    return job


def _prevent_recreation(climb: Climb, job: Job) -> None:
    """Keep the advance step from recreating a baseline or combination that has just been cancelled."""
    if job.origin == Job.Origin.BASELINE and climb.baseline_id is None:
        reason = "The baseline was cancelled. Run `autolab start` to try it again, or `autolab submit` other code."
        ask_for_help(climb, Climb.Trouble.BASELINE, reason)
    elif job.origin == Job.Origin.COMBINATION:
        job.sources.update(combinable=False)
        for member in job.sources.filter(status__in=Job.OPEN):
            jobs.end(member, Job.Status.CANCELLED, f"Cancelled with {job.short_id}, which was confirming it.")
