"""The first model call of a learning pass: extract facts from a person's messages.

The model sees neither memory nor the agent's replies, so it cannot learn stored facts again.
"""

import contextlib
from typing import Literal

from pydantic import Field

from autolab.climbs.models import Climb, Step
from autolab.common.errors import Refused
from autolab.memory.facts import wording
from autolab.memory.facts.actions import learning
from autolab.memory.facts.evidence import readings_of
from autolab.research.llm.loop import Conversation, Prompt
from autolab.research.llm.tools import Arguments, Prose, Reply, Tool
from autolab.research.prompts import render

MAX_TRIES = 3
MAX_NOTICED = 20
CategoryName = Literal["profile", "preferences", "topics", "areas", "people", "environments"]


class NoticedFact(Arguments):
    quote: str
    """The words that show it, copied exactly."""
    text: Prose
    category: CategoryName
    subject: Prose = ""
    """A word or two that name its document, such as "plots" or "tundra"."""
    only_this_climb: bool = False
    """True if it would be wrong or useless in the person's other projects."""
    is_sensitive: bool = False


class NoteFacts(Arguments):
    """Give the facts that are worth keeping. This ends your work."""

    facts: list[NoticedFact] = Field(default_factory=list)


def notice(step: Step, model: str) -> None:
    def prompt(budget: int) -> Prompt:
        messages = [(message, readings_of(message)) for message in learning.unread(step)]
        readings = sum(len(readings) for _, readings in messages)
        limits = {"room": budget * 4 // 5 // max(1, len(messages)), "room_for_reading": budget // 3 // max(1, readings)}
        return Prompt(render("notice"), render("notice_task", climb=step.climb, messages=messages, **limits))

    def note(noted: NoteFacts) -> Reply:
        return Reply("Noted.", lambda climb: _keep(step, climb, noted.facts[:MAX_NOTICED]))

    Conversation(step, prompt, [Tool(NoteFacts, note, is_final=True)], MAX_TRIES, model=model).run()


def _keep(step: Step, climb: Climb, facts: list[NoticedFact]) -> None:
    """Save the facts as proposals. The step's state gets only their ids, never their text."""
    messages, kept = learning.unread(step), []
    for fact in facts if messages else []:
        with contextlib.suppress(Refused):  # One bad item does not spoil the rest.
            noticed = learning.Noticed(**fact.model_dump() | {"text": wording.checked(fact.text)})
            if proposal := learning.notice(climb, messages, noticed):
                kept.append(proposal.id)
    step.state["noticed"] = kept
