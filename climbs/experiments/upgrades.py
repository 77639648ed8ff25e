"""Upgrading data from 0.1.0, so that it records which changes are in main.

0.1.0 did not store what a job contains or takes out, and in two cases main lost merged changes without a trace in the
rows. This module reconstructs both from the rows and the repository. A migration calls it with Django's historical
models, which have fields but no methods.
"""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.utils import timezone

from autolab.climbs.experiments import contents
from autolab.climbs.experiments.queries.main_history import read_mains
from autolab.climbs.experiments.rules.conditions import broke_a_condition
from autolab.climbs.experiments.rules.main_history import Change, Kind, Main, MainHistory
from autolab.climbs.git.repository import Repository
from autolab.climbs.tuning.ranges import idea_of_trial
from autolab.common.git import GitFailed
from autolab.scores.conditions import Condition


def complete_record(climb: Any) -> None:
    repository = Repository(settings.DATA_DIR / "repositories" / f"{climb.id}.git")
    _link_baseline_fixes(climb)
    _record_contents(climb, repository)
    history = _replay(climb, repository)
    _record_unapplied_reverts(climb, history)
    _block_stale_baseline_fix(climb, repository, history)
    climb.jobs.exclude(merged_in=None, reverted_in=None).update(merged_in=None, reverted_in=None)
    for job in history.ever_held:
        if (links := (history.merged_in(job), history.reverted_in(job))) != (None, None):
            climb.jobs.filter(pk=job).update(merged_in=links[0], reverted_in=links[1])
    _start_from_latest_commands(climb, history)
    _correct_trial_ideas(climb)
    _clear_scores_that_do_not_count(climb)


def _link_baseline_fixes(climb: Any) -> None:
    """Give a job to each baseline fix that was retried with other commands, and so became main without one."""
    for revision in climb.revisions.filter(job=None, became_main_at__isnull=False, base__became_main_at=None):
        fix = revision.base
        while fix and fix.job_id is None:
            fix = fix.base
        if fix and (job := climb.jobs.filter(revision=revision).last()):
            climb.revisions.filter(pk=revision.pk).update(job=job)
            job.sources.add(fix.job)


def _record_contents(climb: Any, repository: Repository) -> None:
    """Fill in each job's `contains`. Go oldest first, since a job inherits the contents of its sources."""
    made_from = climb.jobs.filter(sources__isnull=False).exclude(origin="revert").values("pk")
    following = climb.revisions.exclude(follows=None).values("job")
    for job in (climb.jobs.filter(pk__in=made_from) | climb.jobs.filter(pk__in=following)).order_by("created_at"):
        if sent := job.revisions.exclude(follows=None).first():
            earlier = climb.jobs.filter(pk=sent.follows.job_id).first()
            candidates = climb.jobs.filter(pk__in=[earlier.id, *earlier.contains] if earlier else [])
            contains = [each.id for each in candidates.order_by("created_at") if _is_in(repository, each, sent)]
        else:
            sources = job.sources.exclude(revision=None)
            contains = [each for source in sources for each in (*source.contains, source.id)]
        climb.jobs.filter(pk=job.pk).update(contains=list(dict.fromkeys(contains)))


def _is_in(repository: Repository, job: Any, revision: Any) -> bool:
    try:
        lines = contents.lines_between(repository, revision.base.tree, revision.tree)
        return bool(contents.own_lines(repository, job.revisions.order_by("id").first()) & lines.all)
    except GitFailed:  # A damaged repository must not keep the server from starting.
        return True


def _replay(climb: Any, repository: Repository) -> MainHistory:
    mains, known = read_mains(climb.revisions.all(), climb.jobs.all())
    changes = dict(known)
    history = MainHistory([], changes)
    for main in mains[climb.id]:
        if main.job and history.moves:
            job = changes[main.job]
            contains, removes = _effect(climb, repository, history, main, job)
            changes[job.id] = job._replace(contains=contains, removes=removes)
            if (contains, removes) != (job.contains, job.removes):
                climb.jobs.filter(pk=job.id).update(contains=contains, removes=removes)
        history.append(main)
    return history


def _effect(
    climb: Any, repository: Repository, history: MainHistory, main: Main, job: Change
) -> tuple[list[str], list[str]]:
    """The `contains` and `removes` of a job that moved main.

    The job may be a revert itself, or contain one that was retried or merged by hand.
    """
    contains, removes = list(job.contains), list(job.removes)
    reverts = [each for each in (job, *map(history.changes.__getitem__, job.contains)) if each.origin == "revert"]
    for target in (source for revert in reverts for source in revert.sources if source in history.held):
        plan = history.revert_of(target)
        contains, removes = [*contains, *plan.restores], [*removes, *plan.removes]
    if job.origin in ("baseline", "revert"):
        removes += _lost_changes(climb, repository, history, main)
    return list(dict.fromkeys(contains)), list(dict.fromkeys(removes))


