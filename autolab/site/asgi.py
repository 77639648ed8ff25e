"""The web entry point: the nodes' long poll on the event loop, and Django in a pool of threads."""

from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

import autolab.site.celery  # noqa: F401

_django: Any = WSGIMiddleware(get_wsgi_application(), workers=12)  # type: ignore[arg-type]

from autolab.climbs.api import waiting  # noqa: E402  Its models need Django to be set up.

_waiting_room = waiting.WaitingRoom()


async def application(scope: waiting.Message, receive: waiting.Receive, send: waiting.Send) -> None:
    await (_waiting_room if scope.get("path") == waiting.PATH else _django)(scope, receive, send)
