"""Steering the agent, and talking with it."""

from typing import Any

from autolab.climbs.chat.actions import threads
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
    """Direction for every later step. It needs no reply, so it is kept whatever state the climb is in."""
    with locked(climb.id) as climb:
        message = _write(user, climb, threads.shared(climb), text)
        steer_by(climb, message)
    return message


def steer_by(climb: Climb, message: Message, meaning: str = "") -> Message:
    """Every member can see what steers the climb, so a private message is copied into the shared thread."""
    assert message.author
    require_role(message.author, climb, Role.RESEARCHER)
    if message.thread.is_private:
        shared = threads.shared(climb)
        fields = {"by": message.by, "author": message.author, "text": message.text}
        message = shared.messages.filter(original=message).first() or _add(shared, original=message, **fields)
    update(message, steers=True, meaning=meaning)
    ask_for_replan(climb)
    return message


def ask_for_replan(climb: Climb) -> None:
    """People have said something new, so the planner should look at the queue again even if it is full."""
    update(climb, needs_replan=True)
    steps.advance_soon(climb)


def ask(user: User, climb: Climb, text: str, thread: Thread | None = None) -> Message:
    """Any member may. What the agent then does for them, it does with their rights."""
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
    """The first message of a new thread. If it is refused, no thread is left behind."""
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
    """One statement, which a worker that has lost the step cannot make take effect."""
    held = Step.objects.filter(pk=step.pk, attempt=step.attempt, status=Step.Status.RUNNING)
    Message.objects.filter(step__in=held, reply=None).update(draft=plain(words))


def reply(step: Step, text: str) -> None:
    """Call it inside the step's `holding`. A message has one reply, however often its step is run.

    The step keeps nothing that was said, so a fact that is forgotten later has no copy there.
    """
    asked = Message.objects.select_related("thread").get(step=step)
    if not Message.objects.filter(reply_to=asked).exists():
        done = {name: step.state.get(name, []) for name in ("actions", "documents_used")}
        readings = step.state.get("readings", []) if asked.is_new else []
        done |= {"readings": readings, "is_muted": asked.is_muted}
        _add(asked.thread, by=Message.By.AGENT, text=text, reply_to=asked, **done)
    update(asked, draft="")
    for name in step.state.keys() - _KEPT_STATE:
        del step.state[name]
    update(step, transcript=[], state=step.state)
