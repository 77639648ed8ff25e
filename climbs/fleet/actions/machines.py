"""The lifecycle of a pool's machine, from its launch to its release. Call these under the climb's lock."""

from datetime import datetime

from django.conf import settings
from django.utils import timezone

from autolab.climbs.billing.queries import cap_of
from autolab.climbs.billing.rules import machine_costs
from autolab.climbs.core.locks import from_now, locked, record, update
from autolab.climbs.fleet.actions import lost_runs, nodes
from autolab.climbs.fleet.queries import dispatch, kept_files, pools
from autolab.climbs.fleet.rules import autoscaling
from autolab.climbs.models import Attachment, Climb, JoinToken, Machine, Pool, Run, Step
from autolab.climbs.steps.actions import heartbeats
from autolab.climbs.steps.actions.attention import ask_for_help, clear_trouble
from autolab.climbs.steps.actions.notices import notify
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.protocol import ProviderState

State = Machine.State
FAILURES_BEFORE_HELP = 3
FAILED_CHECKS_BEFORE_RELEASE = 4
START_WITHIN_S = 3600
WAIT_IN_QUEUE_S = 30 * 24 * 3600


def order(pool: Pool) -> tuple[Machine, str]:
    """Create a machine's row and join token. The row precedes the launch, so that no machine is ever untracked."""
    taken = set(pool.machines.exclude(state=State.GONE).values_list("seat", flat=True))
    machine = pool.machines.create(seat=min(set(range(1, len(taken) + 2)) - taken), price_usd=pool.price_usd)
    token, secret = nodes.issue_join_token(pool.owner, pool.climb, WAIT_IN_QUEUE_S)
    update(token, machine=machine)
    update(pool, needed_at=timezone.now())
    return machine, secret


def record_state(machine: Machine, seen: ProviderState, reason: str, at: datetime) -> None:
    """Apply a state that the launcher saw. `at` is when it saw it, which may be while the server was down."""
    match seen:
        case ProviderState.LAUNCHED if machine.state == State.LAUNCHING:
            update(machine, state=State.STARTING if machine.alive_at else State.PENDING)
        case ProviderState.PENDING if machine.state in Machine.COMING and machine.alive_at is None:
            update(machine, reason=reason, free_until=at)
        case ProviderState.RUNNING if machine.state == State.PENDING:
            update(machine, state=State.STARTING, reason="", alive_at=at)
        case ProviderState.RUNNING | ProviderState.PENDING if machine.state == State.GONE:
            update(machine, state=State.RELEASING, ended_at=None)  # An abandoned launch succeeded after all.
            record_state(machine, seen, reason, at)
        case ProviderState.RUNNING:
            update(machine, alive_at=max(at, machine.alive_at or at))
        case ProviderState.BROKEN:
            lose(machine, reason)
        case ProviderState.GONE if machine.state != State.GONE:
            _close(machine, reason, at)


def _close(machine: Machine, why: str, at: datetime) -> None:
    if machine.node and machine.state == State.SERVING:
        lost_runs.uncount_on(machine.pool.climb, machine.node)
    if machine.state == State.LAUNCHING and not why:
        release(machine, "Its launch was interrupted.")
    else:
        lose(machine, why or ("It has ended." if machine.joined_at else "It ended before its node had joined."))
    update(machine, state=State.GONE, ended_at=at)
    _update_cost(machine)


def lose(machine: Machine, why: str) -> None:
    """Release a machine that has ended or is unusable.

    This counts as a failure of the pool, unless the machine produced a score, or it joined and no work is waiting.
    """
    if machine.state not in Machine.WANTED:
        return
    has_worked = _has_worked(machine)
    release(machine, why)
    if not has_worked and (machine.joined_at is None or pools.waiting_work(machine.pool.climb)):
        _count_failure(machine.pool, why)


def release(machine: Machine, why: str) -> None:
    """Mark a machine for shutdown. Its node is detached too, so it exits even if the launcher is not running."""
    if machine.state not in Machine.WANTED:
        return
    update(machine, state=State.RELEASING, reason=why)
    JoinToken.objects.filter(machine=machine).delete()
    if attachment := _attachment(machine):
        nodes.remove_attachment(machine.pool.climb, attachment)
    record(machine.pool.climb, "machine_released", f"{machine.node_name}: {why}")


def release_all(climb: Climb, why: str, only: Pool | None = None) -> None:
    for pool in [only] if only else climb.pools.all():
        for machine in pool.machines.filter(state__in=Machine.WANTED):
            release(machine, why)


def _attachment(machine: Machine) -> Attachment | None:
    return machine.pool.climb.attachments.filter(node=machine.node_id).select_related("node").first()


def _has_worked(machine: Machine) -> bool:
    scored = Run.objects.filter(status=Run.Status.SUCCEEDED, node=machine.node_id)
    return machine.joined_at is not None and scored.filter(ended_at__gte=machine.joined_at).exists()


def _failed_checks(machine: Machine) -> int:
    """A short outage sets a node aside too, and its machine may have queued for hours, so it gets a few checks."""
    failed = Run.objects.filter(status=Run.Status.FAILED, node=machine.node_id, purpose=Purpose.CHECK)
    return failed.filter(ended_at__gte=machine.joined_at).count()


