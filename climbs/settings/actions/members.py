"""Who belongs to a climb, and in which role."""

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import locked, record
from autolab.climbs.fleet.actions import nodes
from autolab.climbs.models import Climb, Membership, Role, User
from autolab.common.errors import Refused
from autolab.common.figures import some


def add(actor: User, climb: Climb, username: str, role: Role) -> Membership:
    """Unlike `set_role`, this never changes the role of someone who is a member already."""
    require_role(actor, climb, Role.ADMIN)
    with locked(climb.id):
        if member := climb.memberships.filter(user__username=username).first():
            raise Refused(f"{username} is already a member, as {member.role}. Change their role in the list instead.")
        return set_role(actor, climb, username, role)


def demotion(climb: Climb, username: str, role: Role) -> str:
    """What a member would lose by getting this role. Empty if nothing."""
    member = climb.memberships.filter(user__username=username).exclude(role=Role.OWNER).first()
    if member is None or role in Role(member.role).and_above():
        return ""
    loss = f"{username} goes from {member.role} down to {role}."
    names = list(climb.nodes.filter(owner=member.user_id).values_list("name", flat=True))
    if role == Role.VIEWER and names:
        loss += f" That detaches their nodes ({some(names)}), whose runs go back into the queue."
    return loss


def set_role(actor: User, climb: Climb, username: str, role: Role) -> Membership:
    require_role(actor, climb, Role.ADMIN)
    user = accounts.user_named(username)
    if not climb.memberships.filter(user=user).exists():
        accounts.require_unlocked(user)
    if user == climb.owner or role == Role.OWNER:
        raise Refused(f"{climb} belongs to {climb.owner}, and that cannot change.")
    with locked(climb.id) as climb:
        membership, _ = Membership.objects.update_or_create(climb=climb, user=user, defaults={"role": role})
        if role == Role.VIEWER:
            _detach_nodes(climb, user)
        record(climb, "role_set", f"{user} is {role}", actor)
    return membership


def warnings_for_adding(climb: Climb) -> list[str]:
    return [
        f"A new member sees all of {climb}'s earlier history: its jobs, memory and shared thread, with anything that "
        "the agent repeated there from account memory. Private threads stay private, but not the jobs, memories and "
        "facts of the climb that came from them.",
        "In a climb with several members, the agent's shared work uses a person's account memory only if they share "
        "it, with `autolab facts share on`.",
    ]


def remove(actor: User, climb: Climb, username: str) -> None:
    """Remove a member. That needs the admin role, except that any member but the owner may remove themselves."""
    require_role(actor, climb, Role.VIEWER if username == actor.username else Role.ADMIN)
    with locked(climb.id) as climb:
        membership = climb.memberships.filter(user__username=username).first()
        if membership is None:
            raise Missing(f"{username} is not a member of {climb}.")
        if membership.role == Role.OWNER:
            raise Refused("The owner cannot be removed. `autolab settings delete` deletes the climb.")
        _detach_nodes(climb, membership.user)
        membership.delete()
        record(climb, "member_removed", username, actor)


def _detach_nodes(climb: Climb, user: User) -> None:
    """Detach the user's nodes, whose tokens could otherwise still read the climb's code and report scores."""
    for attachment in climb.attachments.filter(node__owner=user):
        nodes.remove_attachment(climb, attachment)