def _lost_changes(climb: Any, repository: Repository, history: MainHistory, main: Main) -> Iterable[str]:
    """The merged jobs whose changes `main` silently dropped.

    In 0.1.0, a baseline fix from an outdated workspace could do that, and so could the revert of a trial.
    """
    same = [move for move in history.moves if (move.after.tree, move.after.commands) == (main.tree, main.commands)]
    if same:
        in_main_then = MainHistory([move.after for move in history.moves[: same[-1].place + 1]], history.changes).held
        return sorted(history.held - in_main_then)
    try:
        gone = contents.lines_between(repository, main.tree, history.moves[-1].after.tree).all
        lost = []
        for move in history.merges:
            assert move.before
            lines = contents.lines_between(repository, move.before.tree, move.after.tree).telling
            lost += [job for job in move.added if job in history.held] if lines and lines <= gone else []
    except GitFailed:
        return []
    return lost


def _record_unapplied_reverts(climb: Any, history: MainHistory) -> None:
    """Fill in `contains` and `removes` for unapplied reverts, even ended ones, which can still be retried or merged."""
    for job in climb.jobs.filter(origin="revert").exclude(status="merged"):
        for target in job.sources.filter(pk__in=history.held).values_list("id", flat=True):
            plan = history.revert_of(target)
            climb.jobs.filter(pk=job.pk).update(contains=list(plan.restores), removes=list(plan.removes))


def _block_stale_baseline_fix(climb: Any, repository: Repository, history: MainHistory) -> None:
    """Keep a baseline fix that has no score yet from replacing main's files with those of an outdated workspace."""
    fix = climb.jobs.filter(origin="baseline", author__isnull=False).exclude(revision=None).last()
    if fix is None or climb.baseline_id or fix.revision.became_main_at:
        return
    code = fix.revision
    as_main = Main(code.id, code.created_at, fix.id, code.tree, (code.run_command, code.prep_command))
    lost = list(_lost_changes(climb, repository, history, as_main))
    climb.jobs.filter(pk=fix.pk).update(removes=lost)
    for job in climb.jobs.filter(origin="baseline", ended_at=None, revision__commit=code.commit):
        if lost or job.revision.base_id != climb.head_id:
            ended = {"status": "cancelled", "ended_at": timezone.now()}
            result = "Cancelled by an upgrade of AutoLab, since it was not made on current main."
            job.runs.filter(status__in=["ready", "running"]).update(**ended)
            climb.jobs.filter(pk=job.pk).update(**ended, result=result)


def _start_from_latest_commands(climb: Any, history: MainHistory) -> None:
    """Move the baseline to the latest change of commands, whose effect would otherwise count as the climb's gain."""
    places = {move.after.revision: move.place for move in history.moves}
    later = history.moves[places.get(climb.baseline_id, len(places)) + 1 :]
    if changes := [move.after for move in later if move.kind is Kind.COMMANDS]:
        climb.baseline_id = changes[-1].revision
        climb.save(update_fields=["baseline"])
        climb.events.create(kind="measured_afresh", text="Main's commands were changed.", created_at=changes[-1].since)


def _correct_trial_ideas(climb: Any) -> None:
    """Rewrite trials' ideas. 0.1.0 quoted main's values in them, which are wrong once a trial is on another main."""
    for job in climb.jobs.filter(origin="tuner").select_related("screen").defer("screen__series").iterator():
        has_moved = job.screen is not None and job.screen.revision_id != job.revision_id
        if has_moved or job.merged_in_id or job.ended_at is None:
            climb.jobs.filter(pk=job.pk).update(idea=idea_of_trial(job.values))


def _clear_scores_that_do_not_count(climb: Any) -> None:
    limits = [condition for condition in map(Condition.parse, climb.require) if condition.is_noisy]
    jobs = climb.jobs.exclude(score=None).exclude(status="merged").exclude(ended_at=None)
    for job in jobs.only("id", "revision", "climb") if climb.require else ():
        runs = job.runs.filter(revision=job.revision_id, evaluation=climb.evaluation).exclude(score=None)
        if broke_a_condition(list(runs.values_list("unmet", "limited")), limits):
            climb.jobs.filter(pk=job.pk).update(score=None)
