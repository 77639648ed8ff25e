"""The database writes of background learning. The models only suggest facts: every rule is enforced here."""

import contextlib
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from autolab.climbs.chat.actions.provenance import note_stated
from autolab.climbs.core.locks import locked, update
from autolab.climbs.models import Climb, Message, Step, User
from autolab.climbs.steps.actions import steps
from autolab.common.errors import Refused
from autolab.memory.facts import evidence, queries, wording
from autolab.memory.facts.actions import reviewing, writing
from autolab.memory.facts.models import Change, Fact, Proposal
from autolab.memory.facts.models.scopes import Scope
from autolab.memory.facts.models.switches import IDLE_MINUTES

SEEN_BY_MEMBERS = "It comes from a private thread, and every member can see the climb's memory."


def start_passes() -> None:
    """Schedule a learn step for each climb with an idle thread. The sweep calls this: one indexed query if none is."""
    learning = Step.objects.filter(climb=OuterRef("climb"), kind=Step.Kind.LEARN, status__in=Step.OPEN)
    for climb_id in {climb_id for climb_id, *_ in idle(Message.objects.filter(~Exists(learning)))}:
        with contextlib.suppress(Climb.DoesNotExist), locked(climb_id) as climb:
            steps.schedule(climb, Step.Kind.LEARN)


def idle(messages: QuerySet[Message]) -> list[tuple[str, str, int | None]]:
    """The climb, thread and author of new messages whose thread has gone quiet, longest quiet first."""
    columns = ("climb", "thread", "author", "thread__active_at", "author__switches__idle_minutes")
    rows = messages.filter(is_new=True).order_by("thread__active_at").values_list(*columns).distinct()
    return [
        (climb, thread, author)
        for climb, thread, author, active_at, minutes in rows
        if timezone.now() - active_at >= timedelta(minutes=minutes or IDLE_MINUTES)
    ]


def unread(step: Step) -> list[Message]:
    """The pass's messages, except any muted since. Empty if their author has turned learning off or left the climb."""
    chosen = Message.objects.filter(pk__in=step.state["messages"], is_new=True)
    messages = list(chosen.select_related("author", "thread", "reply"))
    author = messages[0].author if messages else None
    return messages if author and queries.switches_of(author).learn and writable_scopes(author, step.climb) else []


def uncurated(step: Step) -> QuerySet[Proposal]:
    return Proposal.objects.filter(pk__in=step.state.get("noticed", []), is_curated=False)


def mark_read(messages: QuerySet[Message]) -> None:
    Message.objects.filter(reply_to__in=messages).update(readings=[])
    messages.update(is_new=False)


def writable_scopes(user: User | None, climb: Climb) -> list[Scope]:
    if user is None or not user.is_active or not climb.memberships.filter(user=user).exists():
        return []
    return [scope for scope in queries.own_scopes(user, climb) if queries.may_write(user, scope)]


def scope_for(user: User, climb: Climb, *, only_this_climb: bool) -> Scope:
    return climb if only_this_climb or not queries.uses_account_memory(climb) else user


def would_expose(scope: Scope, message: Message) -> bool:
    return isinstance(scope, Climb) and message.thread.is_private and queries.has_other_members(scope)


@dataclass(frozen=True)
class Noticed:
    text: str
    quote: str
    category: str
    subject: str
    only_this_climb: bool
    is_sensitive: bool


def notice(climb: Climb, messages: list[Message], noticed: Noticed) -> Proposal | None:
    """Save a noticed fact as an uncurated proposal, if it has evidence and is allowed.

    A non-empty `reason` on the proposal says why it needs the person's review.
    """
    user = messages[0].author
    assert user
    switches, scopes = queries.switches_of(user), writable_scopes(user, climb)
    scope = scope_for(user, climb, only_this_climb=noticed.only_this_climb)
    shown = evidence.found(noticed.text, noticed.category, noticed.quote, messages)
    is_sensitive = noticed.is_sensitive or wording.is_sensitive(noticed.text)
    if shown is None or scope not in scopes or (is_sensitive and not switches.include_sensitive):
        return None
    if _was_saved(noticed.text, shown.message):
        return None
    review_reason = shown.review_reason or (SEEN_BY_MEMBERS if would_expose(scope, shown.message) else "")
    proposal = Proposal(
        text=noticed.text,
        category=noticed.category,
        subject=noticed.subject,
        climb=climb if scope == climb else None,
        author=user,
        message=shown.message,
        stated_at=shown.message.created_at,
        source=shown.source,
        origin=shown.origin,
        reason=review_reason,
        is_curated=False,
    )
    with writing.changing(user, scope):
        for known in queries.facts_in([climb, user]).filter(digest=queries.digest_of(noticed.text)):
            note_stated(shown.message.id, known.id)
        return proposal if reviewing.propose(proposal, [climb, user]) == "proposed" else None


def _was_saved(text: str, message: Message) -> bool:
    """Whether the chat already saved this fact from the message, in any wording, even if it was corrected later."""
    saved_texts = Change.objects.filter(Q(message=message) | Q(message__original=message)).values_list(
        "text", flat=True
    )
    return any(wording.word_overlap(text, saved) >= wording.RESTATING_SHARE for saved in saved_texts)


def curate(proposal: Proposal, category: str, subject: str, replaces: Fact | None, reason: str) -> None:
    """Store the proposal as a fact if the person stated it, and otherwise leave it for their review."""
    user = proposal.author
    assert user
    if replaces and replaces.document.scope == proposal.scope:
        if replaces.stated_at > proposal.stated_at:  # The existing fact is the newer one.
            drop(proposal)
            return
        proposal.replaces, category, subject = replaces, replaces.category, replaces.document.subject
    is_theirs = proposal.replaces is None or proposal.replaces.author_id == user.pk
    must_wait = bool(proposal.reason) or not is_theirs or queries.switches_of(user).review_everything
    place = {"category": category, "subject": wording.subject_of(subject), "replaces": proposal.replaces}
    update(proposal, **place, is_curated=True, reason=f"{reason} {proposal.reason}".strip())
    if not must_wait:
        with contextlib.suppress(Refused), transaction.atomic(), writing.changing(user, proposal.scope):
            reviewing.apply(user, proposal, is_learned=True)
            Proposal.objects.filter(pk=proposal.pk).delete()


def drop(proposal: Proposal) -> None:
    proposal.delete()


def end_pass(step: Step) -> None:
    """Mark the messages read. Proposals that the curator failed on or ignored go to review, so none is lost."""
    if not unread(step):
        uncurated(step).delete()
    for proposal in uncurated(step):
        update(proposal, is_curated=True, reason=f"It was not compared with your memory. {proposal.reason}".strip())
    mark_read(Message.objects.filter(pk__in=step.state["messages"]))
