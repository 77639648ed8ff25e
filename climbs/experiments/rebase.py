"""Rebasing an experiment's change onto other code, and undoing it."""

from dataclasses import replace

from autolab.climbs.experiments import contents
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.rules.main_history import Revert
from autolab.climbs.git.repository import Draft, Repository
from autolab.climbs.models import Job, Revision
from autolab.common.errors import Refused
from autolab.common.files import is_within
from autolab.common.git import Conflict


def rebase_job(repository: Repository, job: Job, onto: Draft) -> Draft:
    """`onto` with the job's change made to it. Raises Conflict."""
    if not job.is_trial:
        return rebase_code(repository, job.change, onto)
    try:
        return repository.with_values(onto, job.values)
    except Refused as error:
        raise Conflict(sorted({key.rpartition(":")[0] for key in job.values})) from error


def rebase_code(repository: Repository, change: Revision, onto: Draft) -> Draft:
    ancestor = (change.base or change).draft
    try:
        return apply_change(repository, ancestor, change.draft, onto)
    except Conflict as conflict:
        # The change may build on an earlier experiment that has since merged. If so, use that experiment's
        # version of the conflicting files as the merge base.
        earlier = _merged_predecessor(change)
        if earlier is None:
            raise
        files = repository.entries(earlier.tree)
        tree = repository.tree_with(ancestor.tree, {path: files[path] for path in conflict.paths if path in files})
        return apply_change(repository, replace(ancestor, tree=tree), change.draft, onto)


def apply_change(repository: Repository, before: Draft, after: Draft, onto: Draft) -> Draft:
    """`onto` with the change from `before` to `after`. Raises Conflict."""
    return Draft(
        _apply_to_tree(repository, before.tree, after.tree, onto.tree),
        _merge_command("the run command", before.run_command, onto.run_command, after.run_command),
        _merge_command("the prep command", before.prep_command, onto.prep_command, after.prep_command),
    )


def _apply_to_tree(repository: Repository, before: str, after: str, onto: str) -> str:
    """Making a change is undoing its reverse. Unlike in git, edits to neighbouring lines then do not conflict."""
    return contents.tree_without(repository, after, before, onto)


def rebase_clean_files(repository: Repository, change: Revision, onto: str) -> str:
    """The tree `onto`, with the change made to every file in which it does not conflict."""
    return apply_to_clean_files(repository, (change.base or change).tree, change.tree, onto)


def apply_to_clean_files(repository: Repository, before: str, after: str, onto: str) -> str:
    try:
        return _apply_to_tree(repository, before, after, onto)
    except Conflict as conflict:
        old = repository.entries(before)
        conflicting = [path for path in repository.changed_paths(before, after) if is_within(path, conflict.paths)]
        clean = repository.tree_with(after, {path: old.get(path) for path in conflicting})
        return _apply_to_tree(repository, before, clean, onto)


def undo(repository: Repository, job: Job, onto: Draft, revert: Revert | None = None) -> Draft:
    """`onto` without what the job's merge did to main. Raises Conflict."""
    revert = revert or main_history(job.climb).revert_of(job.id)
    return contents.without_change(repository, *as_merged(repository, job, revert), onto)


def as_merged(repository: Repository, job: Job, revert: Revert) -> tuple[Draft, Draft]:
    """Main before and after the part of a merge that reverting the job undoes. Raises Conflict."""
    assert revert.move.before
    before, after = (Draft(main.tree, *main.commands) for main in (revert.move.before, revert.move.after))
    if not revert.is_whole_move:
        for member in Job.objects.filter(pk__in=revert.built_on):
            before = rebase_job(repository, member, before)
        after = rebase_job(repository, job, before)
    return before, after


def _merged_predecessor(revision: Revision) -> Revision | None:
    earlier = revision.follows
    while earlier and not (earlier.job and earlier.job.reached_main):
        earlier = earlier.follows
    return earlier


def _merge_command(name: str, ancestor: str, ours: str, theirs: str) -> str:
    if theirs in (ancestor, ours):
        return ours
    if ours != ancestor:
        raise Conflict([name])
    return theirs
