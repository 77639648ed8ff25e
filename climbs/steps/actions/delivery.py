"""The notify step: post each unsent event, oldest first."""

from django.conf import settings

from autolab.climbs.core.locks import update
from autolab.climbs.models import Climb, Event, Step
from autolab.climbs.steps import webhooks
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import Postponed

RETRY_DELAYS_S = (5, 30, 120, 600, 1800)


def deliver(step: Step) -> None:
    while event := Event.objects.filter(climb=step.climb_id, is_unsent=True).select_related("climb__owner").first():
        assert event.climb
        problem = _post(step, event.climb, event) if event.climb.notify_url else ""
        step.state["retries"] = 0
        with steps.step_transaction(step) as climb:
            update(event, is_unsent=False)
            update(climb, notify_problem=problem)


def _post(step: Step, climb: Climb, event: Event) -> str:
    """Post one event. Return "" on success, or the error if delivery failed for good. Raises Postponed to retry."""
    link = f"\n{settings.PUBLIC_URL}{climb.get_absolute_url()}" if settings.PUBLIC_URL else ""
    title = f"{climb}: {event.kind.replace('_', ' ')}"
    try:
        webhooks.post(
            climb.notify_url, title, event.text[:3000] + link, event.kind, may_be_private=climb.notify_privately
        )
    except webhooks.Undelivered as error:
        retries = step.state.get("retries", 0)
        if not error.may_pass or retries >= len(RETRY_DELAYS_S):
            return str(error)
        step.state["retries"] = retries + 1
        raise Postponed(str(error), RETRY_DELAYS_S[retries]) from error
    return ""
