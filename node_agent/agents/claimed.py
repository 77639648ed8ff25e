"""A coding agent's session that this node has claimed: preparing its checkout, and supervising its runner."""

import contextlib
import json
import logging
import os
import pickle
import shutil
import sys
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Self

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.errors import Refused
from autolab.common.home import write_private
from autolab.common.protocol import CommandEnding, SessionEnding, SessionOrder
from autolab.common.text import plain
from autolab.node_agent import fetching
from autolab.node_agent.agents.endings import Ended
from autolab.node_agent.agents.launch import Brief, Launch
from autolab.node_agent.commands.claimed import RETRY_S, limits_for
from autolab.node_agent.commands.scratch import Scratch
from autolab.node_agent.layout import Layout
from autolab.node_agent.prep import POLL_S, Aborted
from autolab.node_agent.registration import Setup
from autolab.node_agent.stage import Exit, Stage
from autolab.node_agent.turns import Turn
from autolab.node_agent.worktree import WorkTree

SPARE_S = 600
"""The runner keeps to the time limit itself, less any wait for the server. The supervisor's is this much later."""
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """What the runner is given."""

    url: str
    order: SessionOrder
    launch: Launch
    tree: WorkTree

    def route(self, name: str) -> str:
        return f"agent-sessions/{self.order.id}/{name}/"


class ClaimedSession:
    def __init__(self, layout: Layout, client: Client, setup: Setup, order: SessionOrder, seat: int) -> None:
        self._layout, self._client, self._setup, self.order, self.seat = layout, client, setup, order, seat
        self.folder = layout.sessions / order.id
        self.stage, self._log = Stage(self.folder / "stage"), self.folder / "log"
        self.scratch = Scratch(layout, order, f"agent-{seat}", self.folder, setup.wrap, setup.policy.is_for_all)
        self.aborted = threading.Event()

    @classmethod
    def recover(cls, layout: Layout, client: Client, setup: Setup) -> Iterator[Self]:
        """The sessions whose runners an earlier daemon started. The server sends any others again."""
        for folder in sorted(layout.sessions.glob("*")):
            if Stage(folder / "stage").has_begun:
                saved = json.loads((folder / "order.json").read_text())
                yield cls(layout, client, setup, SessionOrder.of(saved["order"]), saved["seat"])
            else:
                shutil.rmtree(folder, ignore_errors=True)

    def execute(self, turn: Turn) -> Ended:
        """The result counts only if the runner could not report an ending itself."""
        try:
            with self._heartbeats():
                if not self.stage.has_begun:
                    self._begin(turn)
                while (ended := self.stage.wait(POLL_S)) is None:
                    if self.aborted.is_set():
                        self.stage.stop("interrupted")
            return self._meaning_of(ended)
        except Aborted:
            return Ended(SessionEnding.LOST, "Its node was stopped.")
        except Ended as ended:
            return ended
        except Exception as error:
            logger.warning("Session %s failed: %s", self.order.id[:8], error, exc_info=not isinstance(error, OSError))
            return Ended(SessionEnding.CRASHED, f"Its checkout could not be prepared: {plain(str(error))[:300]}")

    def _begin(self, turn: Turn) -> None:
        order, setup = self.order, self._setup
        if order.agent not in setup.agents or not setup.shell:
            raise Ended(SessionEnding.LOST, "Its node no longer offers it.")
        while not turn.wait(POLL_S):
            if self.aborted.is_set():
                raise Aborted
        saved = {"order": asdict(replace(order, prompt="")), "seat": self.seat}
        write_private(self.folder / "order.json", json.dumps(saved))
        fetching.fetch(self._client, self._layout.repository(order.setup), order.setup, self.aborted)
        self.scratch.set_up()
        prompt = "\n\n".join([order.prompt, *(self.scratch.notes if order.may_run else [])])
        brief = Brief(prompt, order.tools, order.may_run, order.timeout_s, order.max_tool_calls)
        variables, sandbox = self.scratch.variables(gpus=[]), self.scratch.sandbox(setup.shell_reads, has_gpus=False)
        launch = Launch(setup.agents[order.agent], brief, setup.shell, sandbox, variables, setup.wrap)
        (plan := self.folder / "plan").touch(0o600)
        plan.write_bytes(pickle.dumps(Plan(self._client.url, order, launch, self.scratch.tree)))
        command = [sys.executable, "-P", "-m", "autolab.node_agent.agents.runner", str(plan)]
        self.stage.begin(command, self.folder, os.environ, self._log, 2 * order.timeout_s + SPARE_S, limits_for(setup))

    @contextlib.contextmanager
    def _heartbeats(self) -> Iterator[None]:
        """The runner reports too. But it may have to wait for a timed run, and a busy machine gives it little time."""
        done = threading.Event()

        def beat() -> None:
            while not done.wait(self.order.heartbeat_s):
                with contextlib.suppress(Refused):
                    if self._report() and not self.stage.has_begun:
                        self.aborted.set()

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _report(self, **news: object) -> str:
        """Returns the session's ending, if it has ended."""
        try:
            own = Client(self._client.url, self.order.token)
            return str(own.post(f"agent-sessions/{self.order.id}/report/", **news)["ending"])
        except Rejected as error:
            logger.warning("The server refused a report on session %s: %s", self.order.id[:8], error)
            return SessionEnding.STOPPED

    def _meaning_of(self, ended: Exit) -> Ended:
        if ended.reason == "interrupted":
            return Ended(SessionEnding.LOST, "Its node was stopped.")
        if ended.reason in ("vanished", CommandEnding.TIMED_OUT):
            return Ended(SessionEnding.LOST)
        if ended.reason != CommandEnding.EXITED:
            return Ended(SessionEnding.OVER_LIMIT, f"The node's reason: {ended.reason.replace('_', ' ')}.")
        if ended.exit_code:
            logger.warning("The runner of session %s failed. %s", self.order.id[:8], self._log.read_text()[-3000:])
        return Ended(SessionEnding.CRASHED, "AutoLab's own process for it failed. The node's output says why.")

    def deliver(self, ended: Ended) -> str:
        """Returns the ending that the server has. If this node is stopped first, the next daemon reports instead."""
        while True:
            try:
                ending = self._report(ended={"ending": ended.ending, "detail": ended.detail})
            except Unreachable:
                if self.aborted.wait(RETRY_S):
                    return ended.ending
            else:
                shutil.rmtree(self.folder, ignore_errors=True)
                return ending
