"""The node's main loop: claim runs while a slot is free, and keep their leases alive."""

import contextlib
import logging
import math
import queue
import threading
import time
from typing import Any

from autolab.common.client import Rejected, Unreachable
from autolab.common.errors import Refused
from autolab.common.protocol import Assignment, Ending
from autolab.node_agent import standby
from autolab.node_agent.execution import Report
from autolab.node_agent.health import NodeHealth
from autolab.node_agent.layout import Layout
from autolab.node_agent.leased_run import LeasedRun
from autolab.node_agent.registration import Registration, Setup

RETRY_S = 1
HEAD_START_S = 0.15
"""For the next claim, which would otherwise wait at the server behind this report and its verdict."""
LOOK_AGAIN_S = 3
POLLS_BETWEEN_LOOKS = 15
REST_AFTER_FAULT_S = 5
SAMPLE_GPUS_EVERY_S = 2
logger = logging.getLogger(__name__)


class Daemon:
    def __init__(self, registration: Registration, layout: Layout, setup: Setup) -> None:
        self.client, self.layout, self.setup = registration.client, layout, setup
        self._heartbeat_s, self._condition = registration.heartbeat_s, NodeHealth(layout, setup)
        self._held: dict[str, LeasedRun] = {}
        self._news: queue.SimpleQueue[None] = queue.SimpleQueue()  # Unlike an Event, safe to use in a signal handler.
        self._waiting_with: list[str] | None = None
        self._rest_until, self._has_run = 0.0, False
        self._is_draining = self._is_aborting = self._is_cut_off = False
        self._refusal: Refused | None = None

    @property
    def running(self) -> list[LeasedRun]:
        return [held for held in list(self._held.values()) if not held.executed.is_set()]

    def drain(self) -> None:
        """Take nothing new, and end once the runs in hand are reported."""
        self._is_draining = True
        self._news.put(None)

    def abort(self) -> None:
        """End the runs in hand too. They go back into the queue."""
        self._is_aborting = True
        self.drain()

    def serve(self) -> None:
        for held in LeasedRun.left_behind(self.layout, self.client, self.setup.wrap):
            self._hold(held, "Picked up")
        for duty in (self._beat, self._sample_gpus):
            threading.Thread(target=duty, daemon=True).start()
        if math.isfinite(self.setup.idle_exit_s):
            threading.Thread(target=self._end_when_idle, daemon=True).start()
        while self._held or not self._is_draining:
            if self._is_aborting:
                for held in list(self._held.values()):
                    held.aborted.set()
            pause_s = RETRY_S if self._is_draining else self._claim()
            with contextlib.suppress(queue.Empty):
                self._news.get(timeout=pause_s)
        if self._refusal:
            raise self._refusal

    def _claim(self) -> float | None:
        """Take one run if there is room for it. Returns how long to pause for news before trying again."""
        running = self.running
        if len(running) >= self.setup.slots or time.monotonic() < self._rest_until:
            return RETRY_S
        self._condition.look(running)
        in_use = {*self._condition.taken_gpus, *(gpu for held in running for gpu in held.assignment.gpus)}
        free_gpus = [gpu.name for gpu in self.setup.gpus if gpu.name not in in_use]
        if reply := self._call("node/claim/", free_gpus=free_gpus, holding=list(self._held)):
            slot = min(set(range(self.setup.slots)) - {held.slot for held in running})
            self._hold(LeasedRun(self.layout, self.client, Assignment.of(reply), slot, self.setup.wrap), "Started")
            return 0
        if not running:
            standby.dismiss_all()
        if self._is_cut_off or self._is_draining:
            return RETRY_S
        if self._waiting_with != free_gpus:
            self._waiting_with = free_gpus
            threading.Thread(target=self._long_poll, args=[free_gpus], daemon=True).start()
        return LOOK_AGAIN_S if self._condition.problem or self._condition.taken_gpus else None

    def _long_poll(self, free_gpus: list[str]) -> None:
        try:
            for _ in range(POLLS_BETWEEN_LOOKS):
                reply = self.client.request("GET", "node/wait", params={"gpu": free_gpus}, timeout_s=45)
                if reply.status_code != 202 or self._waiting_with is not free_gpus:
                    break
        except Refused:
            time.sleep(RETRY_S)
        if self._waiting_with is free_gpus:
            self._waiting_with = None
        self._news.put(None)

    def _hold(self, held: LeasedRun, verb: str) -> None:
        logger.info("%s run %s of %s in slot %d.", verb, held.assignment.run[:8], held.assignment.project, held.slot)
        self._held[held.assignment.run] = held
        threading.Thread(target=self._see_through, args=[held], daemon=True).start()

    def _see_through(self, held: LeasedRun) -> None:
        def on_slot_free(report: Report) -> None:
            self._has_run = True
            if report["ending"] == Ending.MACHINE_FAULT:
                self._rest_until = time.monotonic() + REST_AFTER_FAULT_S  # So that other nodes get the run first.
            summary = f"{report['ending'].replace('_', ' ')} {report['measurement']['score'] or ''}".strip()
            logger.info("%s", f"Run {held.assignment.run[:8]} ended: {summary}. {report['detail']}".strip())
            self._news.put(None)
            time.sleep(HEAD_START_S)

        try:
            held.see_through(on_slot_free)
        finally:
            del self._held[held.assignment.run]
            self._news.put(None)

    def _beat(self) -> None:
        while True:
            held_runs = dict(self._held)
            if held_runs:
                reply = self._call(
                    "node/heartbeat/", attempts={run: h.assignment.attempt for run, h in held_runs.items()}
                )
                for run in reply["lost"] if reply else ():
                    held_runs[run].aborted.set()
            time.sleep(self._heartbeat_s)

    def _end_when_idle(self) -> None:
        """A report that the server is not there to take keeps no machine running either."""
        busy_at = time.monotonic()
        while time.monotonic() < busy_at + self.setup.idle_exit_s:
            time.sleep(0.2)
            if self.running or self._has_run:
                busy_at, self._has_run = time.monotonic(), False
        logger.info("Nothing to run for %g s, so this node ends.", self.setup.idle_exit_s)
        self.abort()

    def _sample_gpus(self) -> None:
        while self.setup.gpus:
            self._condition.record_gpu_use(self.running)
            time.sleep(SAMPLE_GPUS_EVERY_S)

    def _call(self, route: str, **body: object) -> Any:
        """The server's reply, or None if there was none."""
        problem = "It is finishing its runs, and will then stop." if self._is_draining else self._condition.problem
        body |= {"problem": problem, "taken_gpus": self._condition.taken_gpus}
        try:
            reply = self.client.json("POST", route, json=body, timeout_s=20)
        except Unreachable as error:
            if not self._is_cut_off:
                logger.warning("%s Runs go on, and this node keeps trying.", str(error).partition(". ")[0] + ".")
            self._is_cut_off = True
            return None
        except Rejected as error:
            self._give_up(error)
            return None
        if self._is_cut_off:
            logger.info("The server is back.")
        self._is_cut_off = False
        return reply

    def _give_up(self, error: Rejected) -> None:
        """Without a token no run could be reported. After any other refusal, those in hand still can."""
        if error.status == 401:
            cause = "It was removed, its token was revoked, or another machine took its name."
            self._refusal = Refused(f"The server no longer accepts this node. {cause}")
            self.abort()
        else:
            self._refusal = error
            self.drain()
