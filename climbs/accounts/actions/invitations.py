"""Inviting people by link."""

import secrets

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core.access import require_site_admin
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import from_now, record
from autolab.climbs.models import Invitation, Token, User

GOOD_FOR_S = 7 * 24 * 3600


def open_invitations() -> QuerySet[Invitation]:
    """The invitations that have not expired, and whose author is still an active site admin."""
    return Invitation.objects.filter(expires_at__gt=timezone.now(), author__is_active=True, author__is_superuser=True)


def invite(actor: User, note: str) -> str:
    """Create an invitation and return its URL path. Only a hash of the secret in the path is stored."""
    require_site_admin(actor)
    Invitation.objects.filter(expires_at__lte=timezone.now()).delete()
    secret = secrets.token_urlsafe(24)
    fields = {"author": actor, "note": note.strip()[:100], "expires_at": from_now(GOOD_FOR_S)}
    Invitation.objects.create(digest=Token.digest_of(secret), **fields)
    record(None, "user_invited", note.strip()[:100], actor)
    return f"/invitation/{secret}/"


def withdraw(actor: User, invitation: Invitation) -> None:
    require_site_admin(actor)
    invitation.delete()
    record(None, "invitation_withdrawn", invitation.note, actor)


def find(secret: str) -> Invitation:
    if invitation := open_invitations().filter(digest=Token.digest_of(secret)).first():
        return invitation
    raise Missing("This invitation was already used, or has expired. Ask for another.")


@transaction.atomic
def accept(secret: str, username: str, password: str) -> User:
    invitation = find(secret)
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise Missing("Someone has just used this invitation.")
    user = accounts.add_user(username, inviter=invitation.author)
    accounts.set_password(user, password)
    return user
