"""A raw ASGI route in front of Django, which answers nodes' routine requests in batches and passes all others on."""

import json
import re
import time
from collections.abc import Awaitable, Callable

from django.db import DatabaseError

from autolab.climbs.core import timings
from autolab.climbs.fleet.actions import routine
from autolab.climbs.fleet.api.batches import Batcher
from autolab.climbs.fleet.api.long_poll import Message, Receive, Send, WaitingRoom, digest_in
from autolab.common.protocol import MAX_LOG_BYTES

Application = Callable[[Message, Receive, Send], Awaitable[None]]
MAX_BODY_BYTES = 64 * 1024
"""A larger body goes straight to Django, which checks the token before it reads any."""
_ROUTE = re.compile(r"/api/v1/node/(?:(heartbeat|claim)|runs/([0-9a-f]{1,64})/log)/")
_POSITION = re.compile(rb"attempt=(\d{1,9})&offset=(\d{1,9})")


class FastPath:
    def __init__(self, django: Application, room: WaitingRoom) -> None:
        self._django, self._room = django, room
        self._append, self._hear = Batcher(routine.append_logs), Batcher(routine.hear, rest=2)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        route = _ROUTE.fullmatch(scope["path"]) if scope.get("method") == "POST" else None
        size = dict(scope["headers"]).get(b"content-length", b"") if route else b""
        if not (route and size.isdigit() and len(size) < 10 and int(size) <= MAX_BODY_BYTES):
            return await self._django(scope, receive, send)
        began, body = time.perf_counter(), await _body_of(receive)
        if len(body) != int(size):
            return None  # The node has hung up.
        try:
            reply = await (self._log(scope, route[2], body) if route[2] else self._signal(scope, route[1], body))
        except DatabaseError:
            reply = None
        if reply is None:
            return await self._django(scope, _replaying(body, receive), send)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))] if reply else []
        pattern, status = f"api/v1/node/{route[1] or 'runs/<slug:run>/log'}/", 200 if reply else 204
        timings.observe_request(pattern, status, time.perf_counter() - began)
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": reply})

    async def _log(self, scope: Message, run: str, chunk: bytes) -> bytes | None:
        position = _POSITION.fullmatch(scope["query_string"])
        if not position or int(position[2]) + len(chunk) > MAX_LOG_BYTES:
            return None
        attempt, offset = map(int, position.groups())
        size = await self._append(routine.LogPiece(digest_in(scope), run, attempt, offset, chunk))
        return None if size is None else b'{"attempt":%d,"offset":%d}' % (attempt, size)

    async def _signal(self, scope: Message, kind: str, body: bytes) -> bytes | None:
        """Nothing is validated, since only what equals the record is answered."""
        try:
            sent, is_claim = json.loads(body), kind == "claim"
            condition = sent.get("problem", ""), sent.get("taken_gpus", []), sent.get("backlog", "")
            attempts = {} if is_claim else sent["attempts"]
            if is_claim and (
                self._room.expects_claims or sent["holding"] != [] or not isinstance(sent["free_gpus"], list)
            ):
                return None
        except (ValueError, KeyError, AttributeError, RecursionError):
            return None
        if not await self._hear(routine.Signal(digest_in(scope), condition, attempts, is_claim)):
            return None
        return b"" if is_claim else b'{"lost":[]}'


async def _body_of(receive: Receive) -> bytes:
    body: bytes = b""
    while True:
        message = await receive()
        body += message.get("body", b"")
        if not message.get("more_body"):
            return body


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
