"""Making a climb, changing its settings and deleting it."""

import shutil
from collections.abc import Mapping
from functools import partial
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.text import slugify

from autolab.climbs.core import limits, storage, uploads
from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.experiments.actions import baseline, jobs, revisions
from autolab.climbs.experiments.queries import backlog
from autolab.climbs.fleet.actions import node_health
from autolab.climbs.fleet.actions.runs import cancel_runs, queue_run
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.git.repository import Draft
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.models import Climb, Job, Membership, Revision, Role, Step, User
from autolab.climbs.models.fields import new_id
from autolab.climbs.settings import changes
from autolab.climbs.settings.queries.advice import outdated_by_new_goal
from autolab.climbs.settings.queries.tuning import check_tuning
from autolab.climbs.steps import webhooks
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import clear_trouble
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.errors import Refused
from autolab.common.git import EMPTY_TREE
from autolab.common.keys import split_model
from autolab.scores.hiding import is_hidden
from autolab.scores.names import key_of

COMMANDS = ("run_command", "prep_command")
LIMIT_CHANGED = "The limit that completed the climb has been changed. Run `autolab start` to resume it."


def create(user: User, fields: Mapping[str, Any], upload: str = "") -> Climb:
    climb = Climb(owner=user, slug=slugify(fields["name"])[:60].strip("-_") or "climb", **_climb_fields(fields))
    climb.first_upstream = climb.upstream
    _check_endpoints(user, climb, fields)
    _check_metrics(climb)
    climb.repository.create()
    try:
        tree, size_bytes = EMPTY_TREE, 0
        if upload:
            with uploads.taken(user, upload) as bundle:
                tree, size_bytes = climb.repository.receive(bundle), bundle.stat().st_size
        _save_new(climb, Draft(tree, *(fields.get(name, "") for name in COMMANDS)))
    except BaseException:
        shutil.rmtree(climb.repository.path)
        raise
    storage.add(climb.id, "code_bytes", size_bytes)
    return climb


def _climb_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in COMMANDS}


def _save_new(climb: Climb, draft: Draft) -> None:
    check_tuning(climb, draft)
    climb.evaluation = revisions.evaluation_version(climb, draft.tree)
    commit = climb.repository.commit(draft.tree, None, f"Start {climb.name}\n", climb.owner.username)
    climb.repository.keep(commit, None)
    climb.repository.point_branch(commit)
    try:
        with transaction.atomic():
            climb.save()
            Membership.objects.create(climb=climb, user=climb.owner, role=Role.OWNER)
            first = Revision.objects.create(climb=climb, commit=commit, structure=new_id(), **vars(draft))
            revisions.move_main(climb, first)
            record(climb, "created", actor=climb.owner)
    except IntegrityError as error:
        raise Refused(
            f"You already have a climb {climb}. Choose another --name, or `autolab clone` that one."
        ) from error


def _check_endpoints(user: User, climb: Climb, fields: Mapping[str, Any]) -> None:
    """Check the webhook URL and local models. Only a site admin may point the server at a private address."""
    if "notify_url" in fields:
        climb.notify_privately, climb.notify_problem = user.is_superuser, ""
    if fields.get("notify_url"):
        webhooks.check(fields["notify_url"], may_be_private=user.is_superuser)
    for model in filter(None, map(fields.get, ("model", "small_model", "analysis_model"))):
        if split_model(model)[0] == "local" and not settings.MODEL_URL:
            raise Refused(f"{model} needs the server to be started with AUTOLAB_MODEL_URL. Ask a site admin.")


def _check_metrics(climb: Climb) -> None:
    goals = [key_of(name) for name in (climb.metric, *climb.also_minimize, *climb.also_maximize)]
    if len(set(goals)) < len(goals):
        raise Refused("A metric can be only one goal. See --metric, --also-minimize and --also-maximize.")
    judged = [climb.metric, *climb.secondary_goals, *(condition.name for condition in climb.conditions)]
    if clash := next((name for name in judged if is_hidden(name, climb.hide_metric)), None):
        raise Refused(f"Verdicts depend on {clash}, so --hide-metric cannot hide it.")


def change_settings(user: User, climb: Climb, fields: Mapping[str, Any]) -> Climb:
    require_role(user, climb, Role.RESEARCHER if set(fields) <= {"autogen"} else Role.ADMIN)
    for _ in range(5):
        if changed := _try_to_change(user, Climb.objects.get(pk=climb.pk), fields):
            return changed
    raise Refused("Main kept moving while the settings were being checked. Try again.")


