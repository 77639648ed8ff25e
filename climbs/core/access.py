"""Access checks, with one function for each resource. A non-member is told that the resource does not exist."""

from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from autolab.climbs.core.errors import Forbidden, Missing
from autolab.climbs.models import Climb, Job, Message, Node, Role, Run, Thread, Token, User
from autolab.common.errors import Refused

Row = TypeVar("Row", bound=Model)


def climbs_of(user: User) -> QuerySet[Climb]:
    return Climb.objects.filter(memberships__user=user).select_related("owner", "head")


def climb_for(user: User, project: str) -> Climb:
    return _find_climb(climbs_of(user), project)


def climb_for_node(node: Node, project: str) -> Climb:
    return _find_climb(node.climbs.select_related("owner"), project)


def job_for(climb: Climb, prefix: str) -> Job:
    return by_prefix(climb.jobs.all(), prefix, "job", "autolab log")


def run_for(climb: Climb, prefix: str) -> Run:
    return by_prefix(climb.runs.all(), prefix, "run", "autolab show ID")


def threads_of(user: User, climb: Climb) -> QuerySet[Thread]:
    """The shared thread and the user's own. No role gives access to another member's private thread."""
    return climb.threads.filter(Q(owner=None) | Q(owner=user))


def thread_for(user: User, climb: Climb, prefix: str) -> Thread:
    return by_prefix(threads_of(user, climb), prefix, "thread", "autolab open")


def message_for(user: User, climb: Climb, prefix: str) -> Message:
    return by_prefix(climb.messages.filter(thread__in=threads_of(user, climb)), prefix, "message", "autolab open")


def token_for(user: User, prefix: str) -> Token:
    return by_prefix(user.tokens.filter(kind=Token.Kind.PERSONAL), prefix, "token", "autolab token ls")


def has_role(user: User, climb: Climb, role: Role) -> bool:
    """A site admin, who can reach any climb through the Django admin, has every role."""
    return user.is_superuser or climb.memberships.filter(user=user, role__in=role.and_above()).exists()


def require_role(user: User, climb: Climb, role: Role) -> None:
    if not has_role(user, climb, role):
        raise Forbidden(f"This needs the {role} role on {climb}. Ask {climb.owner}.")


def require_site_admin(user: User) -> None:
    if not user.is_superuser:
        raise Forbidden("Only a site admin can do this.")


def _find_climb(climbs: QuerySet[Climb], project: str) -> Climb:
    owner, _, slug = project.partition("/")
    climb = climbs.filter(owner__username=owner, slug=slug).first()
    if climb is None:
        raise Missing(f"There is no climb {project} that you can see. `autolab projects` lists yours.")
    return climb


def by_prefix(rows: QuerySet[Row], prefix: str, noun: str, listing: str) -> Row:
    """Find the one row whose id starts with `prefix`. `listing` is the command that an error suggests."""
    # A whole id is tried first, since SQLite uses no index for a prefix.
    wanted = prefix.lower()
    found = list(rows.filter(pk=wanted) or rows.filter(pk__startswith=wanted)[:2]) if prefix.isalnum() else []
    if not found:
        raise Missing(f"No {noun} has an id that starts with {prefix!r}. `{listing}` lists them.")
    if len(found) > 1:
        raise Refused(f"More than one {noun} has an id that starts with {prefix!r}. Give a longer prefix.")
    return found[0]
