"""Users and their tokens."""

import secrets
from decimal import Decimal

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from autolab.climbs.core.access import require_site_admin
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import from_now, record, update
from autolab.climbs.models import Node, Token, User
from autolab.common.errors import Refused

SIGN_IN_LINK_S = 24 * 3600
MAX_NAME_CHARACTERS = 60


def add_user(username: str, *, site_admin: bool = False, inviter: User | None = None) -> User:
    """Create a user with no password. Until they choose one, they sign in with a token or a sign-in link."""
    user = User(username=username, is_staff=site_admin, is_superuser=site_admin)
    user.set_unusable_password()
    if settings.NEW_USER_CREDIT_USD is not None and not site_admin:
        user.credit_usd = Decimal(f"{settings.NEW_USER_CREDIT_USD:.2f}")
    try:
        user.clean_fields()
        with transaction.atomic():
            user.save()
            how = ", as a site admin" if site_admin else f", invited by {inviter}" if inviter else ""
            record(None, "user_added", f"{user}{how}")
    except ValidationError as error:
        rule = f"Use up to {MAX_NAME_CHARACTERS} letters, digits, dots, hyphens and underscores"
        raise Refused(f"{username!r} cannot be a user name. {rule}, and start with a letter or digit.") from error
    except IntegrityError as error:
        taken = User.objects.filter(username__iexact=username).first()
        case = "" if str(taken) == username else ", and names must differ in more than letter case"
        raise Refused(f"The user {taken} already exists{case}. Choose another name.") from error
    return user


def user_named(username: str) -> User:
    if user := User.objects.filter(username=username).first():
        return user
    if alike := User.objects.filter(username__iexact=username).first():
        raise Missing(f"There is no user {username}. Did you mean {alike}?")
    raise Missing(f"There is no user {username}. A site admin can add one with `autolab server user add`.")


def require_unlocked(user: User) -> None:
    if not user.is_active:
        raise Refused(f"The account of {user} is locked. A site admin can unlock it in the admin.")


def readmit(username: str) -> User:
    """The user to whom the server's shell is about to give a way in."""
    require_unlocked(user := user_named(username))
    record(None, "user_readmitted", username)
    return user


def set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refused(error.messages[0]) from error
    user.set_password(password)
    user.save(update_fields=["password"])


def set_locked(actor: User, user: User, is_locked: bool) -> None:
    """Locking an account disables its password, sign-in links, tokens and nodes. Its data is kept."""
    _require_other_site_admin(actor, user)
    update(user, is_active=not is_locked)
    record(None, "user_locked" if is_locked else "user_unlocked", user.username, actor)


def set_site_admin(actor: User, user: User, is_site_admin: bool) -> None:
    _require_other_site_admin(actor, user)
    update(user, is_staff=is_site_admin, is_superuser=is_site_admin)
    record(None, "site_admin_added" if is_site_admin else "site_admin_removed", user.username, actor)


def _require_other_site_admin(actor: User, user: User) -> None:
    """Site admins cannot lock or demote themselves, so at least one always remains."""
    require_site_admin(actor)
    if user == actor:
        raise Refused("Another site admin must do this to your own account.")


def issue_token(
    user: User, name: str, kind: Token.Kind = Token.Kind.PERSONAL, node: Node | None = None
) -> tuple[Token, str]:
    """Return a new token and its secret. Only the secret's hash is stored, so it cannot be shown again."""
    secret = f"autolab_{secrets.token_urlsafe(32)}"
    expires_at = from_now(SIGN_IN_LINK_S) if kind == Token.Kind.SIGN_IN else None
    fields = {"name": name, "kind": kind, "node": node, "expires_at": expires_at}
    return Token.objects.create(user=user, digest=Token.digest_of(secret), **fields), secret


def issue_sign_in_path(user: User) -> str:
    return f"/sign-in/{issue_token(user, 'sign-in link', Token.Kind.SIGN_IN)[1]}/"


def revoke(token: Token) -> None:
    token.delete()


@transaction.atomic
def redeem_sign_in(secret: str) -> User | None:
    links = Token.objects.filter(kind=Token.Kind.SIGN_IN, expires_at__gt=timezone.now(), user__is_active=True)
    token = links.select_for_update(of=["self"]).filter(digest=Token.digest_of(secret)).first()
    if token:
        token.delete()
    return token.user if token else None
