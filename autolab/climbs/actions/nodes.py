"""Attaching machines."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from autolab.climbs.access import require_role
from autolab.climbs.actions import accounts, steps
from autolab.climbs.actions.writing import locked, update
from autolab.climbs.models import Climb, Node, Role, Token, User
from autolab.common.errors import Refused


def register(user: User, name: str, climbs: Sequence[Climb], facts: Mapping[str, Any]) -> tuple[Node, str]:
    """Trade a person's token for one that can only do this node's work. Any earlier one stops working."""
    for climb in climbs:
        require_role(user, climb, Role.RESEARCHER)
    with transaction.atomic():
        namesake = user.nodes.filter(name=name).exclude(machine=facts["machine"]).first()
        if namesake and namesake.is_online:
            raise Refused(f"Another machine is serving as {name}. Give this one its own --name.")
        node, _ = Node.objects.update_or_create(owner=user, name=name, defaults={**facts, "seen_at": timezone.now()})
        node.climbs.set(climbs)
        Token.objects.filter(node=node).delete()
        _, secret = accounts.issue_token(user, name, Token.Kind.NODE, node)
    for climb in climbs:
        with locked(climb.id) as climb:
            steps.advance_soon(climb)
    return node, secret


def say_goodbye(node: Node) -> None:
    update(node, seen_at=None)
