"""The long polls on which nodes wait for runs and for commands: raw ASGI routes that hold no thread or connection.

They assign nothing. Status 204 tells the node to claim, because there may be work. Status 202 tells it to poll again.
"""

import asyncio
import contextlib
import gc
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs

from django.conf import settings
from django.db import DatabaseError

from autolab.climbs.core.api.authentication import digest_in_header
from autolab.climbs.fleet.actions import routine
from autolab.climbs.fleet.api.batches import Batcher, query_in
from autolab.climbs.fleet.queries import commands, dispatch
from autolab.climbs.fleet.rules.placement import Demand, Offer, place
from autolab.climbs.models import Attachment, Node

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Poll = tuple[str, list[str]]
"""The digest of a node's token, and its free GPUs."""

PATH = "/api/v1/node/wait"
COMMANDS_PATH = "/api/v1/node/commands/wait"
POLL_S = 0.05
LARGE_FLEET, LARGE_FLEET_POLL_S = 100, 0.015
"""Looking more often costs a few percent of a core, which only a small server would notice."""
CLAIM_WITHIN_S = 1.0
COLLECT_AFTER_OBJECTS, MORE_FOR_EACH_WAITER = gc.get_threshold()[0], 25
"""Collecting garbage stalls every request while it walks those that wait, so a large fleet must do it seldom."""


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
        self._admit = Batcher(self._waiters_for, rest=10)
        self._poll_thread = ThreadPoolExecutor(1, "long poll query")

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        free_gpus = parse_qs(scope["query_string"].decode("latin-1")).get("gpu", [])
        try:
            waiter = await self._admit((digest_in(scope), free_gpus))
            status = 401
        except DatabaseError:
            waiter, status = None, 503
        if waiter:
            await self._wait(waiter, receive)
            status = 204 if waiter.woken.is_set() else 202
        await send({"type": "http.response.start", "status": status, "headers": [(b"content-length", b"0")]})
        await send({"type": "http.response.body"})

    def _waiters_for(self, polls: Sequence[Poll]) -> list[Waiter | None]:
        nodes, attachments = _nodes_of(polls), defaultdict(list)
        routine.keep_alive([node.id for node in nodes.values()])
        for attachment in Attachment.objects.filter(node__in=[node.id for node in nodes.values()]).order_by():
            attachments[attachment.node_id].append(attachment)
        found = ((nodes.get(digest), free_gpus) for digest, free_gpus in polls)
        return [
            Waiter(node.id, dispatch.offer_of(node, attachments[node.id], gpus)) if node else None
            for node, gpus in found
        ]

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
        gc.set_threshold(COLLECT_AFTER_OBJECTS + MORE_FOR_EACH_WAITER * len(self._waiters))
        every_s = LARGE_FLEET_POLL_S if len(self._waiters) > LARGE_FLEET else POLL_S
        self.wake_for(await query_in(self._poll_thread, lambda: _look_for_runs(every_s)))

    @property
    def expects_claims(self) -> bool:
        """Whether a node has just been woken for a run."""
        return any(time.monotonic() - at < CLAIM_WITHIN_S / 4 for at in self._offered_at.values())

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

    def _waiters_for(self, polls: Sequence[Poll]) -> list[Waiter | None]:
        nodes = _nodes_of(polls)
        return [
            Waiter(node.id, dispatch.offer_of(node, [], [])) if (node := nodes.get(digest)) else None
            for digest, _ in polls
        ]

    async def _look(self) -> None:
        for node_id in await query_in(self._poll_thread, _look_for_commands):
            if waiter := self._waiters.pop(node_id, None):
                waiter.woken.set()


def _look_for_runs(every_s: float) -> dict[str, Demand]:
    """Poll for ready runs for up to a second. Returning to the event loop each time would cost more than the query."""
    for _ in range(round(1 / every_s)):
        if dispatch.any_ready():
            return dispatch.ready_demands()
        time.sleep(every_s)
    return {}


def _look_for_commands() -> set[str]:
    for _ in range(round(1 / POLL_S)):
        if node_ids := commands.nodes_with_ready_commands():
            return node_ids
        time.sleep(POLL_S)
    return set()


def digest_in(scope: Message) -> str:
    return digest_in_header(dict(scope["headers"]).get(b"authorization", b"").decode("latin-1"))


def _nodes_of(polls: Sequence[Poll]) -> dict[str, Node]:
    return {vars(node)["digest"]: node for node in routine.nodes_with({digest for digest, _ in polls})}


async def _wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
