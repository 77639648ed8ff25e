"""Enforcing a climb's cost cap and an account's credit, even when many model calls run at once."""

from decimal import ROUND_UP, Decimal

from django.db.models import F

from autolab.climbs.billing.queries import Allowance, allowances
from autolab.climbs.core.access import require_site_admin
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.models import Climb, ModelCall, ModelPrice, Step, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.actions.attention import clear_trouble
from autolab.climbs.steps.errors import Postponed
from autolab.common.figures import money

WAIT_FOR_OTHERS_S = 2


def reserve(step: Step, model: str, worst_case_usd: Decimal | None) -> ModelCall:
    """Record a call at its worst-case cost before it is made. Raises Postponed if that would exceed a limit."""
    with steps.step_transaction(step) as climb:
        # Lock the owner too, because their other climbs spend the same credit.
        payer = User.objects.select_for_update(no_key=True).get(pk=climb.owner_id)
        if not payer.is_active:
            problem = f"The climb's owner, {payer}, is locked, so it calls no model. A site admin can unlock them."
            raise Postponed(problem, trouble=Climb.Trouble.MONEY)
        for allowance in allowances(climb, payer):
            _check(allowance, model, worst_case_usd)
        fields = {"step": step, "attempt": step.attempt, "model": model, "cost_usd": _rounded(worst_case_usd)}
        return ModelCall.objects.create(payer=payer, climb=climb, **fields)


def _check(allowance: Allowance, model: str, worst_case_usd: Decimal | None) -> None:
    if worst_case_usd is None:
        advice = f"A site admin can set one with `autolab price {model} --input USD --output USD`."
        raise Postponed(
            f"{model} has no known price, so {allowance.name} cannot be enforced. {advice}", trouble=Climb.Trouble.MONEY
        )
    left_usd = allowance.left_usd
    if worst_case_usd <= left_usd:
        return
    in_flight = allowance.calls.filter(is_settled=False, step__status=Step.Status.RUNNING, step__attempt=F("attempt"))
    if in_flight.exists():
        raise Postponed(
            f"Waiting for other calls to finish, to see what is left of {allowance.name}.", WAIT_FOR_OTHERS_S
        )
    left, needed = money(max(left_usd, Decimal(0))), money(worst_case_usd)
    problem = f"Only {left} is left of {allowance.name}, and the next call could cost {needed}."
    raise Postponed(f"{problem} {allowance.way_out}", trouble=Climb.Trouble.MONEY)


def settle(call: ModelCall, cost_usd: Decimal | None, **tokens: int) -> None:
    """Record a call's actual cost. The step's lease is not checked: the call is paid for even if that has expired."""
    update(call, is_settled=True, cost_usd=_rounded(cost_usd), **tokens)


def _rounded(usd: Decimal | None) -> Decimal | None:
    return None if usd is None else usd.quantize(Decimal("0.000001"), ROUND_UP)


def set_credit(actor: User, username: str, credit_usd: Decimal | None) -> User:
    """Set the limit on the total that all of a user's climbs ever spend. None means no limit."""
    require_site_admin(actor)
    user = User.objects.filter(username=username).first()
    if user is None:
        raise Missing(f"There is no user {username}.")
    update(user, credit_usd=credit_usd)
    record(None, "credit_set", f"{user}: {'no limit' if credit_usd is None else money(credit_usd)}", actor)
    try_again(list(user.owned_climbs.all()), Climb.Trouble.MONEY)
    return user


def set_price(actor: User, model: str, **rates_usd: Decimal | None) -> ModelPrice:
    require_site_admin(actor)
    price, _ = ModelPrice.objects.update_or_create(model=model, defaults=rates_usd)
    record(None, "price_set", f"{model}: {money(price.input_usd)} in, {money(price.output_usd)} out", actor)
    try_again(list(Climb.objects.all()), Climb.Trouble.MONEY)
    return price


def try_again(climbs: list[Climb], trouble: Climb.Trouble) -> None:
    """Resume the climbs that are blocked by `trouble`, after a change that may have fixed it, such as a new key."""
    for blocked_climb in (climb for climb in climbs if climb.trouble == trouble):
        with locked(blocked_climb.id) as climb:
            clear_trouble(climb, trouble)
            steps.wake_all(climb)
