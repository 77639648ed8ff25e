"""Everything that forgetting some facts changes. The dialog lists it, and `actions/forgetting.py` carries it out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q, QuerySet

from autolab.climbs.chat.actions.threads import branch_title
from autolab.climbs.chat.queries.provenance import Provenance, facts_behind, is_untraced, steered_by
from autolab.climbs.core import access
from autolab.climbs.models import Climb, Job, Message, Thread, User
from autolab.common.sentences import sentences, title_of
from autolab.memory.facts import queries, wording
from autolab.memory.facts.models import Change, Document, Fact, Proposal
from autolab.memory.facts.models.scopes import Scope
from autolab.memory.models import Memory, Summary

MAKING = {"queued", "research_started", "memory_saved"}
"""The kinds of action by which a reply puts its own words into a job or a memory."""


def climbs_of(scope: Scope) -> QuerySet[Climb]:
    """The climbs where this scope's facts may have been read, including any that the person chatted in and left."""
    if isinstance(scope, Climb):
        return Climb.objects.filter(pk=scope.pk)
    spoken_in = Message.objects.filter(author=scope).values("climb")
    saw_facts = Message.objects.filter(by=Message.By.AGENT, thread__owner=None).exclude(documents_used=[])
    return Climb.objects.filter(
        Q(pk__in=access.climbs_of(scope)) | Q(pk__in=spoken_in) | Q(pk__in=_shown_in(scope, saw_facts))
    )


def _shown_in(user: User, replies: QuerySet[Message]) -> set[str]:
    """The climbs of the replies that had one of the person's documents. They may have shared it, and left."""
    theirs = set(user.documents.values_list("id", flat=True))
    rows = replies.values_list("climb", "documents_used")
    return {climb_id for climb_id, used in rows if any(document["id"] in theirs for document in used)}


def provenance_in(climbs: Iterable[Climb]) -> Provenance:
    messages = Message.objects.filter(climb__in=climbs).select_related("thread__climb__owner")
    return Provenance(messages.defer("readings"))


