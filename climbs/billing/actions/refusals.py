"""Recording that a provider refused to answer, so that people see why and a climb does not pay for it all night."""

from autolab.climbs.billing.queries import REFUSAL, refusals_of
from autolab.climbs.core.locks import record
from autolab.climbs.models import Step
from autolab.climbs.steps.actions import steps
from autolab.common.text import plain

RECENT_CALLS = 20


def record_refusal(step: Step, model: str, reason: str) -> bool:
    """Returns whether `model` had already refused within its last few calls. `reason` starts with its name."""
    with steps.step_transaction(step) as climb:
        calls = climb.model_calls.filter(model=model).order_by("-id").values_list("created_at", flat=True)
        since = min(calls[:RECENT_CALLS])
        recurs = refusals_of(climb).filter(text__startswith=f"{model} ", created_at__gte=since).exists()
        record(climb, REFUSAL, plain(reason))
        return recurs
