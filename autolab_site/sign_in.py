"""A rate limit on wrong passwords. The API, the pages and the admin all check passwords here."""

import ipaddress
import math
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from autolab.climbs.models import User
from autolab.common.figures import count
from autolab.site.models import SignInAttempt

WINDOW = timedelta(minutes=5)
# The limit for an account alone is high, so that a stranger at one address cannot lock its owner out.
MAX_FAILURES = {("account", "address"): 10, ("address",): 30, ("account",): 50}


class TooManyAttempts(Exception):
    def __init__(self, wait_s: int) -> None:
        wait = count(math.ceil(wait_s / 60), "minute")
        super().__init__(f"Too many wrong passwords. Try again in {wait}, or use a token or a sign-in link.")
        self.wait_s = wait_s


class LimitedBackend(ModelBackend):
    def authenticate(
        self, request: HttpRequest | None, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> User | None:
        attempt = _begin(salted_hmac("sign-in", username or "").hexdigest(), address_of(request) if request else "")
        user = super().authenticate(request, username, password, **kwargs)
        if user:
            SignInAttempt.objects.filter(account=attempt.account, address=attempt.address).delete()
        return user


def _begin(account: str, address: str) -> SignInAttempt:
    """Record the attempt before counting the others, so that concurrent guesses cannot all pass the limit."""
    SignInAttempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()
    attempt = SignInAttempt.objects.create(account=account, address=address)
    for fields, most in MAX_FAILURES.items():
        alike = SignInAttempt.objects.filter(**{field: getattr(attempt, field) for field in fields})
        if oldest := alike.order_by("-at")[most:].first():
            attempt.delete()
            raise TooManyAttempts(max(1, math.ceil((oldest.at + WINDOW - timezone.now()).total_seconds())))
    return attempt


def address_of(request: HttpRequest) -> str:
    """Anyone can write X-Forwarded-For, so only what our own proxies added to it counts."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    address = ""
    for hop in reversed(hops):
        try:
            found = ipaddress.ip_address(hop.strip().partition("%")[0])
        except ValueError:
            break
        found = getattr(found, "ipv4_mapped", None) or found
        # One machine usually has a whole IPv6 network to choose addresses from.
        address = str(found if found.version == 4 else ipaddress.ip_network((found, 64), strict=False))
        if not any(found in proxies for proxies in settings.TRUSTED_PROXIES):
            break
    return address
