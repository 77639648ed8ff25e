"""Forgetting: deleting a fact, its earlier values and every copy that AutoLab made of it."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from autolab.climbs.core import access
from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import update
from autolab.climbs.models import Climb, Message, Role, Step, Thread, User
from autolab.common.sentences import sentences, title_of
from autolab.memory.facts import queries, wording
from autolab.memory.facts.actions.writing import changing, fresh
from autolab.memory.facts.models import Change, Document, Exclusion, Fact, Proposal, Source
from autolab.memory.facts.models.scopes import Scope, columns_for

IDS_IN_A_QUERY = 200


def forget(user: User, fact: Fact, asked: Message | None = None) -> None:
    """`asked` is the message that asked for this, which is likely to repeat the fact."""
    with changing(user, fact.document.scope):
        fact = fresh(fact)
        _erase(user, fact.document, [fact], asked)


def delete(user: User, document: Document) -> None:
    with changing(user, document.scope):
        document = queries.document_for(user, document.id)
        _erase(user, document, list(document.facts.all()))


def _erase(user: User, document: Document, facts: list[Fact], asked: Message | None = None) -> None:
    if document.climb and any(fact.author_id != user.pk for fact in facts):
        require_role(user, document.climb, Role.ADMIN)
    is_last = not document.facts.exclude(text="").exclude(pk__in=[fact.pk for fact in facts]).exists()
    facts = list(document.facts.all()) if is_last else facts
    values = list(Change.objects.filter(fact__in=facts).exclude(text=""))
    scope, digests = document.scope, {value.digest for value in values}
    Exclusion.objects.bulk_create(
        Exclusion(**columns_for(scope), kind=Exclusion.Kind.FORGOTTEN, digest=digest) for digest in digests
    )
    _erase_proposals(scope, values)
    _mute(scope, values, asked)
    _erase_copies(scope, {fact.id for fact in facts} | ({document.id} if is_last else set()))
    if is_last:
        document.delete()
        return
    Fact.objects.filter(pk__in=[fact.pk for fact in facts]).delete()
    update(document, version=document.version + 1)
    document.changes.create(version=document.version, kind=Change.Kind.FORGOT, actor=user, source=Source.PERSON)


def _climbs_of(scope: Scope) -> QuerySet[Climb]:
    """The climbs where this scope's facts may have been read, including any that the person chatted in and left."""
    if isinstance(scope, Climb):
        return Climb.objects.filter(pk=scope.pk)
    spoken_in = Message.objects.filter(author=scope).values("climb")
    return Climb.objects.filter(Q(pk__in=access.climbs_of(scope)) | Q(pk__in=spoken_in))


def _restates(text: str, values: list[Change]) -> bool:
    return any(wording.restates(sentence, value.text) for sentence in sentences(text) for value in values)


def _erase_proposals(scope: Scope, values: list[Change]) -> None:
    waiting = Proposal.objects.filter(Q(climb=scope) if isinstance(scope, Climb) else Q(author=scope))
    waiting.filter(pk__in=[found.pk for found in waiting if _restates(found.text, values)]).delete()
    for proposal in waiting:
        if _restates(proposal.reason, values):
            update(proposal, reason="")


def _mute(scope: Scope, values: list[Change], asked: Message | None) -> None:
    """Hide the messages that state these values from models. People still see them unchanged.

    The unrelated sentences of a steering message are kept as its `remainder`, which the agent still reads.
    """
    messages = Message.objects.filter(climb__in=_climbs_of(scope))
    theirs = messages.filter(Q(author=scope) | Q(reply_to__author=scope)) if isinstance(scope, User) else messages
    ids = {message_id for message_id, text in theirs.values_list("id", "text") if _restates(text, values)}
    ids |= {value.message_id for value in values if value.message_id} | ({asked.id} if asked else set())
    ids |= set(messages.filter(reply_to__in=ids).values_list("id", flat=True))
    muted = Message.objects.filter(Q(pk__in=ids) | Q(original__in=ids))
    for message in muted.filter(steers=True):
        said = sentences(message.remainder if message.is_muted else message.text)
        others = [
            sentence for sentence in said if not any(wording.shares_words(sentence, value.text) for value in values)
        ]
        update(message, remainder=" ".join(others), meaning="")
    muted.update(is_muted=True, is_new=False, readings=[])
    for thread_id, text in muted.values_list("thread", "text"):
        Thread.objects.filter(pk=thread_id, title=title_of(text)).update(title="Untitled")


def _erase_copies(scope: Scope, ids: set[str]) -> None:
    """Erase transcripts and chat actions that mention these ids. A running step detects this itself, and restarts."""
    steps = Step.objects.filter(climb__in=_climbs_of(scope))
    steps.filter(kind=Step.Kind.LEARN).update(transcript=[])
    for short_ids in _batches(sorted(row_id[:8] for row_id in ids)):
        steps.filter(pk__in=_containing(steps, "transcript", short_ids).values("pk")).update(transcript=[])
        for step in _containing(steps.filter(kind=Step.Kind.CHAT), "state", short_ids).defer("transcript"):
            update(step, state=step.state | _without(step.state, ids))
        replies = Message.objects.filter(climb__in=_climbs_of(scope), by=Message.By.AGENT)
        for reply in [*_containing(replies, "actions", short_ids), *_containing(replies, "documents_used", short_ids)]:
            update(reply, **_without({"actions": reply.actions, "documents_used": reply.documents_used}, ids))


def drop_forgotten(step: Step) -> None:
    """Remove forgotten facts from a running chat step's in-memory state, which `forget` cannot update."""
    facts = {action["id"] for action in step.state.get("actions", []) if action["kind"].startswith("fact_")}
    documents = {document["id"] for document in step.state.get("documents_used", [])}
    facts -= {"", *Fact.objects.filter(pk__in=facts).values_list("id", flat=True)}
    documents -= set(Document.objects.filter(pk__in=documents).values_list("id", flat=True))
    step.state |= _without(step.state, facts | documents)


def _without(done: dict[str, Any], ids: set[str]) -> dict[str, Any]:
    """A reply's `actions` and `documents_used`, with nothing left of these facts and documents."""
    gone = {"kind": "fact_forgotten", "id": "", "text": "A fact that has since been forgotten."}
    return {
        "actions": [gone if action["id"] in ids else action for action in done.get("actions", [])],
        "documents_used": [document for document in done.get("documents_used", []) if document["id"] not in ids],
    }


def _batches(short_ids: list[str]) -> Iterable[list[str]]:
    return (short_ids[at : at + IDS_IN_A_QUERY] for at in range(0, len(short_ids), IDS_IN_A_QUERY))


def _containing(rows: QuerySet[Any], column: str, short_ids: list[str]) -> QuerySet[Any]:
    as_text: QuerySet[Any] = rows.alias(stored=Cast(column, TextField()))
    return as_text.filter(reduce(or_, (Q(stored__contains=short_id) for short_id in short_ids)))
