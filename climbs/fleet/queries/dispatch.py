"""Which runs are ready, which nodes could take them, and the assignment that a node receives."""

import math
import time
from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from datetime import datetime
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import Count, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from autolab.climbs.fleet.queries.stop_lines import stop_line_of
from autolab.climbs.fleet.rules.placement import Demand, Offer, Placement, place, placements, time_needed_s
from autolab.climbs.fleet.rules.timed_scores import looks_timed
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Attachment, Climb, Node, Run
from autolab.climbs.models.encryption import decrypt
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.protocol import Assignment

MIN_TIMEOUT_S = 600
UNMEASURED_TIMEOUT_S = 24 * 3600
UPCOMING = 8
RUN_PLACEHOLDER = "{run}"
SLOW_TO_COUNT, RECOUNT_AFTER_S = 500, 5

_large_fleets: dict[str, tuple[float, dict[Attachment, int]]] = {}


def ready_runs() -> QuerySet[Run]:
    """The runs that may start now, in dispatch order."""
    needs_baseline = Q(climb__trouble=Climb.Trouble.BASELINE, purpose__in=[Purpose.SCREEN, Purpose.SHORT])
    allowed = Q(climb__status=Climb.Status.ACTIVE) & ~needs_baseline
    waiting = Run.objects.filter(status=Run.Status.READY, losses__lt=Run.MAX_LOSSES)
    return waiting.filter(allowed | Q(purpose=Purpose.CHECK)).order_by(
        "priority", "job__rank", "job__created_at", "created_at", "seed"
    )


def any_ready() -> bool:
    """Whether any run is ready.

    This is called many times a second. The SQL is cached, because building it takes ten times as long as running it.
    """
    with connection.cursor() as cursor:
        cursor.execute(*_first_ready_sql())
        return cursor.fetchone() is not None


@cache
def _first_ready_sql() -> tuple[str, Any]:
    return ready_runs().order_by().values("id")[:1].query.sql_with_params()


def ready_demands(climb_ids: Collection[str] | None = None) -> dict[str, Demand]:
    runs = ready_runs() if climb_ids is None else ready_runs().filter(climb__in=climb_ids)
    needs = ("climb", "climb__gpus", "wanted_node", "wanted_class", "climb__confine")
    rows = runs.values_list("id", "purpose", "failed_on", *needs, "climb__run_s", "climb__timeout_s", "outlasted_s")
    demands, attachments_of = {}, cache(online_attachments)
    for run_id, purpose, failed_on, climb, gpus, node, hardware, confine, *times_s in rows:
        is_check, needs_s = purpose == Purpose.CHECK, time_needed_s(*times_s)
        demand = Demand(climb, gpus, node, hardware, is_check, needs_s=needs_s, needs_sandbox=confine)
        only = nodes_to_retry_on(demand, failed_on, attachments_of(climb)) if failed_on else frozenset()
        demands[run_id] = replace(demand, only=only)
    return demands


def demand_of(run: Run) -> Demand:
    usual = usual_demand(run.climb, run.wanted_class, run.outlasted_s)
    return replace(usual, node=run.wanted_node, is_check=run.purpose == Purpose.CHECK)


def usual_demand(climb: Climb, hardware_class: str = "", outlasted_s: float = 0) -> Demand:
    needs_s = time_needed_s(climb.run_s, climb.timeout_s, outlasted_s)
    return Demand(climb.id, climb.gpus, "", hardware_class, needs_s=needs_s, needs_sandbox=climb.confine)


def nodes_to_retry_on(demand: Demand, failed_on: Collection[str], attachments: list[Attachment]) -> frozenset[str]:
    """The ids of healthy nodes that could retry a failed run, to show whether the code or the machine was at fault."""
    others = (each for each in attachments if each.node_id not in failed_on and not each.failures)
    return frozenset(each.node_id for each in others if place(demand, idle_offer(each)))


def offer_of(node: Node, attachments: Iterable[Attachment], free_gpus: Collection[str]) -> Offer:
    accepting = [attachment for attachment in attachments if not attachment.is_drained and not node.problem]
    return Offer(
        id=node.id,
        climbs=frozenset(attachment.climb_id for attachment in accepting),
        checks_only=frozenset(attachment.climb_id for attachment in accepting if attachment.set_aside_for),
        names=frozenset([node.name, *node.labels]),
        cpu=node.cpu,
        has_gpus=bool(node.gpus),
        free_gpus={gpu: node.gpus[gpu] for gpu in node.own_gpus if gpu in free_gpus},
        time_left_s=node.time_left_s,
        has_sandbox=bool(node.sandbox),
    )


def idle_offer(attachment: Attachment) -> Offer:
    """What the node would offer if it were running nothing."""
    return offer_of(attachment.node, [attachment], attachment.node.gpus)


def online_attachments(climb_id: str) -> list[Attachment]:
    return list(_online(climb_id).select_related("node"))


def _online(climb_id: str) -> QuerySet[Attachment]:
    """A node with no slots only offers a coding agent, and does not count."""
    return Attachment.objects.filter(climb=climb_id, node__seen_at__gte=Node.online_since(), node__slots__gt=0)


def online_kinds(climb_id: str) -> dict[Attachment, int]:
    """Group the online nodes by hardware and state, and map one node of each group to the group's size.

    A large fleet has only a few such groups. Counting one takes long, so each process keeps the count for a moment.
    """
    counted_at, kinds = _large_fleets.get(climb_id, (-math.inf, {}))
    if time.monotonic() > counted_at + RECOUNT_AFTER_S:
        kinds = _count_kinds(climb_id)
        _large_fleets.pop(climb_id, None)
        if sum(kinds.values()) > SLOW_TO_COUNT:
            _large_fleets[climb_id] = time.monotonic(), kinds
    return kinds


