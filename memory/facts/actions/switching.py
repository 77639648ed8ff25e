"""Changing the memory settings of an account or a climb."""

from typing import Any

from autolab.climbs.core.access import require_role
from autolab.climbs.core.locks import locked, record, update
from autolab.climbs.models import Climb, Message, Role, User
from autolab.common.keys import split_model
from autolab.memory.facts import queries
from autolab.memory.facts.actions.learning import mark_read
from autolab.memory.facts.actions.writing import changing
from autolab.memory.facts.models import ClimbSwitches, Sharing, Switches


def set_switches(user: User, **changes: Any) -> Switches:
    for model in filter(None, (changes.get("noticing_model"), changes.get("curating_model"))):
        split_model(model)
    with changing(user, user):
        switches = queries.switches_of(user)
        if not (switches.use_memory and switches.learn):  # What was said while it was off is never learned from.
            mark_read(Message.objects.filter(author=user, is_new=True))
        update(switches, **changes)
    return switches


def use_account_memory(user: User, climb: Climb, *, is_on: bool) -> None:
    require_role(user, climb, Role.ADMIN)
    with locked(climb.id) as climb:
        ClimbSwitches.objects.update_or_create(climb=climb, defaults={"use_account_memory": is_on})
        record(climb, "account_memory", "on" if is_on else "off", user)


def share(user: User, climb: Climb, *, is_on: bool) -> None:
    """Shared facts steer the planner, so sharing needs the role that steering does."""
    require_role(user, climb, Role.RESEARCHER if is_on else Role.VIEWER)
    with locked(climb.id) as climb:
        for membership in climb.memberships.filter(user=user):
            if is_on:
                Sharing.objects.get_or_create(membership=membership)
            else:
                Sharing.objects.filter(membership=membership).delete()
