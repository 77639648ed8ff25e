"""The launcher's loop: tell the server what the provider shows, and make the provider match the server's answer.

It keeps nothing on disk. The server's rows and the provider's list are enough to pick up after any crash.
"""

import logging
import queue
import re
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.errors import Refused
from autolab.common.protocol import ProviderState
from autolab.compute.provider import ListedMachine, Order, Provider

ASK_EVERY_S = 2
logger = logging.getLogger(__name__)


class Launcher:
    """Provider commands can take minutes, so each has a thread. Only the main thread changes state, via `_events`."""

    def __init__(self, client: Client, route: str, identity: str, provider: Provider, prefix: str, list_s: float):
        self._client, self._route, self._identity = client, route, identity
        self._provider, self._prefix, self._list_every_s = provider, prefix, list_s
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

        self._keep: set[str] | None = None  # The machines that the server wants kept. None until it has answered.
        self._release: set[str] = set()
        self._is_open, self._is_offline = True, False
        self._refusal: Refused | None = None

        self._listed: set[str] = set()  # The machines that exist at the provider, or may.
        self._launching: set[str] = set()
        self._ending: set[str] = set()
        self._retry_end_at: dict[str, float] = {}  # For each machine that was told to shut down, when to retry.
        self._list_at, self._is_listing, self._has_listed = 0.0, False, False

        # States to send to the server, with when each was seen.
        self._unreported: dict[tuple[str, ListedMachine], float] = {}
        self._problems = {"list": "", "down": ""}
        self._stop_request: dict[str, bool] | None = None
        self._is_aborting = False  # If set, every machine is shut down, whatever the server says.

    def drain(self) -> None:
        """Start no more machines, and exit once they have all been shut down."""
        self._events.put(partial(self._ask_to_stop, now=False))

    def abort(self) -> None:
        """Shut every machine down now, even if the server is unreachable."""
        self._events.put(partial(self._ask_to_stop, now=True))

    def _ask_to_stop(self, *, now: bool) -> None:
        self._stop_request = {"now": now}
        self._is_aborting |= now

    def serve(self) -> None:
        while True:
            if self._refusal is None:
                self._exchange()
            if self._is_done():
                break
            self._end_unwanted()
            self._list_if_due()
            self._await_events()
        if self._refusal:
            raise self._refusal
        if self._listed:
            raise Refused(f"These may still exist: {', '.join(sorted(self._listed))}. {self._problem}")

    @property
    def _problem(self) -> str:
        return self._problems["list"] or self._problems["down"]

    def _is_done(self) -> bool:
        if self._launching or self._ending or not self._has_listed:
            return False
        if self._is_aborting and self._problem and self._listed <= self._retry_end_at.keys():
            return True
        if self._is_aborting and (self._is_offline or self._refusal):
            return not self._listed
        return not (self._is_open or self._keep or self._release or self._listed)

    def _await_events(self) -> None:
        try:
            self._events.get(timeout=min(ASK_EVERY_S, self._list_every_s))()
            while True:
                self._events.get_nowait()()
        except queue.Empty:
            pass

    def _exchange(self) -> None:
        sightings = [
            {"name": name, **asdict(seen), "age_s": max(0, time.time() - at)}
            for (name, seen), at in sorted(self._unreported.items(), key=lambda item: item[1])
        ]
        try:
            if self._stop_request:
                self._client.json("POST", f"{self._route}stop/", json=self._stop_request, timeout_s=20)
                self._stop_request = None
            body = {"launcher": self._identity, "sightings": sightings, "problem": self._problem}
            orders = self._client.json("POST", f"{self._route}exchange/", json=body, timeout_s=20)
        except Unreachable as error:
            if not self._is_offline:
                logger.warning("%s. Machines carry on, and end themselves when idle.", str(error).partition(". ")[0])
            self._is_offline = True
        except Rejected as error:
            if error.status == 409:
                raise
            logger.warning("The server refuses this pool, so its machines go back. %s", error)
            self._refusal, self._is_aborting = error, True
        else:
            self._unreported, self._is_offline, self._is_open = {}, False, orders["is_open"]
            self._keep, self._release = set(orders["keep"]), set(orders["release"])
            for order in orders["launch"]:
                self._launch(Order(order["name"], order["node"], order["join_token"]))

    def _in_background(self, command: Callable[[], object], then: Callable[[str], None]) -> None:
        """Run `command` in a thread. The main thread then calls `then` with its error message, or an empty string."""

        def work() -> None:
            problem = "The launcher failed. Its output says how."
            try:
                command()
                problem = ""
            except (Refused, OSError) as error:
                problem = str(error)[:900]
            finally:
                self._events.put(partial(then, problem))

        threading.Thread(target=work, daemon=True).start()

    def _launch(self, order: Order) -> None:
        def then(problem: str) -> None:
            self._launching.remove(order.name)
            self._listed.add(order.name)
            self._retry_end_at.pop(order.name, None)
            self._list_at = 0
            if problem:
                logger.warning("%s", problem)
                self._keep = (self._keep or set()) - {order.name}
            state = ProviderState.BROKEN if problem else ProviderState.LAUNCHED
            self._unreported[order.name, ListedMachine(state, problem)] = time.time()

        logger.info("Starting %s as %s.", order.node, order.name)
        self._launching.add(order.name)
        self._in_background(partial(self._provider.up, order), then)

    def _end_unwanted(self) -> None:
        """Shut down the machines that the server does not want. Until it has answered once, that is unknown."""
        if self._keep is not None or self._is_aborting:
            wanted = set() if self._is_aborting else self._keep or set()
            for name in (self._listed | self._launching) - wanted - self._ending:
                if time.monotonic() >= self._retry_end_at.get(name, 0):
                    self._end(name)

    def _end(self, name: str) -> None:
        def then(problem: str) -> None:
            self._ending.remove(name)
            if problem and problem != self._problems["down"]:
                logger.warning("%s", problem)
            self._retry_end_at[name], self._problems["down"] = time.monotonic() + self._list_every_s, problem
            self._list_at = 0

        if name not in self._retry_end_at:
            logger.info("Giving back %s.", name)
        self._ending.add(name)
        self._in_background(partial(self._provider.down, name), then)

    def _list_if_due(self) -> None:
        if self._is_listing or time.monotonic() < self._list_at:
            return
        # A machine that is missing from a list is gone only if its launch had ended before the list was asked for.
        expected = ((self._keep or set()) | self._release | self._listed) - self._launching
        found: dict[str, ListedMachine] = {}

        def then(problem: str) -> None:
            if problem and problem != self._problems["list"]:
                logger.warning("%s", problem)
            self._is_listing, self._has_listed, self._problems["list"] = False, True, problem
            if not problem:
                self._apply_listing(found, expected)

        self._is_listing, self._list_at = True, time.monotonic() + self._list_every_s
        self._in_background(lambda: found.update(self._provider.list(self._prefix)), then)

    def _apply_listing(self, found: dict[str, ListedMachine], expected: set[str]) -> None:
        ours = {name: seen for name, seen in found.items() if re.fullmatch(f"{self._prefix}[0-9a-f]{{8}}", name)}
        alive = {name: seen for name, seen in ours.items() if seen.state != ProviderState.GONE}
        gone = {name: ours.get(name, ListedMachine(ProviderState.GONE)) for name in expected - alive.keys()}
        self._listed = (self._listed | alive.keys()) - gone.keys()
        self._retry_end_at = {name: at for name, at in self._retry_end_at.items() if name not in gone}
        self._unreported = (
            dict.fromkeys(gone.items(), time.time()) | self._unreported | dict.fromkeys(alive.items(), time.time())
        )
        if not self._retry_end_at:
            self._problems["down"] = ""
