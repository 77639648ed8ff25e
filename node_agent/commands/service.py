"""Claiming the commands that the server has for this node, and giving each a tree and any GPUs.

The sessions of coding agents arrive in the same claim.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from autolab.common.client import Client
from autolab.common.errors import Refused
from autolab.common.protocol import CommandOrder, SessionOrder
from autolab.node_agent.agents.claimed import ClaimedSession
from autolab.node_agent.agents.service import Sessions
from autolab.node_agent.commands.claimed import ClaimedCommand, not_started
from autolab.node_agent.layout import Layout
from autolab.node_agent.prep import POLL_S
from autolab.node_agent.registration import Setup
from autolab.node_agent.turns import Turn, Turns

RETRY_S = 1
MIN_AT_ONCE = 2
logger = logging.getLogger(__name__)


class CommandService:
    def __init__(self, layout: Layout, client: Client, setup: Setup, turns: Turns, wake: Callable[[], None]) -> None:
        """`wake` tells the daemon that a command wants GPUs, or has ended."""
        self._layout, self._client, self._setup, self._turns, self._wake = layout, client, setup, turns, wake
        self._changed = threading.Condition()
        self.held: dict[str, ClaimedCommand] = {}
        self._sessions = Sessions(layout, client, setup, turns, wake)
        self.is_draining = False

    def start(self) -> None:
        for command in ClaimedCommand.recover(self._layout, self._client, self._setup):
            self._start(command, self._turns.join(is_timed=False, has_begun=True) if command.stage.has_begun else None)
        self._sessions.recover()
        if self._setup.shell:
            threading.Thread(target=self._claim_forever, daemon=True).start()

    def abort(self) -> None:
        for claimed in self._all:
            claimed.aborted.set()

    @property
    def is_busy(self) -> bool:
        return bool(self._all)

    @property
    def _all(self) -> list[ClaimedCommand | ClaimedSession]:
        return [*self._commands, *list(self._sessions.held.values())]

    @property
    def _commands(self) -> list[ClaimedCommand]:
        return list(self.held.values())

    @property
    def gpus_in_use(self) -> list[str]:
        return [gpu for command in self._commands for gpu in command.gpus]

    @property
    def slots_in_use(self) -> int:
        return sum(bool(command.gpus) for command in self._commands)

    @property
    def folders_in_use(self) -> list[Path]:
        return [folder for claimed in self._all if claimed.scratch for folder in claimed.scratch.folders_in_use]

    @property
    def wants_slot(self) -> bool:
        """Whether a command is waiting for a slot. It goes before the next run."""
        return any(map(_lacks_gpus, self._commands))

    def offer_slot(self, free_gpus: Sequence[str]) -> bool:
        """Give a free slot to the command that has waited longest, if there are enough GPUs for it."""
        with self._changed:
            first = next(filter(_lacks_gpus, self._commands), None)
            if first is None or len(free_gpus) < first.order.gpus:
                return False
            first.gpus = list(free_gpus[: first.order.gpus])
            self._changed.notify_all()
            return True

    def _claim_forever(self) -> None:
        while not self.is_draining:
            try:
                self._claim()
                while self._client.request("GET", "node/commands/wait", timeout_s=45).status_code == 202:
                    pass
            except Refused:  # The daemon's own requests report an outage, or that this node was removed.
                time.sleep(RETRY_S)

    def _claim(self) -> None:
        orders = self._client.post("node/commands/claim/", holding=[claimed.order.id for claimed in self._all])
        for sent in orders["sessions"]:
            self._sessions.add(SessionOrder.of(sent))
        for sent in orders["commands"]:
            order = CommandOrder.of(sent)
            start_by = time.time() + order.start_within_s
            command = ClaimedCommand(self._layout, self._client, self._setup, order, start_by)
            with contextlib.suppress(OSError):  # It is saved again before it starts, and a failure is reported then.
                command.save()
            self._start(command, None)

    def _start(self, command: ClaimedCommand, turn: Turn | None) -> None:
        self.held[command.order.id] = command
        threading.Thread(target=self._run_to_end, args=[command, turn], daemon=True).start()
        if command.order.gpus:
            self._wake()

    def _run_to_end(self, command: ClaimedCommand, turn: Turn | None) -> None:
        try:
            if turn or self._await_seat(command):
                with turn or self._turns.join(is_timed=False) as own_turn:
                    report = command.execute(own_turn)
            else:
                report = not_started(f"The node had no free {'GPU' if _lacks_gpus(command) else 'place'} in time.")
            ending = report["ending"].replace("_", " ")
            logger.info("Command %s of %s ended: %s.", command.order.id[:8], command.order.setup.project, ending)
            command.deliver(report)
        finally:
            with self._changed:
                del self.held[command.order.id]
                self._changed.notify_all()
            if command.order.gpus or self.is_draining:
                self._wake()

    def _await_seat(self, command: ClaimedCommand) -> bool:
        """Wait for any GPUs, and for one of the few trees that commands run in. Returns False if it took too long."""
        seats = set(range(max(MIN_AT_ONCE, self._setup.slots)))
        with self._changed:
            while self._setup.shell and not command.is_overdue:
                if (free := seats - {other.seat for other in self._commands}) and not _lacks_gpus(command):
                    command.take_seat(min(free), command.gpus)
                    return True
                self._changed.wait(POLL_S)
        return False


def _lacks_gpus(command: ClaimedCommand) -> bool:
    return len(command.gpus) < command.order.gpus
