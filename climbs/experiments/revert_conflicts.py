"""Whether a revert conflicts with later changes, and what the agent is given to finish one that does."""

from dataclasses import dataclass, replace

from autolab.climbs.experiments import contents, rebase
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Job
from autolab.common.errors import Refused
from autolab.common.figures import some
from autolab.common.files import holds_any
from autolab.common.git import EMPTY_TREE, Conflict

MOST_MOVES_SEARCHED = 30


@dataclass(frozen=True)
class RevertConflict:
    paths: list[str]
    later_jobs: list[Job]
    """The latest jobs that have changed those files in main since, newest first."""
    obstacle: str
    """Why the agent cannot write the revert. Empty if it can."""

    def __str__(self) -> str:
        later = f" (see {some([job.short_id for job in self.later_jobs])})" if self.later_jobs else ""
        return f"Reverting it conflicts with main in {some(self.paths)}, which changed again after the merge{later}."


def conflict_of(job: Job) -> RevertConflict | None:
    """How reverting the job would conflict with current main, if it would."""
    climb = job.climb
    if job.origin == Job.Origin.BASELINE or job.id not in main_history(climb).held:
        raise Refused(f"{job.short_id} is not a change that main has, so there is nothing to revert.")
    try:
        rebase.undo(climb.repository, job, climb.main.draft)
    except Conflict as conflict:
        return RevertConflict(conflict.paths, _later_jobs(job, conflict.paths), _obstacle(job, conflict.paths))
    return None


def change_of(job: Job) -> tuple[Draft, Draft]:
    """The code before and after the job's change: as merged or, if that cannot be isolated, as written."""
    try:
        return rebase.as_merged(job.climb.repository, job, main_history(job.climb).revert_of(job.id))
    except Conflict:
        return (job.change.base or job.change).draft, job.change.draft


def partly_undone(job: Job) -> Draft:
    """Main with the job's change undone in every file where that does not conflict."""
    before, after = change_of(job)
    tree = rebase.apply_to_clean_files(job.climb.repository, after.tree, before.tree, job.climb.main.tree)
    return replace(_commands_undone(job), tree=tree)


def _commands_undone(job: Job) -> Draft:
    drafts = (replace(draft, tree=EMPTY_TREE) for draft in (*change_of(job), job.climb.main.draft))
    return contents.without_change(job.climb.repository, *drafts)


def _later_jobs(job: Job, paths: list[str]) -> list[Job]:
    climb, history = job.climb, main_history(job.climb)
    ids = []
    for move in history.moves[history.revert_of(job.id).move.place + 1 :][::-1][:MOST_MOVES_SEARCHED]:
        if move.before and move.job and move.job.id in history.held:
            changed = climb.repository.changed_paths(move.before.tree, move.after.tree)
            ids += [move.job.id] if any(holds_any(path, changed) for path in paths) else []
    jobs = climb.jobs.in_bulk(ids)
    return [jobs[each] for each in ids]


def _obstacle(job: Job, paths: list[str]) -> str:
    try:
        _commands_undone(job)
    except Conflict as conflict:
        return f"The agent cannot write it, since it may not change {conflict.paths[0]}."
    if reason := next(filter(None, map(job.climb.file_rules.why_locked, paths)), ""):
        return f"The agent cannot write it, since {reason}."
    return "" if job.climb.model_name else "The agent could write it, but this climb has no model."
