"""Moving an experiment's change onto other code, or taking it out again."""

from autolab.climbs.models import Job, Revision
from autolab.climbs.repository import Draft, Repository
from autolab.common.errors import Refused
from autolab.common.git import Conflict
from autolab.common.merging import merge_trees


def carry(repository: Repository, job: Job, onto: Draft) -> Draft:
    """`onto` with the job's change made to it. Raises Conflict."""
    if not job.is_trial:
        return _merge(repository, _start_of(job.change).draft, onto, job.change.draft)
    try:
        return repository.with_values(onto, job.values)
    except Refused as error:
        raise Conflict(sorted({key.rpartition(":")[0] for key in job.values})) from error


def undo(repository: Repository, job: Job, onto: Draft) -> Draft:
    """`onto` without the job's change. Raises Conflict."""
    return _merge(repository, job.code.draft, onto, _start_of(job.code).draft)


def _start_of(revision: Revision) -> Revision:
    """Code that was submitted on top of another experiment includes it. Once that is on main, only the rest is new."""
    follows = revision.follows
    if follows and follows.job and follows.job.reached_main:
        return follows
    return revision.base or revision


def _merge(repository: Repository, ancestor: Draft, ours: Draft, theirs: Draft) -> Draft:
    return Draft(
        merge_trees(repository, ancestor.tree, ours.tree, theirs.tree),
        _merge_command("the run command", ancestor.run_command, ours.run_command, theirs.run_command),
        _merge_command("the prep command", ancestor.prep_command, ours.prep_command, theirs.prep_command),
    )


def _merge_command(name: str, ancestor: str, ours: str, theirs: str) -> str:
    if theirs in (ancestor, ours):
        return ours
    if ours != ancestor:
        raise Conflict([name])
    return theirs
