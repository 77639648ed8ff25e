"""Registering nodes, and attaching them to climbs or detaching them."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import from_now, locked, record, update
from autolab.climbs.fleet.actions import kept_files, leases, node_health, routine
from autolab.climbs.fleet.actions.runs import cancel_runs
from autolab.climbs.models import Artifact, Attachment, Climb, JoinToken, Machine, Node, Role, Run, Token, User
from autolab.climbs.steps.actions import steps
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.errors import Refused
from autolab.common.protocol import JOIN_PREFIX

JOIN_WITHIN_S = 24 * 3600


def register(user: User, climbs: Sequence[Climb], name: str, **facts: Any) -> tuple[Node, str]:
    """Create or update a node, and return it with a token for node routes only. Its previous token is revoked."""
    for climb in climbs:
        require_role(user, climb, Role.RESEARCHER)
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=user.pk)  # Two machines may register one name at once.
        node = _save(user, name, facts)
        node.attachments.filter(is_lasting=False).exclude(climb__in=climbs).delete()
        node.climbs.add(*climbs)
        node.attachments.update(served_s=0)
        node_health.reset_failures(node.attachments.all())
        Token.objects.filter(node=node).delete()
        _, secret = accounts.issue_token(user, name, Token.Kind.NODE, node)
    for climb in node.climbs.all():
        with locked(climb.id) as climb:
            steps.advance_soon(climb)
    return node, secret


def _save(user: User, name: str, facts: Mapping[str, Any]) -> Node:
    if same_name := user.nodes.filter(name=name).exclude(identity=facts["identity"]).first():
        if same_name.is_online:
            raise Refused(f"Another machine is serving as {name}. Give this one its own --name.")
        same_name.attachments.all().delete()
        same_name.join_tokens.all().delete()
    fresh = {"seen_at": timezone.now(), "problem": "", "backlog": "", "taken_gpus": []}
    fresh["ends_at"] = None if facts["lasts_s"] is None else from_now(facts["lasts_s"])
    return Node.objects.update_or_create(owner=user, name=name, defaults={**facts, **fresh})[0]


def issue_join_token(user: User, climb: Climb, within_s: float = JOIN_WITHIN_S) -> tuple[JoinToken, str]:
    """Create a token that registers a machine as this user's node, so that it never needs their personal token."""
    require_role(user, climb, Role.RESEARCHER)
    secret = JOIN_PREFIX + secrets.token_urlsafe(32)
    fields = {"user": user, "climb": climb, "expires_at": from_now(within_s)}
    return JoinToken.objects.create(digest=Token.digest_of(secret), **fields), secret


def join(secret: str, name: str, **facts: Any) -> tuple[Node, str]:
    tokens = JoinToken.objects.filter(digest=Token.digest_of(secret), user__is_active=True)
    if climb_id := tokens.values_list("climb", flat=True).first():
        with locked(climb_id) as climb:
            if (token := tokens.first()) and _is_valid_for(token, name, facts["identity"]):
                node, node_secret = register(token.user, [climb], name, **facts)
                update(token, node=node)
                if machine := token.machine:
                    times = {"joined_at": machine.joined_at or node.seen_at, "alive_at": node.seen_at}
                    update(machine, state=Machine.State.SERVING, reason="", node=node, **times)
                return node, node_secret
    raise Refused("This join token has been used or has expired. `autolab nodes add` makes another.")


def _is_valid_for(token: JoinToken, name: str, identity: str) -> bool:
    if token.node is None:
        return token.expires_at > timezone.now()
    return token.node.name == name and secrets.compare_digest(token.node.identity.encode(), identity.encode())


def attach(user: User, climb: Climb, name: str) -> Attachment:
    """Attach one of the user's own nodes. Only a node's owner may let a climb's members run code on it."""
    require_role(user, climb, Role.RESEARCHER)
    node = user.nodes.filter(name=name, token__isnull=False).first()
    if node is None:
        raise Missing(f"You have no node {name}. `autolab nodes add` shows how to make one.")
    if node.machines.filter(state=Machine.State.SERVING).exists():
        raise Refused(f"{name} comes from a pool, and serves only the climb that pays for it.")
    with locked(climb.id) as climb:
        attachment, _ = climb.attachments.update_or_create(
            node=node, defaults={"is_lasting": True, "is_drained": False}
        )
        node.attachments.update(served_s=0)
        record(climb, "node_attached", name, user)
        steps.advance_soon(climb)
    return attachment


def set_drained(user: User, attachment: Attachment, is_drained: bool) -> None:
    """Drain or resume a node: for all its climbs if the user owns it, and otherwise for this climb only."""
    _require_node_owner_or_admin(user, attachment)
    affected = attachment.node.attachments.all()
    if attachment.node.owner != user:
        affected = affected.filter(pk=attachment.pk)
    with locked(attachment.climb_id) as climb:
        affected.update(is_drained=is_drained)
        if not is_drained:
            node_health.reset_failures(affected)
        record(climb, "node_drained" if is_drained else "node_resumed", attachment.node.name, user)
        steps.advance_soon(climb)


def detach(user: User, attachment: Attachment) -> None:
    _require_node_owner_or_admin(user, attachment)
    with locked(attachment.climb_id) as climb:
        remove_attachment(climb, attachment)
        record(climb, "node_removed", attachment.node.name, user)


def remove_attachment(climb: Climb, attachment: Attachment) -> None:
    """Detach a node and requeue its runs. A node with no climb left loses its token, and its daemon exits."""
    node = attachment.node
    attachment.delete()
    held = Artifact.objects.filter(run__node=node, run__climb=climb, place=Artifact.Place.NODE)
    kept_files.drop(held, f"Its node, {node.name}, was removed or given back.")
    node.join_tokens.filter(climb=climb).delete()
    cancel_runs(climb.runs.filter(purpose=Purpose.CHECK, wanted_node=node.name))
    for run in climb.runs.filter(node=node, status=Run.Status.RUNNING):
        leases.requeue(run)
    if not node.attachments.exists():
        Token.objects.filter(node=node).delete()
        say_goodbye(node)
    steps.advance_soon(climb)


def _require_node_owner_or_admin(user: User, attachment: Attachment) -> None:
    require_role(user, attachment.climb, Role.VIEWER if attachment.node.owner == user else Role.ADMIN)


def record_heartbeat(node: Node, problem: str, taken_gpus: list[str], backlog: str = "") -> None:
    """Record that the node is alive. Skip the write if it is recent and unchanged, so claims rarely wait for a lock."""
    is_recent = node.seen_at and node.seen_at > from_now(-settings.RUN_LEASE_S / 12)
    if not is_recent or (problem, taken_gpus, backlog) != (node.problem, node.taken_gpus, node.backlog):
        update(node, seen_at=timezone.now(), problem=problem, taken_gpus=taken_gpus, backlog=backlog)


def keep_alive(node: Node) -> None:
    routine.keep_alive([node.id])


def say_goodbye(node: Node) -> None:
    update(node, seen_at=None)
