"""Adding, correcting and restoring facts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone

from autolab.climbs.chat.actions.messages import ask_for_replan
from autolab.climbs.chat.actions.provenance import note_stated
from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Forbidden, Missing
from autolab.climbs.core.locks import locked, update
from autolab.climbs.models import Climb, Message, Role, User
from autolab.common.errors import Refused
from autolab.memory.facts import history, queries, wording
from autolab.memory.facts.models import Change, Document, Fact, Proposal, Source, Switches
from autolab.memory.facts.models.scopes import Scope, columns_for
from autolab.memory.search import terms

MAX_FACTS = 2000


@contextmanager
def changing(user: User, scope: Scope) -> Iterator[None]:
    """Check the person's permission, and lock the scope. To lock both a climb and an account, lock the climb first."""
    if isinstance(scope, Climb):
        require_role(user, scope, Role.RESEARCHER)
        with locked(scope.id):
            yield
        return
    if scope != user:
        raise Forbidden(f"Only {scope} can change their account's memory.")
    with transaction.atomic():
        Switches.objects.select_for_update().get_or_create(user=user)
        yield


def add(
    user: User, scope: Scope, text: str, category: str, subject: str = "", message: Message | None = None
) -> tuple[Fact, bool]:
    """Save what a person typed, or said in `message`. Returns the fact, and whether it is new."""
    statement = stated_fields(user, text, message)
    with changing(user, scope):
        if existing := queries.facts_in([scope]).filter(digest=queries.digest_of(text)).first():
            if message:
                note_stated(message.id, existing.id)
            return existing, False
        return file_under(user, scope, category, subject, statement), True


def correct(user: User, fact: Fact, text: str, message: Message | None = None, old_text: str | None = None) -> Fact:
    """Replace a fact's text. With `old_text`, refuse if someone else has changed it in the meantime."""
    statement = stated_fields(user, text, message)
    with changing(user, fact.document.scope):
        fact = fresh(fact)
        if old_text is not None and old_text != fact.text:
            raise Refused(f"Meanwhile, this fact was changed to: {fact.text}")
        return replace(user, fact, statement)


def stated_fields(user: User, text: str, message: Message | None = None) -> dict[str, Any]:
    fields = Fact(text=wording.checked(text), source=Source.PERSON, author=user).statement
    return fields | ({"source": Source.CONVERSATION, "message_id": message.id} if message else {})


def fresh(fact: Fact) -> Fact:
    found = Fact.objects.select_related("document").filter(pk=fact.pk).first()
    if found is None:
        raise Missing("That fact has just been forgotten.")
    return found


def file_under(
    user: User, scope: Scope, category: str, subject: str, statement: dict[str, Any], *, is_learned: bool = False
) -> Fact:
    """Add a fact to its document, creating that if needed. Call it inside `changing`, which locks the scope."""
    if queries.facts_in([scope]).count() >= MAX_FACTS:
        raise Refused(f"The memory of {scope} is full, at {MAX_FACTS:,} facts. Forget some that no longer hold.")
    document, _ = Document.objects.get_or_create(
        **columns_for(scope), category=category, subject=wording.subject_of(subject)
    )
    restored_away = document.facts.filter(text="", changes__digest=queries.digest_of(statement["text"]))
    fact = restored_away.first() or Fact(document=document)
    _write(user, document, Change.Kind.ADDED, [(fact, statement)], is_learned=is_learned)
    return fact


def replace(user: User, fact: Fact, statement: dict[str, Any], *, is_learned: bool = False) -> Fact:
    """Give a fact a new value. Call it inside `changing`, which locks the scope."""
    others = queries.facts_in([fact.document.scope]).exclude(pk=fact.pk)
    if existing := others.filter(digest=queries.digest_of(statement["text"])).first():
        raise Refused(f"The fact {existing.short_id} already says that. Forget {fact.short_id} if it no longer holds.")
    if statement["text"] != fact.text:
        _write(user, fact.document, Change.Kind.CORRECTED, [(fact, statement)], is_learned=is_learned)
    return fact


def restore(user: User, document: Document, number: int) -> None:
    """Restore a document to version `number`, as a new version. Forgotten facts stay forgotten."""
    with changing(user, document.scope):
        document = queries.document_for(user, document.id)
        version = next((found for found in history.versions_of(document) if found.change.version == number), None)
        if version is None or not version.facts:
            raise Refused(f"{document} has no version {number} with any fact left in it.")
        wanted = [
            (fact, version.facts[fact.id].statement if fact.id in version.facts else {"text": ""})
            for fact in document.facts.all()
        ]
        if changed := [(fact, statement) for fact, statement in wanted if fact.text != statement["text"]]:
            _write(user, document, Change.Kind.RESTORED, changed)


def mark_documents_read(document_ids: list[str]) -> None:
    if document_ids:
        Document.objects.filter(pk__in=document_ids).update(read_at=timezone.now())


def _write(
    user: User,
    document: Document,
    kind: Change.Kind,
    statements: list[tuple[Fact, dict[str, Any]]],
    *,
    is_learned: bool = False,
) -> None:
    update(document, version=document.version + 1)
    for fact, statement in statements:
        _set(fact, statement)
        change = {"version": document.version, "kind": kind, "actor": user, "is_learned": is_learned}
        document.changes.create(fact=fact, digest=fact.digest, **change, **fact.statement)
        if fact.message_id:
            note_stated(fact.message_id, fact.id)
    digests = [fact.digest for fact, _ in statements]
    proposed = Proposal.objects.filter(digest__in=digests, climb=document.climb)
    (proposed if document.climb else proposed.filter(author=user)).delete()
    if document.climb:
        ask_for_replan(document.climb)


def _set(fact: Fact, statement: dict[str, Any]) -> None:
    for name, value in statement.items():
        setattr(fact, name, value)
    fact.terms = terms(f"{fact.text} {fact.document.subject.replace(wording.GENERAL, '')}") if fact.text else ""
    fact.digest = queries.digest_of(fact.text) if fact.text else ""
    fact.save()
