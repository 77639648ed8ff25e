"""The long polls on which nodes wait for runs and for commands: raw ASGI routes that hold no thread or connection.

They assign nothing. Status 204 tells the node to claim, because there may be work. Status 202 tells it to poll again.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import parse_qs

from django.conf import settings
from django.db import DatabaseError, close_old_connections

from autolab.climbs.core.api.authentication import token_from_header
from autolab.climbs.fleet.actions import nodes
from autolab.climbs.fleet.queries import commands, dispatch
from autolab.climbs.fleet.rules.placement import Demand, Offer, place
from autolab.climbs.models import Node

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Result = TypeVar("Result")

PATH = "/api/v1/node/wait"
COMMANDS_PATH = "/api/v1/node/commands/wait"
POLL_S = 0.05
CLAIM_WITHIN_S = 1.0


@dataclass(eq=False)
class Waiter:
    node_id: str
    offer: Offer
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class WaitingRoom:
    def __init__(self) -> None:
        self._waiters: dict[str, Waiter] = {}
        self._offered_at: dict[str, float] = {}
        self._poller: asyncio.Task[None] | None = None
        self._auth_thread = ThreadPoolExecutor(1, "long poll auth")
        self._poll_thread = ThreadPoolExecutor(1, "long poll query")

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        authorization = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
        free_gpus = parse_qs(scope["query_string"].decode("latin-1")).get("gpu", [])
        try:
            waiter = await _query_in(self._auth_thread, lambda: self._waiter_for(authorization, free_gpus))
            status = 401
        except DatabaseError:
            waiter, status = None, 503
        if waiter:
            await self._wait(waiter, receive)
            status = 204 if waiter.woken.is_set() else 202
        await send({"type": "http.response.start", "status": status, "headers": [(b"content-length", b"0")]})
        await send({"type": "http.response.body"})

    def _waiter_for(self, authorization: str, free_gpus: list[str]) -> Waiter | None:
        if (node := _node_for(authorization)) is None:
            return None
        nodes.keep_alive(node)
        return Waiter(node.id, dispatch.offer_of(node, node.attachments.order_by(), free_gpus))

    async def _wait(self, waiter: Waiter, receive: Receive) -> None:
        if outdated := self._waiters.pop(waiter.node_id, None):
            outdated.woken.set()
        self._waiters[waiter.node_id] = waiter
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        waits = [
            asyncio.create_task(waiter.woken.wait()),
            asyncio.create_task(_wait_for_disconnect(receive)),
        ]
        try:
            await asyncio.wait(waits, timeout=settings.RUN_LEASE_S / 3, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in waits:
                task.cancel()
            if self._waiters.get(waiter.node_id) is waiter:
                del self._waiters[waiter.node_id]

    async def _poll(self) -> None:
        while self._waiters:
            with contextlib.suppress(DatabaseError):
                await self._look()
            await asyncio.sleep(POLL_S)

    async def _look(self) -> None:
        self.wake_for(await _query_in(self._poll_thread, _look_for_runs))

    def wake_for(self, demands: dict[str, Demand]) -> None:
        """Wake one fitting waiter for each run, and give it a moment to claim before trying another."""
        now = time.monotonic()
        self._offered_at = {
            run: at for run, at in self._offered_at.items() if run in demands and now - at < CLAIM_WITHIN_S
        }
        unfit = set()
        for run_id, demand in demands.items():
            if run_id in self._offered_at or demand in unfit:
                continue
            if waiter := next((waiter for waiter in self._waiters.values() if place(demand, waiter.offer)), None):
                self._offered_at[run_id] = now
                self._waiters.pop(waiter.node_id).woken.set()
            else:
                unfit.add(demand)


class CommandWaitingRoom(WaitingRoom):
    """A node waits here even while all its slots are busy. A command already names its node."""

    def _waiter_for(self, authorization: str, free_gpus: list[str]) -> Waiter | None:
        node = _node_for(authorization)
        return Waiter(node.id, dispatch.offer_of(node, [], [])) if node else None

    async def _look(self) -> None:
        for node_id in await _query_in(self._poll_thread, _look_for_commands):
            if waiter := self._waiters.pop(node_id, None):
                waiter.woken.set()


async def _query_in(thread: ThreadPoolExecutor, query: Callable[[], Result]) -> Result:
    def run() -> Result:
        try:
            return query()
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(thread, run)


def _look_for_runs() -> dict[str, Demand]:
    """Poll for ready runs for up to a second. Returning to the event loop each time would cost more than the query."""
    for _ in range(round(1 / POLL_S)):
        if dispatch.any_ready():
            return dispatch.ready_demands()
        time.sleep(POLL_S)
    return {}


def _look_for_commands() -> set[str]:
    for _ in range(round(1 / POLL_S)):
        if node_ids := commands.nodes_with_ready_commands():
            return node_ids
        time.sleep(POLL_S)
    return set()


def _node_for(authorization: str) -> Node | None:
    token = token_from_header(authorization)
    return token.node if token else None


async def _wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
