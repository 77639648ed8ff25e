"""Accounts that sign in through a provider.

Only the provider's own id finds an account. A matching name or address never does, so a sign-on cannot take one over.
"""

import itertools
import re
from dataclasses import asdict, dataclass, replace

from django.db import IntegrityError, transaction

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import record, update
from autolab.climbs.models import Identity, User
from autolab.common.errors import Refused


@dataclass(frozen=True)
class Person:
    """Someone whom a provider vouches for, with the fields of an `Identity`."""

    issuer: str
    subject: str
    label: str


def user_for(person: Person) -> tuple[User, bool]:
    """The person's account, and whether it has just been made. A new one has no role on any climb."""
    if identity := _identity_of(person):
        accounts.require_unlocked(identity.user)
        update(identity, label=person.label[:255])
        return identity.user, False
    with transaction.atomic():
        user = accounts.add_user(_free_name(person.label))
        connect(user, person)
    return user, True


def connect(user: User, person: Person) -> None:
    """Let the person sign in as this user. The caller must have proof that they are both."""
    if identity := _identity_of(person):
        if identity.user != user:
            advice = f"Sign in with it, disconnect it under Account, and then connect it to {user}."
            raise Refused(f"{person.label} already signs in to the account {identity.user}. {advice}")
        return
    try:
        with transaction.atomic():
            identity = Identity.objects.create(user=user, **asdict(replace(person, label=person.label[:255])))
            record(None, "identity_connected", str(identity), user)
    except IntegrityError as error:
        raise Refused(f"{person.label} has just been connected in another browser. Try again.") from error


@transaction.atomic
def disconnect(user: User, identity_id: str) -> None:
    identity = next((each for each in user.identities.all() if str(each.pk) == identity_id), None)
    if identity is None:
        raise Missing("That sign-in is not connected to your account.")
    record(None, "identity_disconnected", str(identity), user)
    identity.delete()


def _identity_of(person: Person) -> Identity | None:
    return Identity.objects.filter(issuer=person.issuer, subject=person.subject).select_related("user").first()


def _free_name(label: str) -> str:
    wanted = re.sub(r"[^a-z0-9_.-]+", "-", label.partition("@")[0].lower()).strip("_.-")[:50] or "user"
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not User.objects.filter(username__iexact=name).exists())
