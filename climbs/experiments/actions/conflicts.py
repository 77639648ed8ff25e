"""Settling a promising experiment's conflict with main, with the scores in view."""

from autolab.climbs.core.locks import update
from autolab.climbs.experiments.actions import jobs
from autolab.climbs.experiments.actions.turn import Turn
from autolab.climbs.experiments.queries.jobs import visible_diff
from autolab.climbs.experiments.rivals import Rivalry, rivalry_of
from autolab.climbs.experiments.rules import conflicts
from autolab.climbs.models import Job
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.estimate import estimate
from autolab.common.figures import figure, figures, some
from autolab.common.git import Conflict

DIFF_CHARACTERS = 8000


def settle(turn: Turn, job: Job, conflict: Conflict) -> Rivalry | None:
    """End the experiment, or have it coded again. If it should be confirmed whole instead, return what that needs."""
    climb, paths = turn.climb, turn.climb.file_rules.names_for_a_model(conflict.paths)
    rivalry = _rivalry(turn, job)
    settlement = conflicts.settle(rivalry.contest) if rivalry else conflicts.Settlement.RECODE
    if settlement is conflicts.Settlement.CONFIRM_WHOLE:
        return rivalry
    if rivalry and settlement is conflicts.Settlement.DROP:
        _drop(turn, job, rivalry.rivals)
    elif not job.has_ended and climb.model_name and jobs.may_recode(job):
        _recode(turn, job, paths)
    else:
        withdraw(turn, job, f"It looked promising, but was not confirmed. {Conflict(paths)}")
    return None


def _rivalry(turn: Turn, job: Job) -> Rivalry | None:
    """Scores settle nothing for locked code, or while main breaks a condition, which outweighs any score."""
    if job.has_ended or job.is_trial or "code" in job.locked:
        return None
    if Comparator(turn.open_experiments.snapshot()).limits.main_margin.clearly_breaks:
        return None
    return rivalry_of(turn.climb, job, turn.open_experiments.samples)


def _drop(turn: Turn, job: Job, rivals: list[Job]) -> None:
    score, main = figures(job.score or 0, estimate(turn.open_experiments.samples.of(turn.climb.head_id)) or 0)
    ids = some([rival.short_id for rival in rivals])
    result = f"{turn.climb.metric} {score}, against {main} for main now: overtaken by {ids}, on the same lines."
    with turn.writing(job):
        jobs.end(job, Job.Status.DISCARDED, result)


def _recode(turn: Turn, job: Job, paths: list[str]) -> None:
    climb, base = turn.climb, job.change.base or job.change
    reason = f"It looked promising, but main has since changed {', '.join(paths)}. {_scores(turn, job)}"
    diffs = {"This experiment's whole change": job.change, "Main's changes since": climb.main}
    details = "\n\n".join(
        f"{label}:\n{visible_diff(climb, base.draft, revision.draft)[:DIFF_CHARACTERS]}"
        for label, revision in diffs.items()
    )
    with turn.writing(job):
        jobs.request_recoding(job, reason, keep_code=False, details=details)


def _scores(turn: Turn, job: Job) -> str:
    assert job.screen
    samples, hardware = turn.open_experiments.samples, job.screen.hardware_class
    mains = samples.of(job.change.base_id, hardware), samples.of(turn.climb.head_id)
    scores = job.screen.score, *map(estimate, mains)
    own, base, main = ("an unknown amount" if score is None else figure(score, 6) for score in scores)
    elsewhere = "" if hardware == turn.climb.reference_class else ", on other hardware"
    return f"It scored {own}, against {base} for the main that it was written on. Main now scores {main}{elsewhere}."


def withdraw(turn: Turn, job: Job, result: str) -> None:
    """Keep a job out of any further confirmation."""
    with turn.writing(job):
        if job.has_ended:
            update(job, combinable=False)
        else:
            jobs.end(job, Job.Status.INCONCLUSIVE, result)
