"""Nodes that serve several climbs."""

from autolab.climbs.models import Attachment, Climb, User


def drained_with(user: User, climb: Climb) -> dict[str, list[str]]:
    """By node id, the other climbs that lose a node when this user drains it here. Only its owner's drain does that."""
    others: dict[str, list[str]] = {}
    for each in Attachment.objects.filter(node__owner=user).exclude(climb=climb).select_related("climb__owner"):
        others.setdefault(each.node_id, []).append(str(each.climb))
    return others