def _count_kinds(climb_id: str) -> dict[Attachment, int]:
    traits = (f"node__{name}" for name in ("cpu", "gpus", "taken_gpus", "slots", "problem", "ends_at", "sandbox"))
    kinds = _online(climb_id).order_by().values("is_drained", "set_aside_for", *traits)
    sizes = dict(kinds.annotate(first=Min("id"), size=Count("*")).values_list("first", "size"))
    return {each: sizes[each.pk] for each in Attachment.objects.filter(pk__in=sizes).select_related("node")}


def candidates(climb_id: str, by_name: bool) -> list[Attachment]:
    """The online nodes to test a run against: all of them if it asks for a node by name, or else one of each kind."""
    return online_attachments(climb_id) if by_name else list(online_kinds(climb_id))


def _busy_slots() -> Coalesce:
    running = Run.objects.filter(node=OuterRef("node"), status=Run.Status.RUNNING).values("node")
    return Coalesce(Subquery(running.annotate(count=Count("id")).values("count")), 0)


def attachments_with_load(climb: Climb) -> list[Attachment]:
    return list(climb.attachments.select_related("node__owner").annotate(busy=_busy_slots()))


def has_free_node_for(run: Run, heard_since: datetime) -> bool:
    """Whether a node other than its own has a free slot that fits the run."""
    others = _online(run.climb_id).filter(node__seen_at__gt=heard_since, node__slots__gt=_busy_slots())
    demand = demand_of(run)
    return any(
        place(demand, idle_offer(each)) for each in others.exclude(node=run.node).select_related("node").iterator()
    )


def idle_offers(climb: Climb) -> list[Offer]:
    return list(map(idle_offer, online_attachments(climb.id)))


def slot_count(climb: Climb, hardware_class: str = "") -> int:
    """How many of this climb's runs the online nodes could hold at once."""
    demand = usual_demand(climb, hardware_class)
    return sum(size * slots_for(demand, each.node, idle_offer(each)) for each, size in online_kinds(climb.id).items())


def slots_for(demand: Demand, node: Node, offer: Offer) -> int:
    placement = place(demand, offer)
    if placement is None:
        return 0
    return min(node.slots, len(offer.free_gpus) // len(placement.gpus)) if placement.gpus else node.slots


def online_classes(climb: Climb) -> set[str]:
    return {placement.hardware_class for offer in idle_offers(climb) for placement in placements(climb.gpus, offer)}


def timeout_s(climb: Climb) -> int:
    """The climb's `--timeout` if set. Otherwise three times the baseline's duration, and at least ten minutes."""
    if climb.timeout_s:
        return climb.timeout_s
    first = Run.objects.filter(revision=climb.baseline_id, evaluation=climb.evaluation, status=Run.Status.SUCCEEDED)
    durations = [run.duration_s or 0 for run in first.only("started_at", "finished_at")[:5]]
    return max(MIN_TIMEOUT_S, round(3 * max(durations))) if durations else UNMEASURED_TIMEOUT_S


def is_timed(climb: Climb) -> bool:
    """Whether the climb's score depends on the machine's speed, so that no command may run beside its runs."""
    if climb.timed is not None:
        return climb.timed
    names = [climb.metric, *(condition.name for condition in climb.conditions), *climb.secondary_goals]
    return looks_timed(names, climb.objective, climb.constraints)


def assignment_of(run: Run, placement: Placement) -> Assignment:
    climb, draft, line = run.climb, run.revision.draft, stop_line_of(run)
    if run.purpose == Purpose.SHORT:
        draft = replace(draft, run_command=climb.screen_command.replace(RUN_PLACEHOLDER, draft.run_command))
    setup = setup_of(climb, run.revision.commit, draft)
    if run.final_round:
        setup = replace(setup, eval_command=climb.final_command, pick="last", metric_regex="", require=[])
    return replace(
        setup,
        keep=[] if run.purpose in (Purpose.SHORT, Purpose.CHECK) else climb.keep,
        stop_line=asdict(line) if line else None,
        run=run.id,
        is_check=run.purpose == Purpose.CHECK,
        attempt=run.attempt,
        job=run.job_id or "",
        seed=run.given_seed,
        gpus=list(placement.gpus),
        timeout_s=timeout_s(climb),
        secrets={secret.name: value for secret in climb.secrets.all() if (value := decrypt(secret.ciphertext))},
        upcoming=list(ready_runs().filter(climb=climb).values_list("revision__commit", flat=True)[:UPCOMING]),
    )


def setup_of(climb: Climb, commit: str, draft: Draft) -> Assignment:
    """An assignment with only what all runs of a commit share. A command's node is given this."""
    return Assignment(
        run="",
        attempt=0,
        job="",
        seed=0,
        gpus=[],
        timeout_s=0,
        climb=climb.id,
        project=str(climb),
        commit=commit,
        prep_command=draft.prep_command,
        run_command=draft.run_command,
        eval_command=climb.eval_command,
        prep_timeout_s=climb.prep_timeout_s,
        data=climb.data,
        cache=climb.cache,
        folders=climb.folders,
        protect=climb.protect,
        metric=climb.metric,
        direction=climb.direction,
        pick="best" if climb.pick == Climb.Pick.BEST else "last",
        metric_regex=climb.metric_regex,
        require=climb.require,
        is_timed=is_timed(climb),
        confine=climb.confine,
    )
