"""The learn step: one pass over one person's new messages in one idle thread.

One model call extracts facts (`notice`), and a second decides where to store them (`curate`).
"""

from django.conf import settings

from autolab.climbs.models import Climb, Message, Step
from autolab.climbs.steps.actions import steps
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.memory.facts import queries
from autolab.memory.facts.actions import learning
from autolab.research.learning.curating import curate
from autolab.research.learning.noticing import notice

MESSAGES_IN_A_PASS = 20
WAIT_OUT_TROUBLE_S = 1800


def learn(step: Step) -> None:
    if "messages" not in step.state:
        _choose_messages(step)
    try:
        _notice_and_curate(step)
    except Postponed as error:
        # No experiment depends on this step, so on a missing key or a spent budget retry later and alert nobody.
        raise Postponed(str(error), WAIT_OUT_TROUBLE_S if error.trouble else error.delay_s) from error
    except GaveUp:
        _end(step)
        raise
    _end(step)


def _choose_messages(step: Step) -> None:
    with steps.step_transaction(step) as climb:
        chosen: list[str] = []
        for _, thread_id, author_id in learning.idle(climb.messages.all())[:1]:
            new = Message.objects.filter(thread=thread_id, author=author_id, is_new=True)
            chosen = list(new.values_list("id", flat=True)[:MESSAGES_IN_A_PASS])
        step.state["messages"] = chosen
        steps.save_progress(step)


def _notice_and_curate(step: Step) -> None:
    owners = queries.switches_of(step.climb.owner)
    if not (step.climb.model_name and learning.unread(step)):
        return
    if not step.state.get("is_curating"):
        notice(step, _model_for(step.climb, owners.noticing_model))
        _clear_conversation(step)
    if learning.uncurated(step).exists():
        curate(step, _model_for(step.climb, owners.curating_model))


def _model_for(climb: Climb, chosen: str) -> str:
    """The model that the climb's owner chose, since they pay.

    A climb that has its own local model never uses a hosted one here, so that its messages stay private.
    """
    model = chosen or str(settings.MODEL) or climb.model
    return climb.model if climb.model.startswith("local:") and not model.startswith("local:") else model


def _clear_conversation(step: Step) -> None:
    """Drop the finished conversation's transcript and state, keeping only the ids of messages and proposals."""
    step.state = {"messages": step.state["messages"], "noticed": step.state.get("noticed", []), "is_curating": True}
    step.transcript = []
    steps.save_progress(step)


def _end(step: Step) -> None:
    """Mark the messages read even after a failure, or one that always fails would be retried and paid for endlessly."""
    with steps.step_transaction(step):
        learning.end_pass(step)
        _clear_conversation(step)
