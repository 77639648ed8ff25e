"""Locking and unlocking an account, with what that does to climbs. Each returns what to tell the site admin."""

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.billing.actions import spending
from autolab.climbs.engine.actions import lifecycle
from autolab.climbs.models import Climb, Pool, User


def lock(actor: User, user: User) -> str:
    """Lock an account and stop its climbs, which would otherwise go on spending its credit and its keys."""
    accounts.set_locked(actor, user, is_locked=True)
    owned = list(user.owned_climbs.select_related("owner"))
    for climb in owned:
        lifecycle.stop(actor, climb, now=True)
    served = Climb.objects.filter(nodes__owner=user).exclude(owner=user).select_related("owner").distinct()
    effects = {
        "Stopped {}, and cancelled the work under way.": [climb for climb in owned if climb.is_active],
        "Other members cannot resume {} until you unlock them, but can copy the files.": [
            climb for climb in owned if climb.memberships.exclude(user=user).exists()
        ],
        "Their nodes no longer work for {}.": served,
        "Their pools ({}) can no longer give machines back, so check with the provider.": Pool.objects.filter(
            owner=user, is_open=True
        ),
    }
    told = [sentence.format(", ".join(map(str, rows))) for sentence, rows in effects.items() if rows]
    return " ".join(["Locked.", *told])


def unlock(actor: User, user: User) -> str:
    accounts.set_locked(actor, user, is_locked=False)
    owned = list(user.owned_climbs.select_related("owner"))
    spending.try_again(owned, Climb.Trouble.MONEY)
    stopped = ", ".join(str(climb) for climb in owned if climb.status == Climb.Status.STOPPED)
    return f"Unlocked. Still stopped, until a member presses Resume: {stopped}." if stopped else "Unlocked."
