"""The requests that make up nearly all of a fleet's traffic, many at a time: log pieces, heartbeats and idle claims.

Each function answers only where all is in order. Any other request goes on to the ordinary view.
"""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from autolab.climbs.core.locks import from_now
from autolab.climbs.fleet.actions.leases import append_to
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.models import Node, Run
from autolab.common import protocol


class LogPiece(NamedTuple):
    digest: str
    """Of the token that it came with."""
    run: str
    attempt: int
    offset: int
    chunk: bytes


@dataclass(frozen=True)
class Signal:
    """A heartbeat, or the claim of a node that holds no run."""

    digest: str
    condition: tuple[object, object, object]
    """The node's problem, taken GPUs and backlog."""
    attempts: Mapping[str, object]
    is_claim: bool = False


def nodes_with(digests: Collection[str]) -> QuerySet[Node]:
    nodes = Node.objects.filter(token__digest__in=digests, token__user__is_active=True)
    return nodes.annotate(digest=F("token__digest")).order_by()


def append_logs(pieces: Sequence[LogPiece]) -> list[int | None]:
    """Each log's next offset. No lock is needed, since each attempt has a file of its own, which this never creates."""
    running = Run.objects.filter(pk__in={piece.run for piece in pieces}, status=Run.Status.RUNNING).order_by()
    attached = running.filter(climb__nodes=F("node"), node__token__user__is_active=True)
    rows = attached.values_list("node__token__digest", "id", "attempt", "climb")
    climbs = {(digest, run, attempt): climb for digest, run, attempt, climb in rows}
    return [_append(piece, climb) if (climb := climbs.get(piece[:3])) else None for piece in pieces]


def _append(piece: LogPiece, climb: str) -> int | None:
    with contextlib.suppress(OSError), Run.log_path_of(climb, piece.run, piece.attempt).open("r+b") as log:
        return append_to(log, piece.offset, piece.chunk)
    return None


def hear(signals: Sequence[Signal]) -> list[bool]:
    """Whether each tells of no change, and so needs no answer. Its node and its runs are then marked as alive."""
    current = nodes_with({each.digest for each in signals}).filter(protocol__gte=protocol.OLDEST_VERSION)
    rows = current.exclude(seen_at=None).values_list("token__digest", "id", "problem", "taken_gpus", "backlog")
    nodes = {digest: (node, tuple(condition)) for digest, node, *condition in rows}
    attempts: dict[str, dict[str, int]] = {node: {} for node, _ in nodes.values()}
    running = Run.objects.filter(node__in=attempts, status=Run.Status.RUNNING, climb__nodes=F("node")).order_by()
    for node, run, attempt in running.values_list("node", "id", "attempt"):
        attempts[node][run] = attempt
    has_work = any(each.is_claim for each in signals) and dispatch.any_ready()

    def is_routine(signal: Signal) -> bool:
        node, condition = nodes.get(signal.digest, ("", None))
        return (
            condition == signal.condition and attempts[node] == signal.attempts and not (signal.is_claim and has_work)
        )

    answers = list(map(is_routine, signals))
    heard = [nodes[signal.digest][0] for signal, is_heard in zip(signals, answers, strict=True) if is_heard]
    keep_alive(heard, unless_within_s=settings.RUN_LEASE_S / 12)
    if runs := [run for node in heard for run in attempts[node]]:
        still_running = Run.objects.filter(pk__in=runs, status=Run.Status.RUNNING)
        _update_unlocked(still_running, lease_expires_at=from_now(settings.RUN_LEASE_S))
    return answers


def keep_alive(node_ids: Collection[str], unless_within_s: float = 0) -> None:
    """A node that has shut down stays so: its last long poll may arrive just after its goodbye."""
    if node_ids:
        stale = Node.objects.filter(pk__in=node_ids, seen_at__lte=from_now(-unless_within_s))
        _update_unlocked(stale, seen_at=timezone.now())


def _update_unlocked(rows: QuerySet[Any], **fields: object) -> None:
    """A locked row is left for the next time. Waiting would hold up the whole batch, and could deadlock."""
    with transaction.atomic():
        free = rows.order_by().select_for_update(skip_locked=True, no_key=True).values("pk")
        rows.model.objects.filter(pk__in=free).update(**fields)
