"""Forgetting: deleting a fact, its earlier values and every copy that AutoLab made of it."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from autolab.climbs.chat.actions.messages import erase_meanings, without_offers
from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, update
from autolab.climbs.models import Climb, Message, Role, Step, User
from autolab.common.errors import Refused
from autolab.memory.facts import queries
from autolab.memory.facts.actions import withholding
from autolab.memory.facts.actions.writing import changing, fresh
from autolab.memory.facts.models import Change, Document, Exclusion, Fact, Proposal, Source
from autolab.memory.facts.models.scopes import Scope, columns_for
from autolab.memory.facts.preview import fingerprint, preview
from autolab.memory.facts.traces import Traces, climbs_of

IDS_IN_A_QUERY = 200


def forget(user: User, fact: Fact, asked: Message | None = None, seen: str = "") -> Traces:
    """`asked` is the message that asked for this. With `seen`, refuse unless it is the preview's fingerprint."""
    with _locked(user, fact.document.scope):
        fact = fresh(fact)
        return _erase(user, traces_for(user, fact.document, [fact], asked), seen)


def delete(user: User, document: Document, seen: str = "") -> Traces:
    with _locked(user, document.scope):
        document = queries.document_for(user, document.id)
        return _erase(user, traces_for(user, document, list(document.facts.all())), seen)


def traces_for(user: User, document: Document, facts: list[Fact], asked: Message | None = None) -> Traces:
    """What forgetting these facts would change, if the person may forget them."""
    if document.climb:
        are_theirs = all(fact.author_id == user.pk for fact in facts)
        require_role(user, document.climb, Role.RESEARCHER if are_theirs else Role.ADMIN)
    return Traces(document, facts, asked)


@contextmanager
def _locked(user: User, scope: Scope) -> Iterator[None]:
    """Lock the climbs too, or a reply or a branch that is written meanwhile would be missed."""
    with ExitStack() as locks:
        for climb_id in climbs_of(scope).order_by("id").values_list("id", flat=True):
            locks.enter_context(locked(climb_id))
        with changing(user, scope):
            yield


def _erase(user: User, traces: Traces, seen: str) -> Traces:
    sections = preview(user, traces)  # This also reads all of the traces, before any row changes.
    if seen and seen != fingerprint(sections):
        raise Refused("Nothing was forgotten, because this list has changed since you opened it. Read it again.")
    document, ids = traces.document, {fact.id for fact in traces.facts}
    Exclusion.objects.bulk_create(
        Exclusion(**columns_for(document.scope), kind=Exclusion.Kind.FORGOTTEN, digest=digest)
        for digest in {value.digest for value in traces.values}
    )
    _erase_proposals(traces)
    withholding.withhold(traces.messages, traces.remainders)
    for summary in traces.summaries:
        withholding.discard_summary(summary.climb, user)
    _erase_copies(traces.climbs, ids | ({document.id} if traces.empties_document else set()))
    Change.objects.filter(pk__in=[value.pk for value in traces.values]).update(text="", digest="")
    Fact.objects.filter(pk__in=ids).delete()
    if traces.empties_document:
        Document.objects.filter(pk=document.pk).delete()
    else:
        update(document, version=document.version + 1)
        document.changes.create(version=document.version, kind=Change.Kind.FORGOT, actor=user, source=Source.PERSON)
    return traces


def _erase_proposals(traces: Traces) -> None:
    for proposal, reason in traces.reasons.items():
        update(proposal, reason=reason)
    Proposal.objects.filter(pk__in=[proposal.pk for proposal in traces.proposals]).delete()


def _erase_copies(climbs: list[Climb], ids: set[str]) -> None:
    """Erase transcripts and chat actions that mention these ids. A running step detects this itself, and restarts."""
    steps = Step.objects.filter(climb__in=climbs)
    steps.filter(kind=Step.Kind.LEARN).update(transcript=[])
    for short_ids in _batches(sorted(row_id[:8] for row_id in ids)):
        steps.filter(pk__in=_containing(steps, "transcript", short_ids).values("pk")).update(transcript=[])
        for step in _containing(steps.filter(kind=Step.Kind.CHAT), "state", short_ids).defer("transcript"):
            update(step, state=step.state | _without(step.state, ids))
        replies = Message.objects.filter(climb__in=climbs, by=Message.By.AGENT)
        for reply in [*_containing(replies, "actions", short_ids), *_containing(replies, "documents_used", short_ids)]:
            update(reply, **_without({"actions": reply.actions, "documents_used": reply.documents_used}, ids))


def drop_forgotten(step: Step) -> None:
    """Remove forgotten facts from a running chat step's in-memory state, which `forget` cannot update."""
    facts = {action["id"] for action in step.state.get("actions", []) if action["kind"].startswith("fact_")}
    documents = {document["id"] for document in step.state.get("documents_used", [])}
    facts -= {"", *Fact.objects.filter(pk__in=facts).values_list("id", flat=True)}
    documents -= set(Document.objects.filter(pk__in=documents).values_list("id", flat=True))
    step.state |= _without(step.state, facts | documents)
    _drop_what_was_shown(step)


def _drop_what_was_shown(step: Step) -> None:
    """If the model has seen anything that is now forgotten or withheld, its reply must be withheld too."""
    facts, messages = (set(step.state.get(name, [])) for name in ("facts_shown", "messages_shown"))
    held = set(Fact.objects.filter(pk__in=facts).values_list("id", flat=True))
    muted = set(Message.objects.filter(pk__in=messages, is_muted=True, steers=False).values_list("id", flat=True))
    if muted or held != facts:
        step.state |= {"facts_shown": sorted(held), "messages_shown": sorted(messages - muted), "saw_forgotten": True}
        step.state["actions"] = without_offers(step.state["actions"])
        erase_meanings(step.state["actions"])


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
