"""Steering the agent, and talking with it."""

from autolab.climbs.access import require_role
from autolab.climbs.actions import steps
from autolab.climbs.actions.writing import locked, update
from autolab.climbs.models import Climb, Message, Role, Step, User
from autolab.common.errors import Refused

MAX_UNANSWERED = 3


def say(user: User, climb: Climb, text: str) -> Message:
    """Direction for every later step. It needs no reply, so it is kept whatever state the climb is in."""
    with locked(climb.id) as climb:
        message = Message.objects.create(climb=climb, by=Message.By.PERSON, author=user, text=text)
        steer_by(climb, message)
    return message


def steer_by(climb: Climb, message: Message, gloss: str = "") -> None:
    assert message.author
    require_role(message.author, climb, Role.RESEARCHER)
    update(message, steers=True, gloss=gloss)
    ask_for_replan(climb)


def ask_for_replan(climb: Climb) -> None:
    """People have said something new, so the planner should look at the queue again even if it is full."""
    update(climb, needs_replan=True)
    steps.advance_soon(climb)


def ask(user: User, climb: Climb, text: str) -> Message:
    """Any member may. What the agent then does for them, it does with their rights."""
    if not climb.model_name:
        raise Refused("Chat needs a model. Set one with `autolab settings --model`, or steer with `autolab say`.")
    with locked(climb.id) as climb:
        if climb.steps.filter(message__author=user, status__in=Step.OPEN).count() >= MAX_UNANSWERED:
            raise Refused(f"{MAX_UNANSWERED} of your messages are still being answered. Wait for one.")
        message = Message.objects.create(climb=climb, by=Message.By.PERSON, author=user, text=text)
        steps.announce(Step.objects.create(climb=climb, kind=Step.Kind.CHAT, message=message))
    return message


def reply(step: Step, text: str) -> None:
    """Call it inside the step's `holding`. A message has one reply, however often its step is run."""
    fields = {"climb_id": step.climb_id, "by": Message.By.AGENT, "text": text, "actions": step.state.get("actions", [])}
    Message.objects.get_or_create(reply_to=step.message, defaults=fields)
