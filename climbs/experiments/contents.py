"""Finding which earlier jobs' changes some code includes, and removing them from it."""

import re
from collections import Counter
from collections.abc import Iterable

from autolab.climbs.git import edits
from autolab.climbs.git.repository import Draft, Repository
from autolab.climbs.models import Job, Revision
from autolab.common.git import EXECUTABLE, FILE, Conflict, Entry
from autolab.common.merging import merge_trees

RECENT_SOFT_JOBS = 5


def contained_jobs(repository: Repository, job: Job, tree: str, base: Revision, parent: Revision) -> list[Job]:
    """The jobs whose changes are in an upload that was edited from `parent`, oldest first."""
    jobs = job.climb.jobs.select_related("revision", "screen__revision")
    earlier = [parent.job.id, *parent.job.contains] if parent.job and parent.tree != base.tree else []
    followed = list(jobs.filter(pk__in=earlier))
    # `submit --soft` leaves the workspace where it was, so those edits are still in it.
    soft = jobs.filter(author=job.author, origin=Job.Origin.PERSON, locked=[]).exclude(revision=None)
    soft_jobs = list(soft.exclude(pk__in=earlier).reverse()[:RECENT_SOFT_JOBS])
    if not followed and not soft_jobs:
        return []
    lines = lines_between(repository, base.tree, tree)
    found = [each for each in followed if own_lines(repository, as_written(each)) & lines.all]
    for each in reversed(soft_jobs):
        own = own_lines(repository, as_written(each))
        has_its_contents = all(part in found or part.reached_main for part in jobs.filter(pk__in=each.contains))
        found += [each] if own and own <= lines.all and has_its_contents else []
    return sorted(found, key=lambda each: (each.created_at, each.id))


def as_written(job: Job) -> Revision:
    """The job's code before any rebase.

    For a person's job, that is its first revision: the only one that records which experiment it `follows`.
    """
    return (job.revisions.order_by("id").first() if job.author_id else None) or job.change


def lines_between(repository: Repository, old: str, new: str) -> edits.DiffLines:
    return edits.lines_of(repository.diff(old, new, "--unified=0", "--full-index", "--no-renames"))


def own_lines(repository: Repository, revision: Revision) -> edits.Lines:
    """The lines that a revision changes, except those inherited from the experiment that it follows."""
    base = (revision.base or revision).tree
    inherited = lines_between(repository, base, revision.follows.tree).all if revision.follows else Counter()
    return lines_between(repository, base, revision.tree).telling - inherited


def without_jobs(repository: Repository, tree: str, jobs: Iterable[Job]) -> str:
    """`tree` with these jobs' changes undone, except on lines that were rewritten since. Raises Conflict."""
    for revision in sorted(map(as_written, jobs), key=lambda revision: -revision.id):
        tree = tree_without(repository, (revision.base or revision).tree, revision.tree, tree, keep_rewritten=True)
    return tree


def without_change(repository: Repository, before: Draft, after: Draft, now: Draft) -> Draft:
    """`now`, with the change from `before` to `after` undone. Raises Conflict."""
    return Draft(
        tree_without(repository, before.tree, after.tree, now.tree),
        _command_without("the run command", before.run_command, after.run_command, now.run_command),
        _command_without("the prep command", before.prep_command, after.prep_command, now.prep_command),
    )


def _command_without(name: str, before: str, after: str, now: str) -> str:
    words = edits.take_out(
        *(re.findall(rb"\s+|\S+", each.encode()) for each in (before, after, now)), keep_rewritten=False
    )
    if words is None:
        raise Conflict([name])
    return b"".join(words).decode()


def tree_without(repository: Repository, before: str, after: str, now: str, *, keep_rewritten: bool = False) -> str:
    """The tree `now`, with the change from `before` to `after` undone. Raises Conflict."""
    try:
        return merge_trees(repository, after, now, before)
    except Conflict as conflict:
        paths = conflict.paths
    listings = [repository.entries(tree) for tree in (before, after, now)]
    files = {path: _file_without(repository, [files.get(path) for files in listings], keep_rewritten) for path in paths}
    if conflicting := [path for path, entry in files.items() if entry is None]:
        raise Conflict(conflicting)
    others_undone = repository.tree_with(before, {path: listings[1][path] for path in paths})
    return repository.tree_with(merge_trees(repository, after, now, others_undone), files)


def _file_without(repository: Repository, versions: list[Entry | None], keep_rewritten: bool) -> Entry | None:
    """The file with an edit undone, or None on a conflict. `versions` are: before the edit, after it, and now."""
    entries = [entry for entry in versions if entry and entry.mode in (FILE, EXECUTABLE)]
    texts = [repository.read_blob(entry.blob) for entry in entries]
    if len(texts) < 3 or any(b"\0" in text or text.count(b"\n") > edits.MAX_LINES_COMPARED for text in texts):
        return None
    lines = edits.take_out(*(text.splitlines(keepends=True) for text in texts), keep_rewritten=keep_rewritten)
    if lines is None:
        return None
    before, after, now = entries
    return Entry(before.mode if now.mode == after.mode else now.mode, repository.write_blob(b"".join(lines)))
