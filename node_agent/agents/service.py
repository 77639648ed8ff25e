"""The coding agents' sessions that this node holds."""

import logging
import threading
from collections.abc import Callable
from itertools import count

from autolab.common.client import Client
from autolab.common.protocol import SessionOrder
from autolab.node_agent.agents.claimed import ClaimedSession
from autolab.node_agent.layout import Layout
from autolab.node_agent.registration import Setup
from autolab.node_agent.turns import Turn, Turns

logger = logging.getLogger(__name__)


class Sessions:
    def __init__(self, layout: Layout, client: Client, setup: Setup, turns: Turns, wake: Callable[[], None]) -> None:
        """`wake` tells the daemon that a session has ended."""
        self._layout, self._client, self._setup, self._turns, self._wake = layout, client, setup, turns, wake
        self.held: dict[str, ClaimedSession] = {}

    def recover(self) -> None:
        for session in ClaimedSession.recover(self._layout, self._client, self._setup):
            self._start(session)

    def add(self, order: SessionOrder) -> None:
        taken = {session.seat for session in list(self.held.values())}
        seat = next(seat for seat in count() if seat not in taken)
        self._start(ClaimedSession(self._layout, self._client, self._setup, order, seat))

    def _start(self, session: ClaimedSession) -> None:
        """An agent has a shell, so like a command it never works beside a run whose score is a time."""
        self.held[session.order.id] = session
        turn = self._turns.join(is_timed=False, has_begun=session.stage.has_begun, is_session=True)
        threading.Thread(target=self._run_to_end, args=[session, turn], daemon=True).start()

    def _run_to_end(self, session: ClaimedSession, turn: Turn) -> None:
        order = session.order
        try:
            with turn:
                ended = session.execute(turn)
            ending = session.deliver(ended).replace("_", " ")
            logger.info("Session %s of %s for %s ended: %s.", order.id[:8], order.agent, order.setup.project, ending)
        finally:
            del self.held[order.id]
            self._wake()