def _count_failure(pool: Pool, why: str) -> None:
    failures = pool.failures + 1
    update(pool, failures=failures, failure=why, retry_at=from_now(autoscaling.backoff_s(failures)))
    if failures >= FAILURES_BEFORE_HELP:
        advice = "The pool keeps retrying, with longer delays. Fix the cause, and run `autolab compute serve` again."
        ask_for_help(pool.climb, Climb.Trouble.MACHINES, f"Machines from pool {pool} keep failing. {why} {advice}")


def reset_failures(pool: Pool) -> None:
    update(pool, failures=0, failure="", retry_at=None)
    if not pool.climb.pools.filter(is_open=True, failures__gte=FAILURES_BEFORE_HELP).exists():
        clear_trouble(pool.climb, Climb.Trouble.MACHINES)


def _update_cost(machine: Machine) -> None:
    until = machine.ended_at or timezone.now()
    paid_s = machine_costs.paid_s(machine.free_until, machine.alive_at, until, machine.pool.idle_s)
    update(machine, paid_s=paid_s, cost_usd=machine_costs.cost_usd(machine.price_usd, paid_s))


def reconcile_all() -> None:
    live = Machine.objects.exclude(state=State.GONE).order_by()
    for climb_id in set(live.values_list("pool__climb", flat=True)):
        with locked(climb_id) as climb:
            reconcile(climb)


def reconcile(climb: Climb) -> None:
    """Update the cost of the climb's machines, and release those that it should no longer have."""
    for pool in climb.pools.filter(machines__state__in=[*Machine.WANTED, State.RELEASING]).distinct():
        machines = list(pool.machines.exclude(state=State.GONE).select_related("node"))
        has_starting_machine = any(machine.state in Machine.COMING for machine in machines)
        if has_starting_machine and any(map(pools.Supply(pool).slots, pools.waiting_work(climb))):
            update(pool, needed_at=timezone.now())
        for machine in machines:
            if machine.state == State.SERVING:
                _reconcile_serving(machine)
            elif machine.state in Machine.COMING:
                _reconcile_starting(machine)
            _update_cost(machine)
    _enforce_cap(climb)


def _enforce_cap(climb: Climb) -> None:
    paid_for = Machine.objects.filter(pool__climb=climb, state__in=Machine.WANTED, price_usd__gt=0)
    if paid_for.exists() and (cap := cap_of(climb)) and cap.left_usd <= 0:
        for machine in paid_for:
            release(machine, f"Nothing was left of {cap.name}.")
        notify(climb, "cap_reached", f"Releasing rented machines, to stay within {cap.name}. {cap.way_out}")


def _why_not_needed(pool: Pool) -> str:
    if not pool.is_open:
        return "The pool was stopped."
    climb = pool.climb
    if climb.stopped_at:
        return "" if pools.waiting_work(climb) else f"The climb is {climb.status}."
    return "The planner has nothing left to run." if _has_run_out(climb) else ""


def _has_run_out(climb: Climb) -> bool:
    """An advance step that is due may still queue runs, or wake the planner."""
    if climb.planner_pause != Climb.Pause.NOTHING_LEFT or climb.proposes:
        return False
    is_advancing = climb.steps.filter(kind=Step.Kind.ADVANCE, status__in=Step.OPEN).exists()
    return not (is_advancing or climb.jobs.open().exists() or climb.runs.filter(status__in=Run.OPEN).exists())


def _reconcile_starting(machine: Machine) -> None:
    pool = machine.pool
    if why := _why_not_needed(pool):
        release(machine, why)
    elif pool.needed_at < from_now(-pool.idle_s):
        release(machine, "No work was waiting for it any more.")
    elif machine.state != State.PENDING and pool.is_online and machine.free_until < from_now(-START_WITHIN_S):
        lose(machine, f"Its node had not joined after {START_WITHIN_S // 60} minutes.")


def _reconcile_serving(machine: Machine) -> None:
    pool, node, attachment = machine.pool, machine.node, _attachment(machine)
    if node is None or attachment is None:
        release(machine, "Its node was removed.")
        return
    if node.seen_at and machine.alive_at and node.seen_at > machine.alive_at:
        update(machine, alive_at=node.seen_at)
    if pool.failures and _has_worked(machine):
        reset_failures(pool)
    if not node.runs.filter(status=Run.Status.RUNNING).exists():
        _reconcile_idle(machine, attachment)
    elif not pool.is_open:
        update(attachment, is_drained=True)


def _reconcile_idle(machine: Machine, attachment: Attachment) -> None:
    """Release an idle machine that is unusable or not needed. The idle timeout is left to the node, which exits."""
    pool, node = machine.pool, attachment.node
    if pool.climb.keep and kept_files.is_waited_for(pool.climb, node):
        return
    if node.is_online and node.runs.filter(log_end__isnull=False, ended_at__gte=machine.joined_at).exists():
        return  # A result came ahead of its log or artifacts. If those stall, the node exits as an idle one does.
    if why := _why_not_needed(pool) or ("It was drained." if attachment.is_drained else ""):
        release(machine, why)
    elif attachment.set_aside_for and _failed_checks(machine) >= FAILED_CHECKS_BEFORE_RELEASE:
        lose(machine, f"Its node was set aside. {attachment.set_aside_for}")
    elif node.seen_at is None:
        lose(machine, f"Its node ended. {node.problem}".strip())
    elif dispatch.usual_demand(pool.climb).needs_s >= node.time_left_s:
        release(machine, "Its allocation had too little time left for another run.")
    elif node.seen_at < from_now(-pool.idle_s - settings.RUN_LEASE_S) and not heartbeats.is_down(
        heartbeats.Component.WEB
    ):
        lose(machine, "Its node went silent.")
