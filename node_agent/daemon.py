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
from autolab.node_agent import delivery, standby
from autolab.node_agent.commands.service import CommandService
from autolab.node_agent.execution import Report
from autolab.node_agent.health import NodeHealth
from autolab.node_agent.kept_files import Keeper
from autolab.node_agent.layout import Layout
from autolab.node_agent.leased_run import LeasedRun
from autolab.node_agent.registration import Registration, Setup
from autolab.node_agent.turns import Turn, Turns

RETRY_S = 1
HEAD_START_S = 0.15
"""How long a report is delayed, so that the next claim does not wait at the server behind it and its verdict."""
LOOK_AGAIN_S = 3
POLLS_BETWEEN_LOOKS = 15
REST_AFTER_FAULT_S = 5
SAMPLE_GPUS_EVERY_S = 2
logger = logging.getLogger(__name__)


class Daemon:
    def __init__(self, registration: Registration, layout: Layout, setup: Setup) -> None:
        self.client, self.layout, self.setup = registration.client, layout, setup
        self._heartbeat_s, self._health = registration.heartbeat_s, NodeHealth(layout, setup)
        self._leased: dict[str, LeasedRun] = {}
        self._wakeups: queue.SimpleQueue[None] = (
            queue.SimpleQueue()
        )  # Unlike an Event, safe to use in a signal handler.
        self._waiting_with: list[str] | None = None
        self._paused_until, self._has_run = 0.0, False
        self._is_draining = self._is_aborting = self._is_offline = False
        self._refusal: Refused | None = None
        self._turns = Turns()
        self._keeper = Keeper(layout.kept, self.client, setup.keep_bytes, lambda: self._is_aborting)
        self._commands = CommandService(layout, self.client, setup, self._turns, lambda: self._wakeups.put(None))

    @property
    def running(self) -> list[LeasedRun]:
        return [leased for leased in list(self._leased.values()) if not leased.executed.is_set()]

    @property
    def _deliveries(self) -> list[delivery.Delivery]:
        return [leased.delivery for leased in list(self._leased.values())]

    @property
    def works_for_agent(self) -> bool:
        return self._commands.is_busy

    def drain(self) -> None:
        """Claim no more runs, and exit once the current ones are reported."""
        self._is_draining = self._commands.is_draining = True
        self._wakeups.put(None)

    def abort(self) -> None:
        """Drain, and interrupt the current runs too. They go back into the queue."""
        self._is_aborting = True
        self.drain()

    def serve(self) -> None:
        for leased in LeasedRun.recover(self.layout, self.client, self.setup.wrap, self.setup.policy):
            self._start_run(leased, "Picked up")
        self._commands.start()
        for loop in (self._send_heartbeats, self._sample_gpus, self._keeper.serve):
            threading.Thread(target=loop, daemon=True).start()
        if math.isfinite(self.setup.idle_exit_s):
            threading.Thread(target=self._end_when_idle, daemon=True).start()
        while self._leased or self._commands.is_busy or not self._is_draining:
            if self._is_aborting:
                for leased in list(self._leased.values()):
                    leased.aborted.set()
                self._commands.abort()
            pause_s = RETRY_S if self._is_draining else self._claim()
            with contextlib.suppress(queue.Empty):
                self._wakeups.get(timeout=pause_s)
        if self._refusal:
            raise self._refusal
        if not self._is_aborting:
            self._keeper.settle()

    def _claim(self) -> float | None:
        """Claim one run if a slot is free.

        Returns how long to wait before trying again, or None to wait until woken.
        """
        running = self.running
        if len(running) + self._commands.slots_in_use >= self.setup.slots or time.monotonic() < self._paused_until:
            return RETRY_S
        free_gpus = self._free_gpus(running)
        if self._commands.wants_slot:
            return 0 if self._commands.offer_slot(free_gpus) else RETRY_S
        if reply := self._call("node/claim/", free_gpus=free_gpus, holding=list(self._leased)):
            slot = min(set(range(self.setup.slots)) - {leased.slot for leased in running})
            leased = LeasedRun(self.layout, self.client, Assignment.of(reply), slot, self.setup.wrap, self.setup.policy)
            self._start_run(leased, "Started")
            return 0
        if not running:
            standby.dismiss_all()
        if self._is_offline or self._is_draining:
            return RETRY_S
        if self._waiting_with != free_gpus:
            self._waiting_with = free_gpus
            threading.Thread(target=self._long_poll, args=[free_gpus], daemon=True).start()
        return LOOK_AGAIN_S if self._health.problem or self._health.taken_gpus else None

    def _free_gpus(self, running: list[LeasedRun]) -> list[str]:
        lent = self._commands.gpus_in_use
        self._health.look(running, self._commands.folders_in_use, lent)
        in_use = {*self._health.taken_gpus, *lent, *(gpu for leased in running for gpu in leased.assignment.gpus)}
        return [gpu.name for gpu in self.setup.gpus if gpu.name not in in_use]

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
        self._wakeups.put(None)

    def _start_run(self, leased: LeasedRun, verb: str) -> None:
        logger.info(
            "%s run %s of %s in slot %d.", verb, leased.assignment.run[:8], leased.assignment.project, leased.slot
        )
        self._leased[leased.assignment.run] = leased
        has_begun = leased.execution.has_begun
        turn = self._turns.join(is_timed=True, has_begun=has_begun) if leased.assignment.is_timed else None
        threading.Thread(target=self._run_to_end, args=[leased, turn], daemon=True).start()

    def _run_to_end(self, leased: LeasedRun, turn: Turn | None) -> None:
        def on_slot_free(report: Report) -> None:
            self._has_run = True
            if report["ending"] == Ending.MACHINE_FAULT:
                self._paused_until = time.monotonic() + REST_AFTER_FAULT_S  # So that other nodes get the run first.
            score = report["measurement"]["score"]
            summary = report["ending"].replace("_", " ") + ("" if score is None else f" {score}")
            logger.info("%s", f"Run {leased.assignment.run[:8]} ended: {summary}. {report['detail']}".strip())
            self._wakeups.put(None)
            time.sleep(HEAD_START_S)

        try:
            leased.run_and_report(on_slot_free, turn)
        finally:
            del self._leased[leased.assignment.run]
            self._keeper.wake()
            self._wakeups.put(None)

    def _send_heartbeats(self) -> None:
        while True:
            leased_runs = dict(self._leased)
            is_busy = leased_runs or self._commands.is_busy or self._keeper.is_sending
            if is_busy or not self.setup.slots:  # Otherwise the long poll does this.
                held = {
                    run: each.assignment.attempt for run, each in leased_runs.items() if not each.delivery.is_reported
                }
                reply = self._call("node/heartbeat/", attempts=held)
                for run in reply["lost"] if reply else ():
                    leased_runs[run].give_up()
            time.sleep(self._heartbeat_s)

    def _end_when_idle(self) -> None:
        """Exit after `--idle-exit` with no run, even if a report is still waiting for an unreachable server."""
        busy_at = time.monotonic()
        while time.monotonic() < busy_at + self.setup.idle_exit_s:
            time.sleep(0.2)
            is_uploading = any(each.progressed_at > busy_at for each in self._deliveries)
            if self.running or self._has_run or self._commands.is_busy or self._keeper.is_sending or is_uploading:
                busy_at, self._has_run = time.monotonic(), False
        logger.info("Nothing to run for %g s, so this node ends.", self.setup.idle_exit_s)
        self._keeper.settle()
        self.abort()

    def _sample_gpus(self) -> None:
        while self.setup.gpus:
            self._health.record_gpu_use(self.running)
            time.sleep(SAMPLE_GPUS_EVERY_S)

    def _call(self, route: str, **body: object) -> Any:
        """The server's reply, or None if there was none."""
        problem = "It is finishing its runs, and will then stop." if self._is_draining else self._health.problem
        body |= {
            "problem": problem,
            "taken_gpus": self._health.taken_gpus,
            "backlog": delivery.backlog(self._deliveries),
        }
        try:
            reply = self.client.json("POST", route, json=body, timeout_s=20)
        except Unreachable as error:
            if not self._is_offline:
                logger.warning("%s Runs go on, and this node keeps trying.", str(error).partition(". ")[0] + ".")
            self._is_offline = True
            return None
        except Rejected as error:
            self._give_up(error)
            return None
        if self._is_offline:
            logger.info("The server is back.")
        self._is_offline = False
        return reply

    def _give_up(self, error: Rejected) -> None:
        """Shut down after a refusal. A 401 aborts the runs, which can no longer be reported. Others let them finish."""
        if error.status == 401:
            cause = "It was removed, its token was revoked, or another machine took its name."
            self._refusal = Refused(f"The server no longer accepts this node. {cause}")
            self.abort()
        else:
            self._refusal = error
            self.drain()
