"""What has been spent, what is left, and which calls were refused."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from autolab.climbs.billing.rules import machine_costs
from autolab.climbs.core.totals import model_cost_usd
from autolab.climbs.models import Climb, Event, Machine, ModelCall, User
from autolab.common.figures import money

REFUSAL = "model_refused"
_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def spent_usd(calls: QuerySet[ModelCall]) -> Decimal:
    return calls.aggregate(total=Sum("cost_usd"))["total"] or Decimal(0)


@dataclass(frozen=True)
class Allowance:
    """A spending limit: a climb's cap or a user's credit. `way_out` tells the user how to raise it."""

    name: str
    limit_usd: Decimal
    calls: QuerySet[ModelCall]
    way_out: str
    machines_usd: Decimal = Decimal(0)
    holder: Climb | User | None = None
    """Whose calls they are. With it, their cost is read from the running totals."""

    @property
    def left_usd(self) -> Decimal:
        calls_usd = model_cost_usd(self.holder) if self.holder else spent_usd(self.calls)
        return self.limit_usd - calls_usd - self.machines_usd


def machine_cost_usd(climb: Climb) -> Decimal:
    return Machine.objects.filter(pool__climb=climb).aggregate(total=Sum("cost_usd"))["total"] or Decimal(0)


def cap_of(climb: Climb) -> Allowance | None:
    """The climb's `--max-cost`, which covers both model calls and rented machines."""
    if (cap := climb.max_cost_usd) is None:
        return None
    live = Machine.objects.filter(pool__climb=climb).exclude(state=Machine.State.GONE)
    reserved_usd = machine_costs.cost_usd(
        sum(live.values_list("price_usd", flat=True), Decimal(0)), machine_costs.SHUTDOWN_S
    )
    name, way_out = f"the climb's cap of {money(cap)}", "Raise it with `autolab settings --max-cost USD`."
    return Allowance(name, cap, climb.model_calls.all(), way_out, machine_cost_usd(climb) + reserved_usd, climb)


def allowances(climb: Climb, payer: User) -> list[Allowance]:
    found = [cap] if (cap := cap_of(climb)) else []
    if (credit := payer.credit_usd) is not None:
        way_out = f"A site admin can raise it with `autolab credit {payer} USD`."
        name = f"{payer}'s credit of {money(credit)}"
        found.append(Allowance(name, credit, payer.model_calls.all(), way_out, holder=payer))
    return found


def breakdown(climb: Climb) -> list[dict[str, Any]]:
    """Calls, tokens and cost, for each kind of step and model."""
    rows = climb.model_calls.values("step__kind", "model").order_by("step__kind", "model")
    sums = {f"all_{name}": Sum(name) for name in (*_TOKENS, "cost_usd")}
    totals = rows.annotate(calls=Count("id"), unpriced_calls=Count("id", filter=Q(cost_usd=None)), **sums)
    return [{name.removeprefix("all_").removesuffix("__kind"): value for name, value in row.items()} for row in totals]


def refusals_of(climb: Climb) -> QuerySet[Event]:
    """The times that a provider refused the agent, since a person last started the climb or changed its settings."""
    return climb.events.filter(kind=REFUSAL, created_at__gte=climb.resumed_at or climb.created_at)
