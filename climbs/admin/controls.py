"""Admin pages that have actions, such as locking a user or stopping a climb."""

from functools import partial

from autolab.climbs.accounts.actions import accounts, invitations
from autolab.climbs.admin.base import register
from autolab.climbs.engine.actions import lifecycle
from autolab.climbs.experiments.actions import queue, submissions
from autolab.climbs.fleet.actions import nodes, pools
from autolab.climbs.fleet.queries.shared_nodes import drained_with
from autolab.climbs.models import Attachment, Climb, Invitation, Job, Membership, Pool, Token, User
from autolab.climbs.settings.actions import locking, members


def _set_drained(actor: User, attachment: Attachment, is_drained: bool) -> str:
    nodes.set_drained(actor, attachment, is_drained)
    others = drained_with(actor, attachment.climb).get(attachment.node_id)
    return f"Done, also for {', '.join(others)}." if others else "Done."


register(
    User,
    "is_active is_superuser credit_usd last_login",
    "is_active is_superuser",
    "username",
    hidden="groups user_permissions first_name last_name email",
    acts={
        "Lock": locking.lock,
        "Unlock": locking.unlock,
        "Make site admin": partial(accounts.set_site_admin, is_site_admin=True),
        "Make ordinary user": partial(accounts.set_site_admin, is_site_admin=False),
    },
)
register(
    Token,
    "user kind created_at",
    "kind user",
    "name user__username",
    acts={"Revoke": lambda _, token: accounts.revoke(token)},
)
register(Invitation, "author expires_at", "author", "note", acts={"Withdraw": invitations.withdraw})
register(
    Climb,
    "owner status trouble metric direction created_at",
    "status trouble",
    "name slug owner__username objective",
    acts={"Start": lifecycle.start, "Stop": lifecycle.stop, "Stop now": partial(lifecycle.stop, now=True)},
)
register(
    Membership,
    "climb user role",
    "role climb",
    "user__username climb__slug",
    acts={"Remove": lambda actor, member: members.remove(actor, member.climb, member.user.username)},
)
register(
    Job,
    "climb origin status score created_at",
    "status kind origin climb",
    "id name idea result",
    acts={"Cancel": submissions.cancel, "Move to the top": queue.move_to_top},
)
register(
    Attachment,
    "node climb is_drained failures",
    "is_drained climb",
    "node__name climb__slug",
    acts={
        "Drain": partial(_set_drained, is_drained=True),
        "Resume": partial(_set_drained, is_drained=False),
        "Remove": nodes.detach,
    },
)
register(Pool, "climb owner provider max_machines is_open", "provider is_open", "name", acts={"Stop": pools.stop})
