"""Keeping messages, and what was made from them, out of later prompts. People still see the messages unchanged."""

from autolab.climbs.chat.actions import messages
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.models import Climb, Message, User
from autolab.climbs.progress.queries.news import MEMORY_CHANGED
from autolab.memory.facts.traces import explained_by, provenance_in, titled_after
from autolab.memory.models import Summary


def withhold(found: list[Message], remainders: dict[Message, str]) -> None:
    """Mute these messages. One that steers goes on doing so, whole, unless `remainders` has a shorter text for it."""
    for thread in titled_after(found):
        update(thread, title="Untitled")
    for message in explained_by(found):
        update(message, meaning="")
    for message in found:
        remainder, actions = remainders.get(message, message.steering_text), messages.without_offers(message.actions)
        update(message, is_muted=True, is_new=False, readings=[], remainder=remainder, actions=actions)


def discard_summary(climb: Climb, user: User) -> None:
    """The next summary is written from the last, so one that rests on withdrawn words must go first."""
    if Summary.objects.filter(climb=climb).delete()[0]:
        record(climb, MEMORY_CHANGED, "Erased the summary, to have it written again", user)
    messages.ask_for_replan(climb)


def stop_steering(user: User, message: Message, *, is_forgotten: bool = False) -> None:
    """If the message holds a forgotten fact, it is withheld too, with the replies that were shown it."""
    with locked(message.climb_id) as climb:
        message = messages.stop_steering(user, climb, message)
        if is_forgotten or message.is_muted:
            withhold(provenance_in([climb]).downstream([message.id]), {})
        discard_summary(climb, user)
