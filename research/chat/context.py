"""The earlier messages that the chat may read, and the tool that searches them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from pydantic import Field

from autolab.climbs.core import access
from autolab.climbs.models import Message, Step, User
from autolab.common.errors import Refused
from autolab.memory.offers import Action
from autolab.memory.search import passage, rank, terms
from autolab.research.llm.tools import Arguments, Prose, Tool
from autolab.research.prompts import as_data

MESSAGES_REMEMBERED = 30
OWN_MESSAGES_QUOTED = 20
MESSAGES_SEARCHED = 2000
MESSAGES_FOUND = 10


def person_behind(asked: Message) -> User:
    if asked.author is None or not asked.author.is_active:
        raise Refused("The person who asked is no longer a user.")
    return asked.author


def own_messages(asked: Message) -> list[Message]:
    """The author's latest messages in this thread, ending with `asked`."""
    theirs = _before(asked).filter(thread=asked.thread, author=asked.author)
    return [*reversed(theirs[:OWN_MESSAGES_QUOTED]), asked]


def messages_before(asked: Message) -> list[Message]:
    """The messages of its thread that a reply is given, oldest first."""
    return list(reversed(_before(asked).filter(thread=asked.thread)[:MESSAGES_REMEMBERED]))


def conversation_before(asked: Message, characters: int) -> str:
    lines = []
    for message in messages_before(asked):
        did = "".join(f" [{in_words(action)}]" for action in message.actions)
        lines.append(f"{_speaker(message)}:{did} {message.text}")
    return "\n\n".join(lines)[-characters:]


def note_action(step: Step, kind: str, row_id: str, text: str) -> None:
    """Record an action that the chat took, to be listed with its reply."""
    step.state.setdefault("actions", []).append({"kind": kind, "id": row_id, "text": text})


def report(step: Step, action: Action) -> str:
    """Record an action or an offer, and return what the model is told of it."""
    step.state.setdefault("actions", []).append(action)
    return f"{in_words(action)} {action.get('readers', '')}".strip()


def in_words(action: dict[str, str]) -> str:
    verbs = {"fact_saved": "Saved: ", "fact_corrected": "Corrected to: ", "fact_known": "Already in memory: "}
    verbs[Message.OFFERED] = "Not done yet, since every member would see it. They can confirm it under your reply. "
    return verbs.get(action["kind"], "") + action["text"]


def _before(asked: Message) -> QuerySet[Message]:
    """The climb's unmuted messages before `asked`, from all threads, newest first."""
    earlier = Message.objects.filter(climb=asked.climb_id, created_at__lt=asked.created_at, is_muted=False)
    return earlier.select_related("author").defer("readings").reverse()


def _speaker(message: Message) -> str:
    return str(message.author or "someone") if message.by == Message.By.PERSON else "you"


class SearchConversations(Arguments):
    """Search what was said in this climb's earlier conversations, best match first."""

    words: Prose = Field(min_length=1, max_length=500)


@dataclass(frozen=True)
class PastConversations:
    asked: Message
    on_found: Callable[[list[Message]], None] = lambda _: None

    @property
    def tools(self) -> list[Tool[Any]]:
        return [Tool(SearchConversations, self.search)]

    def search(self, query: SearchConversations) -> str:
        """From the shared thread, private threads are not searched, because every member can read the reply."""
        threads = access.threads_of(person_behind(self.asked), self.asked.climb).filter(uses_memory=True)
        threads = threads if self.asked.thread.is_private else threads.filter(owner=None)
        messages = _before(self.asked).filter(thread__in=threads, original=None)[:MESSAGES_SEARCHED]
        found = list(rank(query.words, {message: terms(message.text) for message in messages}))[:MESSAGES_FOUND]
        self.on_found(found)
        lines = [f"{m.created_at:%Y-%m-%d} {_speaker(m)}: {passage(query.words, m.text, 400)}" for m in found]
        return as_data("\n".join(lines) or "Nothing matches.", "earlier conversations")
