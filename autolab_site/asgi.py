"""The web entry point: nodes' long polls and routine requests on the event loop, and Django in a pool of threads."""

import gc
import string
from typing import Any
from urllib.parse import quote

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

_django: Any = WSGIMiddleware(get_wsgi_application(), workers=12)  # type: ignore[arg-type]

# Imported here, because their models need Django to be set up.
from autolab.climbs.fleet.api import fast_path, long_poll  # noqa: E402
from autolab.site import health  # noqa: E402

_long_polls = {long_poll.PATH: long_poll.WaitingRoom(), long_poll.COMMANDS_PATH: long_poll.CommandWaitingRoom()}
_others = fast_path.FastPath(_django, _long_polls[long_poll.PATH])
health.start_heartbeat()
gc.freeze()  # Or each full collection would walk all of Django, and stall every request meanwhile.


async def application(scope: long_poll.Message, receive: long_poll.Receive, send: long_poll.Send) -> None:
    # curl sends the query string unescaped, and a2wsgi accepts only ASCII.
    if not scope.get("query_string", b"").isascii():
        scope["query_string"] = quote(scope["query_string"], safe=string.punctuation).encode()
    await _long_polls.get(scope.get("path", ""), _others)(scope, receive, send)