@dataclass(frozen=True)
class Traces:
    document: Document
    facts: list[Fact]
    asked: Message | None = None
    """The message that asked to forget them, which is likely to repeat them."""

    @cached_property
    def climbs(self) -> list[Climb]:
        return list(climbs_of(self.document.scope))

    @cached_property
    def empties_document(self) -> bool:
        """False while any other fact is left, even one that only an earlier version has."""
        return not self.document.facts.exclude(pk__in=[fact.pk for fact in self.facts]).exists()

    @cached_property
    def values(self) -> list[Change]:
        """Every value that the facts have had, and their present words where those are in another fact's history."""
        digests = {fact.digest for fact in self.facts} - {""}
        same_words = Q(digest__in=digests, document__in=queries.documents_in([self.document.scope]))
        return list(Change.objects.filter(Q(fact__in=self.facts) | same_words).exclude(text=""))

    @cached_property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(value.text for value in self.values))

    @cached_property
    def _waiting(self) -> list[Proposal]:
        scope = self.document.scope
        return list(Proposal.objects.filter(Q(climb=scope) if isinstance(scope, Climb) else Q(author=scope)))

    @cached_property
    def proposals(self) -> list[Proposal]:
        """Those that would replace the facts, or bring them back."""
        ids = {fact.id for fact in self.facts}
        return [found for found in self._waiting if found.replaces_id in ids or self._is_repeated_in(found.text)]

    @cached_property
    def reasons(self) -> dict[Proposal, str]:
        """What is left of each other proposal's reason that mentions the facts, which the curator was shown."""
        return {
            found: " ".join(sentence for sentence in sentences(found.reason) if not self._mentions(sentence))
            for found in self._waiting
            if found not in self.proposals and self._mentions(found.reason)
        }

    @cached_property
    def _provenance(self) -> Provenance:
        return provenance_in(self.climbs)

    @cached_property
    def messages(self) -> list[Message]:
        """Those that stated the facts, the replies that were shown the facts, and all that may repeat any of these."""
        ids = {self.document.id, *(value.fact_id for value in self.values)}
        first = {value.message_id for value in self.values if value.message_id}
        first |= {self.asked.id} if self.asked else set()
        first |= {key for key, m in self._provenance.messages.items() if facts_behind(m) & ids or self._says_it(m)}
        return self._provenance.downstream(first)

    def _says_it(self, message: Message) -> bool:
        """Words decide only where nothing was recorded: a person may type a fact that they have also said in chat."""
        if is_untraced(message):
            return self._mentions(message.text)
        return self._is_theirs(message) and self._is_repeated_in(message.text)

    def _is_theirs(self, message: Message) -> bool:
        return message.by == Message.By.PERSON and self.document.owner_id in (None, message.author_id)

    def _is_repeated_in(self, text: str) -> bool:
        return any(wording.repeats(said, fact) for fact in self._sharing_words(text) for said in sentences(text))

    def _mentions(self, text: str) -> bool:
        return any(wording.restates(said, fact) for fact in self._sharing_words(text) for said in sentences(text))

    def _sharing_words(self, text: str) -> list[str]:
        """The values that are worth comparing with each sentence, which is too slow to do for all."""
        said = wording.content_of(text)
        return [fact for fact, words in self._words.items() if len(words & said) >= len(words) / 2]

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        return {text: wording.content_of(text) for text in self.texts}

    @cached_property
    def remainders(self) -> dict[Message, str]:
        """What each steering message will still say. It loses only a sentence that is one of the facts and no more."""
        gists, remainders = set(map(wording.gist, self.texts)), {}
        for message in (message for message in self.messages if message.steering_text):
            said = sentences(message.steering_text)
            others = [sentence for sentence in said if wording.gist(sentence) not in gists]
            remainders[message] = message.steering_text if others == said else " ".join(others)
        return remainders

    @cached_property
    def still_steering(self) -> list[Message]:
        """Steering messages that may go on giving the facts away. Only a person can tell, and stop them."""
        return [
            message
            for message in self._provenance.messages.values()
            if (left := self.remainders.get(message, message.steering_text)) and self._may_still_say(message, left)
        ]

    def _may_still_say(self, message: Message, left: str) -> bool:
        if message not in self.remainders:
            return self._is_theirs(message) and self._mentions(left)
        return left == message.steering_text or any(wording.shares_words(left, fact) for fact in self.texts)

    @cached_property
    def still_read(self) -> list[Job | Memory]:
        """The jobs and memories that these messages made. Forgetting leaves them, and so must name them."""
        made = {action["id"] for m in self.messages for action in m.actions if action["kind"] in MAKING}
        tables = Job.objects, Memory.objects
        return [row for rows in tables for row in rows.filter(pk__in=made).select_related("climb__owner")]

    @cached_property
    def explained(self) -> list[Message]:
        return explained_by(self.messages)

    @cached_property
    def threads(self) -> list[Thread]:
        return titled_after(self.messages)

    @cached_property
    def summaries(self) -> list[Summary]:
        """A summary is written from the steering messages, and never from facts."""
        steered = {message.climb_id for message in (*self.remainders, *self.explained)}
        return list(Summary.objects.filter(climb__in=steered).select_related("climb__owner"))


def explained_by(messages: list[Message]) -> list[Message]:
    """The steering messages with a `meaning`, among these messages or explained by them."""
    ids = {key for message in messages for key in (message.id, *steered_by(message.actions))}
    explained = Message.objects.filter(climb__in={message.climb_id for message in messages}).exclude(meaning="")
    return [message for message in explained.select_related("thread__climb__owner") if message.id in ids]


def titled_after(messages: list[Message]) -> list[Thread]:
    """The private threads that took their title from one of these messages, or from a thread that did."""
    said = [(m.climb_id, m.thread.owner_id, title_of(m.text)) for m in messages if m.by == Message.By.PERSON]
    titles = {(climb, owner, text) for climb, owner, title in said for text in (title, branch_title(title))}
    threads = Thread.objects.filter(climb__in={message.climb_id for message in messages}).select_related("climb__owner")
    return [thread for thread in threads if (thread.climb_id, thread.owner_id, thread.title) in titles]
