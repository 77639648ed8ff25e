"""Queries on long-term facts, including who may read which."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from autolab.climbs.core import access
from autolab.climbs.models import Climb, Message, Role, Step, Thread, User
from autolab.memory.facts import wording
from autolab.memory.facts.models import Change, ClimbSwitches, Document, Exclusion, Fact, Proposal, Sharing, Switches
from autolab.memory.facts.models.scopes import Scope
from autolab.memory.search import rank

MAX_FOUND = 50


def switches_of(user: User) -> Switches:
    return Switches.objects.filter(user=user).first() or Switches(user=user)


def uses_account_memory(climb: Climb) -> bool:
    return not ClimbSwitches.objects.filter(climb=climb, use_account_memory=False).exists()


def is_sharing(user: User, climb: Climb) -> bool:
    return Sharing.objects.filter(membership__climb=climb, membership__user=user).exists()


def has_other_members(climb: Climb) -> bool:
    return climb.memberships.count() > 1


def shared_scopes(climb: Climb) -> list[Scope]:
    """The scopes whose facts may go into a prompt whose results every member sees."""
    members = list(climb.memberships.values_list("user_id", "sharing", "user__switches__use_memory"))
    using = [(user_id, sharing) for user_id, sharing, is_on in members if is_on is not False]
    sharers = [user_id for user_id, sharing in using if sharing or len(members) == 1]
    if not using:
        return []
    return [climb, *User.objects.filter(pk__in=sharers, is_active=True)] if uses_account_memory(climb) else [climb]


def own_scopes(user: User, climb: Climb) -> list[Scope]:
    """The scopes whose facts a person's private chat may read, and that facts may be saved to for them."""
    if not switches_of(user).use_memory:
        return []
    return [climb, user] if uses_account_memory(climb) else [climb]


def scopes_for(step: Step) -> list[Scope]:
    """The one place that decides whose facts a step's model is shown."""
    asked = step.message
    if asked is None:
        return shared_scopes(step.climb)
    if not (asked.thread.uses_memory and asked.author and (own := own_scopes(asked.author, step.climb))):
        return []
    return own if asked.thread.is_private else shared_scopes(step.climb)


def within(scopes: Iterable[Scope]) -> Q:
    scopes = list(scopes)
    climbs = [scope for scope in scopes if isinstance(scope, Climb)]
    return Q(climb__in=climbs) | Q(owner__in=[scope for scope in scopes if isinstance(scope, User)])


def documents_in(scopes: Iterable[Scope]) -> QuerySet[Document]:
    return Document.objects.filter(within(scopes))


def facts_in(scopes: Iterable[Scope]) -> QuerySet[Fact]:
    return live_facts(documents_in(scopes))


def live_facts(documents: Iterable[Document]) -> QuerySet[Fact]:
    return Fact.objects.filter(document__in=documents).exclude(text="").select_related("document__owner", "author")


def with_messages(facts: QuerySet[Fact]) -> QuerySet[Fact]:
    return facts.select_related("message__thread__climb__owner")


def readable(climb: Climb, user: User | None) -> QuerySet[Fact]:
    """The facts that a member may see from this climb. With no user, those that may go into a shared prompt."""
    return facts_in([climb, user] if user else shared_scopes(climb))


def with_counts(documents: QuerySet[Document]) -> QuerySet[Document]:
    counted: QuerySet[Document] = documents.annotate(size=Count("facts", filter=~Q(facts__text="")))
    return counted.order_by("category", "subject")


def search(facts: Iterable[Fact], query: str) -> list[Fact]:
    """The facts that match, best first."""
    return list(rank(query, {fact: fact.terms for fact in facts}))


def best_matches(facts: QuerySet[Fact], query: str) -> list[Fact]:
    """Search results for a page, with each fact's source message preloaded."""
    return search(with_messages(facts), query)[:MAX_FOUND]


def documents_of(user: User) -> QuerySet[Document]:
    return Document.objects.filter(Q(owner=user) | Q(climb__in=access.climbs_of(user)))


def document_for(user: User, prefix: str) -> Document:
    return access.by_prefix(documents_of(user), prefix, "document", "autolab facts --json")


def fact_for(user: User, prefix: str) -> Fact:
    return access.by_prefix(live_facts(documents_of(user)), prefix, "fact", "autolab facts")


def waiting_for(user: User) -> QuerySet[Proposal]:
    proposals = Proposal.objects.filter(Q(climb=None) | Q(climb__in=access.climbs_of(user)), author=user)
    return proposals.filter(is_curated=True).select_related("replaces", "climb__owner", "message__thread__climb__owner")


def proposal_for(user: User, prefix: str) -> Proposal:
    return access.by_prefix(waiting_for(user), prefix, "proposal", "autolab facts review")


def may_write(user: User, scope: Scope, role: Role = Role.RESEARCHER) -> bool:
    if isinstance(scope, User):
        return scope == user
    return user.is_superuser or scope.memberships.filter(user=user, role__in=role.and_above()).exists()


def readers_of(fact: Fact, thread: Thread) -> str:
    """Who can read a fact that was saved from this thread, in a sentence."""
    owner = fact.document.owner
    if owner is None:
        return "Every member of this climb can read it, including any who join later."
    if not thread.is_private:
        return f"It is in the account of {owner}, and every member can read it in this thread."
    shared = Climb.objects.filter(memberships__user=owner, memberships__sharing__isnull=False).select_related("owner")
    if names := [str(climb) for climb in shared if has_other_members(climb) and uses_account_memory(climb)]:
        return f"You share your account's facts, so the agent may repeat it to the members of {', '.join(names)}."
    return "Only you can read it."


def visible_message(user: User, message: Message | None) -> Message | None:
    """The message, unless it is in someone else's private thread, where a climb's fact may have been stated."""
    return message if message and message.thread.owner_id in (None, user.pk) else None


def digest_of(text: str) -> str:
    """An HMAC of the normalized text. It is keyed, so the database alone cannot confirm a guess at a forgotten fact."""
    return salted_hmac("facts", wording.gist(text), algorithm="sha256").hexdigest()


def exclusions_in(scopes: Iterable[Scope]) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(within(scopes)).exclude(until__lt=timezone.now())


def was_held(scopes: Iterable[Scope], digest: str, since: datetime | None = None) -> bool:
    """Whether any current fact ever had this digest. With `since`, any fact that has changed since then."""
    values = Change.objects.filter(document__in=documents_in(scopes), digest=digest)
    return (values.filter(fact__changes__created_at__gte=since) if since else values.exclude(fact__text="")).exists()


def scope_versions(scopes: list[Scope]) -> dict[str, int]:
    """A version number for each scope that has facts. It changes when one of the scope's facts is forgotten."""
    filled = documents_in(scopes).values_list("owner_id", "climb_id").order_by().distinct()
    forgotten = exclusions_in(scopes).filter(kind=Exclusion.Kind.FORGOTTEN).values_list("owner_id", "climb_id")
    latest = {(owner, climb): last for owner, climb, last in forgotten.annotate(last=Max("id"))} if filled else {}
    return {f"{owner or climb}": latest.get((owner, climb), 0) for owner, climb in filled}
