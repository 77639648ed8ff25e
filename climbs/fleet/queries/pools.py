"""What a climb's pools could run, and how many machines each should start."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Prefetch, Q, Sum
from django.utils import timezone

from autolab.climbs.billing.queries import cap_of
from autolab.climbs.billing.rules import machine_costs
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.rules import autoscaling
from autolab.climbs.fleet.rules.placement import Demand, Offer
from autolab.climbs.models import Climb, Machine, Node, Pool, Run
from autolab.common.figures import count

GONE_SHOWN = 5


@dataclass
class Supply:
    """Predicts what a new machine from a pool could run, from the machines that the pool has already supplied."""

    pool: Pool

    @cached_property
    def _past_nodes(self) -> list[tuple[Node, Offer]]:
        nodes = Node.objects.filter(machines__pool=self.pool, machines__joined_at__gte=self.pool.offered_at).distinct()
        return [(node, self._offer_when_new(node)) for node in nodes]

    def _offer_when_new(self, node: Node) -> Offer:
        offer, climbs = dispatch.offer_of(node, [], []), frozenset([self.pool.climb_id])
        return replace(offer, climbs=climbs, free_gpus=node.gpus, time_left_s=node.lasts_s or math.inf)

    @property
    def is_known(self) -> bool:
        return bool(self._past_nodes)

    def slots(self, demand: Demand) -> int:
        """How many such runs one machine could hold. Until a machine has joined, assume one if the labels match."""
        if not self._past_nodes:
            return int(demand.node in ("", self.pool.name, *self.pool.labels) and not demand.only)
        return max(dispatch.slots_for(demand, node, offer) for node, offer in self._past_nodes)

    def misfit(self, demand: Demand) -> str:
        """Why the pool's machines cannot take the run."""
        again = "Run `autolab compute serve` again, asking for"
        if self.slots(replace(demand, needs_s=0)):
            needed = count(math.ceil(demand.needs_s / 60), "minute")
            return f"A run needs {needed}, and the allocations of pool {self.pool} are shorter. {again} more time."
        if demand.node or not self._past_nodes:
            return ""
        if not any(offer.has_sandbox for _, offer in self._past_nodes) and demand.needs_sandbox:
            return "The machines of its pool cannot confine runs. Install bubblewrap on them, or use `--confine off`."
        needed = demand.hardware_class or f"{count(demand.gpus or 1, 'GPU')} of one model"
        return f"A run needs {needed}, which no machine of pool {self.pool} has had so far. {again} that."

    @cached_property
    def affordable(self) -> int:
        """How many more machines the cap allows."""
        cap = cap_of(self.pool.climb) if self.pool.price_usd else None
        if cap is None:
            return self.pool.max_machines
        return max(0, int(cap.left_usd / machine_costs.cost_usd(self.pool.price_usd, autoscaling.WORTH_STARTING_S)))

    @cached_property
    def obstacle(self) -> str:
        """Why the pool cannot supply a machine until a person acts. Empty if it can."""
        pool = self.pool
        if not pool.is_online:
            return f"The launcher of pool {pool} is not running. Run `autolab compute serve` again."
        if not self.affordable and not pool.machines.filter(state__in=Machine.COMING).exists():
            cap = cap_of(pool.climb)
            assert cap
            return f"Too little is left of {cap.name} for a machine from pool {pool}. {cap.way_out}"
        return ""


def supplies(climb: Climb) -> list[Supply]:
    return [Supply(pool) for pool in climb.pools.filter(is_open=True)]


def could_run(climb: Climb, demand: Demand) -> bool:
    return any(not supply.obstacle and supply.slots(demand) for supply in supplies(climb))


def promised_slots(climb: Climb) -> int:
    """The slots that the climb's pools could still add.

    A machine starts only when a run is ready for it, so the queue must be filled for these slots too.
    """
    promised = 0
    for supply in supplies(climb):
        if not supply.obstacle and not supply.pool.failures:
            to_come = supply.pool.max_machines - supply.pool.machines.filter(state=Machine.State.SERVING).count()
            promised += max(0, to_come) * supply.slots(dispatch.usual_demand(climb))
        elif not supply.obstacle:
            promised += 1
    return promised


def waiting_work(climb: Climb) -> list[Demand]:
    """The demands of the ready runs. On a stopped climb, only checks that were queued after the stop count."""
    demands = dispatch.ready_demands([climb.id])
    if demands and climb.stopped_at:
        recent = climb.runs.filter(status=Run.Status.READY, created_at__gt=climb.stopped_at)
        return [demands[run] for run in recent.values_list("id", flat=True) if run in demands]
    return list(demands.values())


def machines_to_start(supply: Supply) -> int:
    pool = supply.pool
    if not pool.is_open or pool.problem or (pool.retry_at and pool.retry_at > timezone.now()):
        return 0
    states = list(pool.machines.exclude(state=Machine.State.GONE).values_list("state", flat=True))
    allowed = min(pool.max_machines - len(states), supply.affordable)
    if pool.failures or (pool.price_usd and not supply.is_known):  # Try one machine before paying for more.
        allowed = min(allowed, 1 - sum(state in Machine.COMING for state in states))
    fitting = [demand for demand in waiting_work(pool.climb) if supply.slots(demand)] if allowed > 0 else []
    if not fitting:
        return 0
    return min(allowed, autoscaling.machines_for(map(supply.slots, fitting), _spare_slots(pool.climb, fitting[-1])))


def _spare_slots(climb: Climb, demand: Demand) -> int:
    """The slots that are free now, plus those of machines that are starting."""
    nodes = [each for each in dispatch.attachments_with_load(climb) if each.node.is_online]
    free = (dispatch.slots_for(demand, each.node, dispatch.idle_offer(each)) - vars(each)["busy"] for each in nodes)
    coming = (
        supply.slots(demand) * supply.pool.machines.filter(state__in=Machine.COMING).count()
        for supply in supplies(climb)
    )
    return int(sum(max(0, slots) for slots in free)) + sum(coming)


def describe_wait(climb: Climb) -> str:
    """Describe the machine that has been starting the longest, or else a pool that is waiting to retry."""
    machines = Machine.objects.filter(pool__climb=climb, state__in=Machine.COMING).select_related("pool")
    if machine := machines.first():
        why = f": {machine.reason}" if machine.reason else ""
        return f"A machine from pool {machine.pool} is {machine.state}{why.rstrip('.')}."
    failing = climb.pools.filter(is_open=True, retry_at__gt=timezone.now()).first()
    return f"Pool {failing} will try again. {failing.failure}" if failing else ""


def pools_of(climb: Climb) -> list[Pool]:
    """The climb's pools, annotated with `cost_usd` and `shown`: their live machines and the last few that ended."""
    machines = Machine.objects.filter(pool__climb=climb)
    lately_gone = machines.filter(state=Machine.State.GONE).order_by("-ended_at").values("id")[:GONE_SHOWN]
    shown = machines.filter(~Q(state=Machine.State.GONE) | Q(id__in=lately_gone)).order_by("-created_at")
    pools = climb.pools.select_related("owner").annotate(cost_usd=Sum("machines__cost_usd", default=0))
    return list(pools.order_by("name").prefetch_related(Prefetch("machines", shown, to_attr="shown")))
