"""Steering the agent, and talking with it."""

from typing import Any

from autolab.climbs.chat.actions import threads
from autolab.climbs.chat.queries.provenance import steered_by
from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import locked, update
from autolab.climbs.models import Climb, Message, Role, Step, Thread, User
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from autolab.common.sentences import title_of
from autolab.common.text import plain

MAX_CHARACTERS = 4000
MAX_UNANSWERED = 3
_KEPT_STATE = {"model", "quirks", "turns", "is_done"}


def say(user: User, climb: Climb, text: str) -> Message:
    """Post a message that steers all later steps. It needs no reply, so it is accepted in any state of the climb."""
    with locked(climb.id) as climb:
        message = _write(user, climb, threads.shared(climb), text)
        steer_by(climb, message)
    return message


def steer_by(climb: Climb, message: Message, meaning: str = "") -> Message:
    """Make a message steer the agent.

    Every member must be able to see what steers the climb, so a private message is copied to the shared thread.
    """
    assert message.author
    require_role(message.author, climb, Role.RESEARCHER)
    message.refresh_from_db(fields=["is_muted", "remainder"])
    if message.thread.is_private:
        shared = threads.shared(climb)
        fields = {"by": message.by, "author": message.author, "text": message.text, "is_muted": message.is_muted}
        message = shared.messages.filter(original=message).first() or _add(shared, original=message, **fields)
    remainder = (message.remainder or message.text) if message.is_muted else ""
    update(message, steers=True, meaning=meaning, remainder=remainder)
    ask_for_replan(climb)
    return message


def stop_steering(user: User, climb: Climb, message: Message) -> Message:
    """A researcher can stop their own message, and an admin any. Call it under the climb's lock."""
    require_role(user, climb, Role.RESEARCHER if message.author_id == user.pk else Role.ADMIN)
    message.refresh_from_db()
    update(message, steers=False, meaning="", remainder="")
    return message


def ask_for_replan(climb: Climb) -> None:
    """Have the planner review the queue even if it is full, because people have given new directions."""
    update(climb, needs_replan=True)
    steps.advance_soon(climb)


def ask(user: User, climb: Climb, text: str, thread: Thread | None = None) -> Message:
    """Post a message for the agent to answer. Any member may, and the agent acts with that member's permissions."""
    if not climb.model_name:
        raise Refused("Chat needs a model. Set one with `autolab settings --model`, or steer with `autolab say`.")
    with locked(climb.id) as climb:
        if thread and not climb.threads.filter(pk=thread.pk).exists():
            raise Missing("That thread has just been deleted.")
        if climb.steps.filter(message__author=user, status__in=Step.OPEN).count() >= MAX_UNANSWERED:
            raise Refused(f"{MAX_UNANSWERED} of your messages are still being answered. Wait for one.")
        message = _write(user, climb, thread or threads.shared(climb), text)
        steps.announce(Step.objects.create(climb=climb, kind=Step.Kind.CHAT, message=message))
    return message


def ask_in_private(user: User, climb: Climb, text: str, *, uses_memory: bool) -> Message:
    """Start a private thread with this message. If the message is refused, no thread is created."""
    with locked(climb.id) as climb:
        return ask(user, climb, text, threads.start(user, climb, uses_memory=uses_memory))


def _write(user: User, climb: Climb, thread: Thread, text: str) -> Message:
    text = plain(text).strip()
    if not text:
        raise Refused("The message is empty.")
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The message has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    if thread.is_private and not thread.title:
        update(thread, title=title_of(text))
    is_new = thread.uses_memory and bool(climb.model_name)
    return _add(thread, by=Message.By.PERSON, author=user, text=text, is_new=is_new)


def _add(thread: Thread, **fields: Any) -> Message:
    message = thread.messages.create(climb_id=thread.climb_id, **fields)
    update(thread, active_at=message.created_at)
    return message


def show_draft(step: Step, words: str) -> None:
    """Store the reply so far. It is a single UPDATE, which has no effect if this worker has lost the step."""
    claimed = Step.objects.filter(pk=step.pk, attempt=step.attempt, status=Step.Status.RUNNING)
    Message.objects.filter(step__in=claimed, reply=None).update(draft=plain(words))


def without_offers(actions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    withdrawn = {"kind": "declined", "id": "", "text": "An offer was withdrawn, because a fact was forgotten."}
    return [withdrawn if action["kind"] == Message.OFFERED else action for action in actions]


def erase_meanings(actions: list[dict[str, Any]]) -> None:
    """Erase what a reply that is still being written took a steering message to mean."""
    Message.objects.filter(pk__in=steered_by(actions)).update(meaning="")


def reply(step: Step, text: str) -> None:
    """Store the agent's reply, once, however often the step runs. Call it inside `step_transaction`.

    The conversation is cleared from the step's transcript and state, so that a fact which is forgotten later leaves no
    copy there.
    """
    asked = Message.objects.select_related("thread").get(step=step)
    if not Message.objects.filter(reply_to=asked).exists():
        done = {name: step.state.get(name, []) for name in ("actions", "documents_used")}
        readings = step.state.get("readings", []) if asked.is_new else []
        done |= {"readings": readings, "is_muted": asked.is_muted or step.state.get("saw_forgotten", False)}
        done |= {"facts": step.state.get("facts_shown", []), "sources": step.state.get("messages_shown", [])}
        if done["is_muted"]:
            erase_meanings(done["actions"])
        _add(asked.thread, by=Message.By.AGENT, text=text, reply_to=asked, **done)
    update(asked, draft="")
    for name in step.state.keys() - _KEPT_STATE:
        del step.state[name]
    update(step, transcript=[], state=step.state)
