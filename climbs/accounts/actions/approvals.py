"""Approving `autolab login` in a browser.

The command generates a secret and shows a code derived from it. Nothing is stored until a signed-in user approves or
denies that code, and collecting the token requires the secret. So anonymous requests cannot write to the database, and
someone who sees the code cannot get the token.
"""

import base64
import hashlib
import re

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from autolab.climbs.accounts.actions import accounts
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import from_now, update
from autolab.climbs.models import Approval, User
from autolab.common.errors import Refused

COLLECT_WITHIN_S = 120


def code_of(secret: str) -> str:
    letters = base64.b32encode(hashlib.sha256(secret.encode()).digest()).decode()
    return "-".join(letters[start : start + 4] for start in (0, 4, 8))


def check_code(code: str) -> None:
    if not re.fullmatch(r"[A-Z2-7]{4}(-[A-Z2-7]{4}){2}", code):
        raise Missing("That is not the whole link. Copy it again from `autolab login`.")


def answer_to(user: User, code: str) -> Approval | None:
    """The user's answer, while the command can still collect it or holds the token that it gave."""
    return Approval.objects.filter(code=code, user=user).exclude(_has_lapsed()).first()


def _has_lapsed() -> Q:
    return Q(expires_at__lte=timezone.now(), token=None)


@transaction.atomic
def answer(user: User, code: str, *, is_granted: bool) -> None:
    """Approve or deny a login. A denial is final, and revokes the token of an earlier approval."""
    check_code(code)
    Approval.objects.filter(_has_lapsed()).delete()
    fields = {"user": user, "is_granted": is_granted, "expires_at": from_now(COLLECT_WITHIN_S)}
    approval, _ = Approval.objects.select_for_update().get_or_create(code=code, defaults=fields)
    if approval.user != user:
        raise Refused("Someone else has already approved or denied this login.")
    if is_granted and not approval.is_granted:
        raise Refused("You denied this login. Run `autolab login` again for a new one.")
    if not is_granted:
        token = approval.token
        update(approval, token=None, **fields)
        if token:
            accounts.revoke(token)


def collect(secret: str, name: str) -> str | None:
    """Exchange an approved login's secret for a new token, only once. Return None until the user has answered."""
    answers = Approval.objects.filter(code=code_of(secret), expires_at__gt=timezone.now(), user__is_active=True)
    if not answers.exists():
        return None  # Most polls end here, without a lock.
    with transaction.atomic():
        approval = answers.select_for_update(of=["self"]).first()
        if approval is None or approval.token_id:
            return None
        if not approval.is_granted:
            raise Refused("The login was denied in the browser.")
        token, token_secret = accounts.issue_token(approval.user, name)
        update(approval, token=token)
    return token_secret
