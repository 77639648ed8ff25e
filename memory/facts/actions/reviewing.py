"""Proposals: making them, and accepting or rejecting them."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from autolab.climbs.chat.actions.provenance import note_stated
from autolab.climbs.core.errors import Missing
from autolab.climbs.models import User
from autolab.memory.facts import queries, wording
from autolab.memory.facts.actions import writing
from autolab.memory.facts.models import Exclusion, Fact, Proposal, Source
from autolab.memory.facts.models.scopes import Scope

REJECTED_FOR = timedelta(days=30)


def propose(proposal: Proposal, known_in: list[Scope]) -> str:
    """Save the proposal and return `proposed`, or return why it was not saved: `known`, `waiting` or `excluded`."""
    proposal.digest, proposal.subject = queries.digest_of(proposal.text), wording.subject_of(proposal.subject)
    if obstacle := obstacle_to(proposal, known_in):
        return obstacle
    proposal.save()
    return "proposed"


def obstacle_to(proposal: Proposal, known_in: list[Scope]) -> str:
    assert proposal.author
    digest, others = proposal.digest, Proposal.objects.filter(author=proposal.author).exclude(pk=proposal.pk)
    if queries.facts_in(known_in).filter(digest=digest).exists():
        return "known"
    # A person may restate an earlier value, but an import or an old message must not undo a later correction.
    since = proposal.stated_at if proposal.source == Source.CONVERSATION else None
    if queries.was_held(known_in, digest, since):
        return "known"
    if others.filter(Q(climb=None) | Q(climb=proposal.climb), digest=digest).exists():
        return "waiting"
    exclusions = queries.exclusions_in([*known_in, proposal.author]).filter(digest=digest)
    if exclusions.exclude(kind=Exclusion.Kind.REWORDED).exists():
        return "excluded"
    return "known" if exclusions.exists() else ""


def accept(user: User, proposal: Proposal, text: str | None = None) -> Fact:
    """Turn a proposal into a fact. If `text` rewords it, the fact's source becomes the person."""
    with writing.changing(user, proposal.scope):
        proposal = _pop(proposal)
        if text is not None and wording.checked(text) != proposal.text:
            Exclusion.objects.create(owner=user, kind=Exclusion.Kind.REWORDED, digest=proposal.digest)
            proposal.text, proposal.source, proposal.stated_at = wording.checked(text), Source.PERSON, timezone.now()
        return apply(user, proposal)


def apply(user: User, proposal: Proposal, *, is_learned: bool = False) -> Fact:
    """Store a proposal as a fact. Call it inside `writing.changing`, which locks the scope."""
    existing = queries.facts_in([proposal.scope]).filter(digest=queries.digest_of(proposal.text)).first()
    if existing and existing != proposal.replaces:
        if proposal.message_id:
            note_stated(proposal.message_id, existing.id)
        return existing
    if proposal.replaces:
        return writing.replace(user, writing.fresh(proposal.replaces), proposal.statement, is_learned=is_learned)
    place = (proposal.scope, proposal.category, proposal.subject)
    return writing.file_under(user, *place, proposal.statement, is_learned=is_learned)


def reject(user: User, proposal: Proposal) -> None:
    with writing.changing(user, user):
        until = timezone.now() + REJECTED_FOR
        Exclusion.objects.create(owner=user, kind=Exclusion.Kind.REJECTED, digest=_pop(proposal).digest, until=until)


def _pop(proposal: Proposal) -> Proposal:
    deleted, _ = Proposal.objects.filter(pk=proposal.pk).delete()
    if not deleted:
        raise Missing("That proposal has just been dealt with.")
    return proposal
