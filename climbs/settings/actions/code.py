"""Replacing main's files with no experiment: before the start, or with a team's new commits."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from django.db.models import Q

from autolab.climbs.core import uploads
from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments.actions import baseline, revisions
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.models import Climb, Revision, Role, User
from autolab.climbs.models.fields import new_id
from autolab.climbs.settings.queries.tuning import check_tuning
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import clear_trouble
from autolab.common.errors import Refused


def push(
    user: User, climb: Climb, upload: str, edited_from: str, upstream: str = "", folders: Sequence[str] = ()
) -> Climb:
    """Replace the code that the climb will start from. Nothing has been measured yet, so nothing is lost."""
    require_role(user, climb, Role.ADMIN)
    _check_unstarted(climb, edited_from)
    return push_tree(user, climb, _received(user, climb, upload), edited_from, upstream, folders)


def push_tree(
    user: User, climb: Climb, tree: str, edited_from: str, upstream: str = "", folders: Sequence[str] = ()
) -> Climb:
    def finish(climb: Climb, has_moved: bool) -> None:
        update(climb, folders=sorted({*climb.folders, *folders}))
        if upstream:
            update(climb, upstream=upstream, first_upstream=upstream)
        if has_moved:
            record(climb, "pushed", actor=user)

    message = "Change the starting point\n"
    return _replace_files(user, climb, tree, message, lambda climb: _check_unstarted(climb, edited_from), finish)


def sync(
    user: User, climb: Climb, upload: str, edited_from: str, upstream: str, base: str, without_gains: str
) -> Climb:
    """Adopt main merged with a team's commits from `base` to `upstream`. Their effect is no gain of the climb's."""

    def check(climb: Climb) -> None:
        if climb.status == Climb.Status.COMPLETED:
            advice = "`autolab branch` and `git merge` take its gains to newer commits, or `autolab start` resumes it."
            raise Refused(f"The climb has completed, so main would not be measured again.\n{advice}")
        if climb.main.commit != edited_from:
            raise Refused("Main moved meanwhile. Run `autolab sync` again.")

    def finish(climb: Climb, has_moved: bool) -> None:
        first = (climb.first_upstream or base) if climb.started_at else upstream
        update(climb, upstream=upstream, first_upstream=first, without_gains=plain if has_merges else "")
        record(climb, "synced", upstream, user)
        if has_moved and climb.started_at:
            baseline.start_new_baseline(climb, f"Main was synced with commit {upstream[:8]} of the team's repository.")
            clear_trouble(climb, Climb.Trouble.BASELINE)
            update(climb, needs_replan=True)
            steps.wake_all(climb)

    require_role(user, climb, Role.ADMIN)
    has_merges, repository = bool(main_history(climb).merges), climb.repository
    plain = repository.commit(_received(user, climb, without_gains), climb.main.commit, "Leave out the merges\n")
    repository.keep(plain, None)
    check(climb)
    return _replace_files(user, climb, _received(user, climb, upload), f"Sync with {upstream}\n", check, finish)


def _received(user: User, climb: Climb, upload: str) -> str:
    with uploads.taken(user, upload, climb) as bundle:
        return climb.repository.receive(bundle)


def _replace_files(
    user: User,
    climb: Climb,
    tree: str,
    message: str,
    check: Callable[[Climb], None],
    finish: Callable[[Climb, bool], None],
) -> Climb:
    require_role(user, climb, Role.ADMIN)
    check(climb)
    main, repository = climb.main, climb.repository
    draft = replace(main.draft, tree=tree)
    commit, version, version_before = main.commit, climb.evaluation, climb.evaluation
    if draft != main.draft:
        check_tuning(climb, draft)
        version = revisions.evaluation_version(climb, draft.tree)
        repository.keep(commit := repository.commit(draft.tree, main.commit, message, user.username), None)
    with locked(climb.id) as climb:
        check(climb)
        if (climb.head_id, climb.evaluation) != (main.id, version_before):
            raise Refused("The settings were changed meanwhile. Try again.")
        if draft != main.draft:
            new = Revision.objects.create(climb=climb, commit=commit, base=main, structure=new_id(), **vars(draft))
            revisions.move_main(climb, new)
            update(climb, evaluation=version)
        finish(climb, draft != main.draft)
    repository.point_branch(commit)
    return climb


def _check_unstarted(climb: Climb, edited_from: str) -> None:
    if climb.status != Climb.Status.SETTING_UP:
        raise Refused(
            "The climb has started, so main now moves only by experiment, or by `autolab sync` for new commits.\n"
            "Use `autolab submit`, and then `autolab merge ID` to keep the change whatever it scores."
        )
    if waiting := climb.jobs.open().exclude(revision=None).first():
        raise Refused(f"{waiting} is queued on current main. Run `autolab cancel {waiting.short_id}` first.")
    if not climb.revisions.filter(Q(commit=climb.main.commit) | Q(base__commit=climb.main.commit), commit=edited_from):
        raise Refused("Main has changed since you took these files. Run `autolab pull` first.")