def _try_to_change(user: User, proposed: Climb, fields: Mapping[str, Any]) -> Climb | None:
    main, version_before = proposed.main, proposed.evaluation
    own = {name: value for name, value in _climb_fields(fields).items() if value != getattr(proposed, name)}
    own |= (outdated := outdated_by_new_goal(proposed, fields))
    for name, value in own.items():
        setattr(proposed, name, value)
    _check_endpoints(user, proposed, fields)
    _check_metrics(proposed)
    if "notify_url" in fields:
        own |= {"notify_privately": proposed.notify_privately, "notify_problem": ""}
    draft = Draft(main.tree, *(fields.get(name, getattr(main, name)) for name in COMMANDS))
    if main.run_command and not draft.run_command:
        raise Refused("A climb's run command can be changed, but not taken away.")
    if fields.get("screen_command") == "":  # That also declines the planner's suggestion.
        own |= {"suggested_screen": ""} if proposed.suggested_screen else {}
    if draft != main.draft or own.keys() & {"tune", "edit", "protect", "hide", "data", "cache"}:
        check_tuning(proposed, draft)
    if own.get("reference_class") and own["reference_class"] not in (online := dispatch.online_classes(proposed)):
        raise Refused(f"No online node has that hardware. They have: {'; '.join(sorted(online)) or 'nothing'}.")
    if draft != main.draft:
        own["command_changes"] = proposed.command_changes = proposed.command_changes + 1
    version = revisions.evaluation_version(proposed, main.tree)
    with locked(proposed.id) as climb:
        if (climb.head_id, climb.evaluation) != (main.id, version_before):
            return None
        if own or draft != main.draft:
            words = changes.in_words(climb, {**fields, **outdated})
            record(climb, "settings_changed", words or ", ".join(fields), user)
            _apply(climb, own, draft, version)
    return climb


def _apply(climb: Climb, own: dict[str, Any], draft: Draft, version: str) -> None:
    redefines_score = version != climb.evaluation or "reference_class" in own
    changes_ending = _changes_ending(climb, own)
    update(climb, **_outdated_by(own) | own, evaluation=version)
    if changes_ending:
        update(climb, completion=limits.endings(climb).get(limits.limit_reached(climb), LIMIT_CHANGED))
    if "screen_command" in own:
        cancel_runs(climb.runs.filter(purpose=Purpose.SHORT))
    if draft != climb.main.draft:
        revisions.move_main(climb, revisions.with_commands(climb.main, draft.run_command, draft.prep_command))
        baseline.start_new_baseline(climb, "Main's commands were changed.")
    elif redefines_score:
        baseline.start_new_baseline(climb, "What defines the score was changed.")
    elif own.get("keep") and climb.baseline_id:  # Main's earlier runs kept nothing.
        queue_run(climb, climb.main, Purpose.REPEAT, hardware=climb.reference_class)
    if own.get("autogen") is False:
        _withdraw_proposals(climb)
    if own.get("internet") is False:
        deep_research.cancel_all(climb, "Cancelled when internet research was switched off.")
    if own.keys() & {"objective", "constraints", "also_minimize", "also_maximize"}:
        update(climb, needs_replan=True)
    if own.keys() != {"autogen"}:
        # The change may fix the problem that the climb asked for help with, so let it try again.
        clear_trouble(climb)
        node_health.reset_failures(climb.attachments.exclude(set_aside_for=""))
        update(climb, resumed_at=timezone.now())
    steps.wake_all(climb)


def _changes_ending(climb: Climb, own: dict[str, Any]) -> bool:
    """Whether the climb has completed, and the reason that it gives for that is about to be outdated."""
    reasons = [words for setting, words in limits.endings(climb).items() if setting in own]
    return climb.completion == LIMIT_CHANGED or any(words in climb.completion for words in reasons)


def _outdated_by(own: dict[str, Any]) -> dict[str, Any]:
    cleared: dict[str, Any] = {"tuned_out": ""}
    if "gpus" in own:
        cleared["reference_class"] = ""
    if own.keys() & {"data", "cache"}:
        cleared["data_writes"] = []
    if "screen_command" in own:
        cleared["suggested_screen"] = ""
    return cleared


def _withdraw_proposals(climb: Climb) -> None:
    """Cancel the agent's and the tuner's queued jobs, except those that a person moved to the top or has taken."""
    steps.cancel_all(climb.steps.filter(kind__in=[Step.Kind.PLAN, Step.Kind.TUNE]))
    for job in backlog.queue_of(climb).filter(origin__in=Job.PROPOSED, rank__gt=Job.RANK_OF_PEOPLE, taken_until=None):
        jobs.end(
            job, Job.Status.CANCELLED, f"Autogen was switched off. `autolab retry {job.short_id}` queues it again."
        )


def delete(user: User, climb: Climb) -> None:
    require_role(user, climb, Role.OWNER)
    folders = storage.folders_of(climb).values()
    with locked(climb.id) as climb:
        record(None, "climb_deleted", str(climb), user)
        climb.delete()
        for folder in folders:
            transaction.on_commit(partial(shutil.rmtree, folder, ignore_errors=True))
