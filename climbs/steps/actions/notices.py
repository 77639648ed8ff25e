"""Notifying people of important events."""

from autolab.climbs.core.locks import record, update
from autolab.climbs.models import Climb, Step, User
from autolab.climbs.steps.actions import steps


def notify(climb: Climb, kind: str, text: str, actor: User | None = None) -> None:
    """Record an event, and queue it for the climb's `--notify` URL if there is one. Call it under the climb's lock."""
    event = record(climb, kind, text, actor)
    if climb.notify_url:
        update(event, is_unsent=True)
        steps.schedule(climb, Step.Kind.NOTIFY)
