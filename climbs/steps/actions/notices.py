"""Telling people what they would want to be woken for."""

from autolab.climbs.core.locks import record, update
from autolab.climbs.models import Climb, Step, User
from autolab.climbs.steps.actions import steps


def notify(climb: Climb, kind: str, text: str, actor: User | None = None) -> None:
    """Record an event, and have it posted if the climb has somewhere to. Call it under the climb's lock."""
    event = record(climb, kind, text, actor)
    if climb.notify_url:
        update(event, is_unsent=True)
        steps.schedule(climb, Step.Kind.NOTIFY)
