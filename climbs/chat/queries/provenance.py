"""What a message may repeat: the facts and the messages that its writer was shown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from autolab.climbs.models import Message


def is_untraced(message: Message) -> bool:
    """Whether it is a reply from 0.1.0, which recorded the documents that a reply was shown, and nothing finer."""
    return message.by == Message.By.AGENT and message.sources is None


def facts_behind(message: Message) -> set[str]:
    """The ids of the facts that it stated, saved or was shown. For an untraced reply, those of their documents."""
    saved = (action["id"] for action in message.actions if action["kind"].startswith("fact_"))
    documents = (document["id"] for document in message.documents_used if is_untraced(message))
    return {*message.facts, *saved, *documents} - {""}


def steered_by(actions: list[dict[str, Any]]) -> list[str]:
    """The ids of the messages that a reply's actions made steer. It wrote the `meaning` of each."""
    return [action["id"] for action in actions if action["kind"] == "steered"]


class Provenance:
    """A graph of messages, with an edge from each to those that may repeat it. Copies repeat each other."""

    def __init__(self, messages: Iterable[Message]) -> None:
        self.messages = {message.id: message for message in messages}
        self.explainers = {
            key: reply
            for reply in self.messages.values()
            for key in steered_by(reply.actions)
            if key in self.messages and self.messages[key].meaning
        }
        """For each steering message with a `meaning`, the reply that wrote it."""
        self._repeaters: dict[str, set[str]] = defaultdict(set)
        self._repeated: dict[str, set[str]] = defaultdict(set)
        for source, repeater in self._edges():
            if source in self.messages and repeater in self.messages:
                self._repeaters[source].add(repeater)
                self._repeated[repeater].add(source)

    def _edges(self) -> Iterator[tuple[str, str]]:
        for message in self.messages.values():
            for source in filter(None, [*(message.sources or []), message.reply_to_id, message.original_id]):
                yield source, message.id
                if source in self.explainers:
                    yield self.explainers[source].id, message.id
            if message.original_id:
                yield message.id, message.original_id

    def downstream(self, ids: Iterable[str]) -> list[Message]:
        """These messages, and all that may repeat them at any remove. It needs each message's thread."""
        reached: set[str] = set()
        found = set(ids) & self.messages.keys()
        while found:
            reached |= found
            found = {later for key in found for later in self._repeaters[key]} - reached
            found = found or self._untraced_after(reached) - reached
        return [message for key, message in self.messages.items() if key in reached]

    def upstream(self, message: Message, through: set[str]) -> list[Message]:
        """The messages that it may repeat, directly or by way of those whose ids are in `through`."""
        reached: set[str] = set()
        found = set(self._repeated[message.id])
        while found:
            reached |= found
            found = {earlier for key in found & through for earlier in self._repeated[key]} - reached
        return [self.messages[key] for key in sorted(reached - {message.id})]

    def _untraced_after(self, ids: set[str]) -> set[str]:
        """An untraced reply may have found any earlier message in the shared thread, or in a thread of its owner's."""
        since: dict[tuple[str, int | None], datetime] = {}
        for message in (self.messages[key] for key in ids):
            readers = (message.climb_id, message.thread.owner_id)
            since[readers] = min(message.created_at, since.get(readers, message.created_at))
        return {
            reply.id
            for reply in self.messages.values()
            if is_untraced(reply) and not reply.original_id
            for owner in (None, reply.thread.owner_id)
            if since.get((reply.climb_id, owner), reply.created_at) < reply.created_at
        }
