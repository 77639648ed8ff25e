"""Deciding whether a failed run was caused by its code or by its machine.

A machine with a missing package or a faulty GPU crashes just as bad code does. So a run that fails on an untrusted node
is retried on another, and a node that fails on code that is known to work is set aside: it gets only checks.
"""

from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.core.locks import from_now, locked, record, update
from autolab.climbs.fleet.actions.runs import queue_run
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.models import Attachment, Climb, Node, Run
from autolab.climbs.steps.actions.notices import notify
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.protocol import VANISHED, Ending

FAILURES_BEFORE_CHECK = 3
MAX_SECOND_OPINIONS = 2
FIRST_CHECK_AFTER_S, CHECK_EVERY_S = 10, 600
_MAY_BE_THE_MACHINE = (Ending.CRASHED, Ending.PREP_FAILED, Ending.EVAL_FAILED, Ending.NO_METRIC, Ending.TIMED_OUT)


def judge_ending(
    climb: Climb, attachment: Attachment, run: Run, ending: Ending, detail: str, began: bool | None = None
) -> Ending | None:
    """Update the node's health, and return the ending to record, or None to execute the run again.

    `began` says whether any of the run's commands started. Call it under the climb's lock.
    """
    never_began = detail.startswith("git fetch failed") if began is None else not began
    if ending == Ending.MACHINE_FAULT and (never_began or detail == VANISHED):
        is_old_fetch = never_began and began is None
        return _handle_blameless_fault(climb, attachment, run, detail, may_hold_back=not is_old_fetch)
    if run.final_round:  # What it printed must not reach a node's state, which models read.
        return None if ending == Ending.INTERRUPTED else ending
    if ending == Ending.SCORED:
        _handle_score(climb, attachment, run)
    elif ending == Ending.MACHINE_FAULT:
        return _handle_machine_fault(climb, attachment, run, detail)
    elif ending in _MAY_BE_THE_MACHINE and run.purpose != Purpose.SHORT:  # Its command may be what is wrong.
        return _handle_failure(climb, attachment, run, ending, detail)
    return None if ending == Ending.INTERRUPTED else ending


def _handle_score(climb: Climb, attachment: Attachment, run: Run) -> None:
    if attachment.set_aside_for:
        record(climb, "node_recovered", str(attachment.node))
    update(attachment, has_scored=True, failures=0, set_aside_for="", checked_at=None)
    for other in climb.attachments.filter(node__in=run.failed_on, failures__gte=2):
        _set_aside(climb, other, f"It keeps failing at code that works on {attachment.node}. {run.detail}")


def _handle_machine_fault(climb: Climb, attachment: Attachment, run: Run, detail: str) -> Ending | None:
    if run.faults - run.losses >= FAILURES_BEFORE_CHECK and _is_trusted(attachment):
        return Ending.CRASHED  # The run itself breaks healthy machines, for example by filling the disk.
    update(run, faults=run.faults + 1)
    _count_against_node(climb, attachment, detail)
    return Ending.MACHINE_FAULT if run.purpose == Purpose.CHECK else None  # A check tests this machine: no retry.


def _handle_blameless_fault(
    climb: Climb, attachment: Attachment, run: Run, detail: str, *, may_hold_back: bool
) -> Ending | None:
    """No code ran, or the machine went down, so this is never a verdict. If it recurs on healthy nodes, the run is
    held back.

    An older node passes a check while it cannot fetch code, so its health proves nothing against the run.
    """
    if may_hold_back and _is_trusted(attachment):
        update(run, faults=run.faults + 1, losses=run.losses + 1)
    _count_against_node(climb, attachment, detail)
    return Ending.MACHINE_FAULT if run.purpose == Purpose.CHECK and not run.final_round else None


def _count_against_node(climb: Climb, attachment: Attachment, detail: str) -> None:
    update(attachment, failures=attachment.failures + 1)
    if attachment.failures >= FAILURES_BEFORE_CHECK:
        _set_aside(climb, attachment, f"It cannot execute runs: {detail}")


def _handle_failure(climb: Climb, attachment: Attachment, run: Run, ending: Ending, detail: str) -> Ending | None:
    was_trusted = _is_trusted(attachment)
    update(attachment, failures=attachment.failures + 1)
    main_works = climb.main.runs.filter(evaluation=climb.evaluation, status=Run.Status.SUCCEEDED).exists()
    is_suspect = main_works and attachment.failures >= FAILURES_BEFORE_CHECK
    if run.purpose == Purpose.CHECK:
        if is_suspect:
            _set_aside(climb, attachment, f"Main, which has worked before, fails on it. {detail}")
        return ending
    # A timeout is not retried, because a second one could waste hours.
    if not was_trusted and ending != Ending.TIMED_OUT and _can_try_elsewhere(run, attachment.node):
        update(run, failed_on=[*run.failed_on, attachment.node_id])
        return None
    if is_suspect:
        _queue_check(climb, attachment)
    return ending


def _is_trusted(attachment: Attachment) -> bool:
    """Whether the node has produced a score, and has not failed since."""
    return attachment.has_scored and not attachment.failures


def _can_try_elsewhere(run: Run, node: Node) -> bool:
    if len(run.failed_on) >= MAX_SECOND_OPINIONS:
        return False
    online = dispatch.online_attachments(run.climb_id)
    return bool(dispatch.nodes_to_retry_on(dispatch.demand_of(run), [*run.failed_on, node.id], online))


def _set_aside(climb: Climb, attachment: Attachment, why: str) -> None:
    why = f"{why.strip().rstrip('.')}."
    if not attachment.set_aside_for:
        notify(climb, "node_set_aside", f"Node {attachment.node} is set aside. {why}")
    update(attachment, set_aside_for=why)


def _queue_check(climb: Climb, attachment: Attachment) -> None:
    name = attachment.node.name
    if not climb.runs.filter(purpose=Purpose.CHECK, wanted_node=name, status__in=Run.OPEN).exists():
        queue_run(climb, climb.main, Purpose.CHECK, node=name)
    update(attachment, checked_at=timezone.now())


def check_again() -> None:
    """Periodically run main on each node that is set aside. A node whose check gets a score returns to service."""
    aside = Attachment.objects.exclude(set_aside_for="")
    for attachment in aside.filter(climb__status=Climb.Status.ACTIVE, node__seen_at__gte=Node.online_since()):
        if not attachment.checked_at or attachment.checked_at < from_now(-_pause_before_check_s(attachment.failures)):
            with locked(attachment.climb_id) as climb:
                _queue_check(climb, attachment)


def _pause_before_check_s(failures: int) -> float:
    """The pause grows by half with each check that fails."""
    return min(CHECK_EVERY_S, FIRST_CHECK_AFTER_S * 1.5 ** min(failures - FAILURES_BEFORE_CHECK, 20))


def reset_failures(attachments: QuerySet[Attachment]) -> None:
    """Reset these nodes' health, after a person did something that may have fixed them, such as a restart."""
    attachments.update(failures=0, has_scored=False, set_aside_for="", checked_at=None)
