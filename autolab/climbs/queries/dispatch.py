"""Which runs are ready, which nodes could take them, and what a node is told."""

from collections.abc import Collection

from django.db.models import Count, Q, QuerySet

from autolab.climbs.models import Climb, Node, Run
from autolab.climbs.rules.fitting import Demand, Offer, Placement, place, placements
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.protocol import Assignment

MIN_TIMEOUT_S = 600
UNMEASURED_TIMEOUT_S = 24 * 3600


def ready_runs() -> QuerySet[Run]:
    """In the order in which they should start."""
    going = Q(climb__status=Climb.Status.ACTIVE) & ~Q(climb__trouble=Climb.Trouble.BASELINE, purpose=Purpose.SCREEN)
    return Run.objects.filter(going | Q(purpose=Purpose.CHECK), status=Run.Status.READY).order_by(
        "priority", "job__rank", "job__created_at", "created_at", "seed"
    )


def ready_demands(climb_ids: Collection[str] | None = None) -> dict[str, Demand]:
    runs = ready_runs() if climb_ids is None else ready_runs().filter(climb__in=climb_ids)
    rows = runs.values_list("id", "climb", "climb__gpus", "wanted_node", "wanted_class")
    return {run_id: Demand(climb, gpus, node, hardware) for run_id, climb, gpus, node, hardware in rows}


def offer_of(node: Node, free_gpus: Collection[str]) -> Offer:
    return Offer(
        climbs=frozenset(node.climbs.values_list("id", flat=True)),
        names=frozenset([node.name, *node.labels]),
        cpu=node.cpu,
        has_gpus=bool(node.gpus),
        free_gpus={index: node.gpus[index] for index in free_gpus if index in node.gpus},
    )


def online_nodes(climb: Climb) -> QuerySet[Node]:
    return climb.nodes.filter(seen_at__gte=Node.online_since())


def nodes_with_load(climb: Climb) -> list[Node]:
    busy = Count("runs", filter=Q(runs__status=Run.Status.RUNNING))
    return list(climb.nodes.select_related("owner").annotate(busy=busy).order_by("name"))


def idle_offers(climb: Climb) -> list[Offer]:
    """What each online node would offer if it had nothing to do."""
    return [offer_of(node, node.gpus) for node in online_nodes(climb)]


def slot_count(climb: Climb, hardware_class: str = "") -> int:
    """How many of this climb's runs the online nodes could hold at once."""
    total = 0
    for node in online_nodes(climb):
        if placement := place(Demand(climb.id, climb.gpus, "", hardware_class), offer_of(node, node.gpus)):
            total += min(node.slots, len(node.gpus) // len(placement.gpus)) if placement.gpus else node.slots
    return total


def online_classes(climb: Climb) -> set[str]:
    return {placement.hardware_class for offer in idle_offers(climb) for placement in placements(climb.gpus, offer)}


def stranded_demand(climb: Climb) -> Demand | None:
    """A ready run that no online node could take even if it were idle."""
    offers = idle_offers(climb)
    demands = dict.fromkeys(ready_demands([climb.id]).values())
    return next((demand for demand in demands if not any(place(demand, offer) for offer in offers)), None)


def timeout_s(climb: Climb) -> int:
    """Unless a person set it: three times as long as the baseline took, and at least ten minutes."""
    if climb.timeout_s:
        return climb.timeout_s
    first = climb.runs.filter(revision=climb.baseline_id, evaluation=climb.evaluation, status=Run.Status.SUCCEEDED)
    durations = [run.duration_s or 0 for run in first.only("climb", "started_at", "finished_at")[:5]]
    return max(MIN_TIMEOUT_S, round(3 * max(durations))) if durations else UNMEASURED_TIMEOUT_S


def assignment_of(run: Run, placement: Placement) -> Assignment:
    climb, revision = run.climb, run.revision
    return Assignment(
        run=run.id,
        attempt=run.attempt,
        climb=climb.id,
        project=str(climb),
        job=run.job_id or "",
        commit=revision.commit,
        seed=run.seed,
        gpus=list(placement.gpus),
        prep_command=revision.prep_command,
        run_command=revision.run_command,
        eval_command=climb.eval_command,
        prep_timeout_s=climb.prep_timeout_s,
        timeout_s=timeout_s(climb),
        data=climb.data,
        protect=climb.protect,
        metric=climb.metric,
        direction=climb.direction,
        pick="best" if climb.pick == Climb.Pick.BEST else "last",
        metric_regex=climb.metric_regex,
        require=climb.require,
    )
