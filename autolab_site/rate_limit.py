"""A limit on each user's requests, so that one runaway script cannot starve everyone else.

It is a token bucket in the web process's memory. A node's work is never limited, because a node of release 0.1.0 gives
its run up at any 4xx status.
"""

import math
import re
import threading
import time
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from autolab.climbs.core.api.authentication import token_from_header
from autolab.common.figures import count
from autolab.site.middleware import database_is_down, is_api_or_git, refuse

ROOM_AFTER_WAITING = 10
"""`Retry-After` is the time until this many requests are allowed, since one git fetch makes several."""
TOKEN_KNOWN_S = 10
"""A token that is revoked stops using up its user's requests this soon, though a script goes on sending it."""
# Among these are the routes that `serve` and `compute serve` call with a person's token.
_NEVER_LIMITED = re.compile(
    r"/healthz|/metrics|/api/v1/(node/.*|agent-sessions/.*|nodes/(join/)?)"
    r"|/api/v1/climbs/[^/]+/[^/]+/pools/[^/]+/(exchange|stop)/"
)


class Buckets:
    """Each user may make a minute's requests at once, and regains them evenly."""

    def __init__(self) -> None:
        self._levels: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def take(self, user: str, per_minute: float, now: float) -> int:
        """Count a request and return 0, or else return how many seconds to wait."""
        with self._lock:
            level, at = self._levels.get(user, (per_minute, now))
            level = min(per_minute, level + max(0, now - at) * per_minute / 60)
            self._levels[user] = (level - 1 if level >= 1 else level), max(at, now)
        return 0 if level >= 1 else math.ceil((ROOM_AFTER_WAITING - level) * 60 / per_minute)


buckets = Buckets()


class RateLimitMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        if (per_minute := settings.USER_REQUESTS_PER_MINUTE) is None:
            return None
        try:
            user = _user_of(request)
        except (OperationalError, InterfaceError) as error:
            return database_is_down(request, error)
        if not user or not (wait_s := buckets.take(user, per_minute, time.monotonic())):
            return None
        why = f"Your account has passed its limit of {per_minute:,.0f} requests a minute."
        return refuse(request, 429, f"{why} Try again in {count(wait_s, 'second')}.", {"Retry-After": str(wait_s)})


def _user_of(request: HttpRequest) -> str:
    """The id of the user to count the request against, if any. The view loads the same session anyway."""
    if _NEVER_LIMITED.fullmatch(request.path):
        return ""
    if is_api_or_git(request) and (header := request.headers.get("Authorization")):
        return _person_with(header, int(time.monotonic() // TOKEN_KNOWN_S))
    return str(request.session.get(SESSION_KEY, ""))


@lru_cache(20_000)
def _person_with(authorization: str, _period: int) -> str:
    """Looked up once in each period. The view still checks that the token is valid."""
    token = token_from_header(authorization)
    return str(token.user_id) if token and not token.node_id else ""
