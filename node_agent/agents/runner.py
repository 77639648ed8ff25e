"""The process that holds one session of a coding agent, between the agent and the server.

It runs under a supervisor, as `python -m autolab.node_agent.agents.runner FILE`, and needs nothing from the daemon. So
the daemon can be restarted meanwhile, and never loads the protocols' libraries.
"""

import asyncio
import contextlib
import pickle
import sys
import time
from pathlib import Path
from typing import Any

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.protocol import SessionEnding
from autolab.node_agent.agents import transcript
from autolab.node_agent.agents.changes import File, changes_in
from autolab.node_agent.agents.claimed import Plan
from autolab.node_agent.agents.endings import Ended
from autolab.node_agent.agents.session import Session

POLL_S = 0.1
SLOWEST_POLL_S = 1
END_TURN_WITHIN_S = 45
"""How long an agent gets to end its turn once its step is over. Some report their cost only then."""
DETAIL_CHARACTERS = 600
ENTRIES_AT_ONCE = 50
_BYTES = {"Content-Type": "application/octet-stream"}


class Runner:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._client = plan, Client(plan.url, plan.order.token)
        self._transcript = transcript.Transcript(plan.launch.secrets)
        self._asking, self._reporting = asyncio.Lock(), asyncio.Lock()
        self._requests, self._answer, self._ending = 0, dict[str, Any](), ""
        self._sent_usage: dict[str, float] = {}
        self._sent_files: dict[str, File] = {}

    async def run(self) -> None:
        session = asyncio.create_task(Session(self._plan.launch, self._transcript, self._ask).run())
        while not (session.done() or self._ending):
            await self._report()
            await asyncio.wait([session], timeout=min(SLOWEST_POLL_S, self._plan.order.heartbeat_s))
        await asyncio.wait([session], timeout=END_TURN_WITHIN_S if self._ending == SessionEnding.DONE else 0)
        session.cancel()
        await asyncio.wait([session])
        ended = None if session.cancelled() else self._as_json(session.result())
        while not await self._report(ended=ended):
            await asyncio.sleep(SLOWEST_POLL_S)

    def _as_json(self, ended: Ended) -> dict[str, str | None]:
        detail = " ".join(transcript.excerpt(self._transcript.masked(ended.detail), DETAIL_CHARACTERS).split())
        detail += "." if detail and detail[-1] not in ".!?" else ""
        resets_at = ended.resets_at.isoformat() if ended.resets_at else None
        return {"ending": ended.ending, "detail": detail, "resets_at": resets_at}

    async def _ask(self, tool: str, text: str) -> str | None:
        """A call that the agent gives up on still gets its answer, so that the two sides stay in step."""
        return await asyncio.shield(self._request(tool, text))

    async def _request(self, tool: str, text: str) -> str | None:
        async with self._asking:
            if self._ending:
                return None
            try:
                files = await asyncio.to_thread(self._send_changes)
            except Rejected as error:
                return f"Error: {error}"
            number, began = self._requests + 1, time.monotonic()
            request: dict[str, Any] | None = {"number": number, "tool": tool, "text": text, **files}
            while not self._ending and self._answer.get("number") != number:
                try:
                    request = None if await self._report(request=request) else request
                except Rejected as error:
                    return f"Error: {error}"
                await asyncio.sleep(min(POLL_S + (time.monotonic() - began) / 10, SLOWEST_POLL_S))
            self._requests = number
            return None if self._ending else str(self._answer["text"])

    def _send_changes(self) -> dict[str, list[str]]:
        """Every request says how the checkout differs, so the step's other tools see the same files."""
        plan = self._plan
        if not plan.order.may_edit:
            return {}
        changes = changes_in(plan.tree, plan.order.setup, plan.launch.secrets)
        for path, file in changes.changed.items():
            while self._sent_files.get(path) != file and not self._ending:
                with contextlib.suppress(Unreachable):
                    place = {"path": path, "is_executable": file.is_executable}
                    self._client.request("POST", plan.route("files"), params=place, data=file.content, headers=_BYTES)
                    self._sent_files[path] = file
                    continue
                time.sleep(SLOWEST_POLL_S)
        return {"changed": list(changes.changed), "deleted": changes.deleted, "unsent": changes.unsent}

    async def _report(self, **news: object) -> bool:
        """Send what is new, and read the reply. Returns False if that must be tried again."""
        async with self._reporting:
            entries, usage = dict(list(self._transcript.unsent().items())[:ENTRIES_AT_ONCE]), self._transcript.usage
            news |= {"entries": transcript.as_json(entries), "usage": None if usage == self._sent_usage else usage}
            try:
                reply = await asyncio.to_thread(self._client.post, self._plan.route("report"), **news)
            except Unreachable:
                return False
            except Rejected as error:
                if error.status not in (401, 409):
                    raise
                reply = {"answer": {}, "ending": SessionEnding.STOPPED}
            self._transcript.mark_sent(entries)
            self._sent_usage, self._answer, self._ending = usage, reply["answer"], reply["ending"]
            return True


if __name__ == "__main__":
    asyncio.run(Runner(pickle.loads(Path(sys.argv[1]).read_bytes())).run())
