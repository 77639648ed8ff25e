"""One session of a coding agent, as a client of the Agent Client Protocol."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any, cast

from acp import schema
from acp.connection import StreamEvent
from acp.core import ClientSideConnection, connect_to_agent
from acp.exceptions import RequestError
from acp.interfaces import Client
from acp.meta import PROTOCOL_VERSION
from pydantic import ValidationError

from autolab import __version__
from autolab.common.figures import time_in_words
from autolab.common.protocol import SessionEnding
from autolab.node_agent.agents import endings, process, tools
from autolab.node_agent.agents.endings import Ended
from autolab.node_agent.agents.launch import Launch
from autolab.node_agent.agents.transcript import Transcript

SILENT_SHARE = 1 / 3
"""An agent counts as hung once it has sent nothing for this share of the step's time limit."""
START_WITHIN_S = 120
LIST_TOOLS_WITHIN_S = 5
WATCH_EVERY_S = 0.2
CANCEL_WITHIN_S = 2

Ask = Callable[[str, str], Awaitable[str | None]]
"""Takes a tool's name and arguments, or no name and a plain reply. Returns the answer, or None if the step is over."""


class Session:
    def __init__(self, launch: Launch, transcript: Transcript, ask: Ask) -> None:
        self._launch, self._transcript, self._ask_step = launch, transcript, ask
        self._heard_at, self._asking, self._has_started = time.monotonic(), 0, False
        self._refused_hosts: list[str] = []
        self._turn_has_failed = False
        self.agent = ""
        """The name and version that the program gives itself."""

    async def run(self) -> Ended:
        """Returns once the step is over and the agent has ended its turn, or once the agent has failed."""
        launch, server = self._launch, tools.ToolServer(self._launch.brief.tools, self._call_tool)
        if missing := launch.program.why_missing:
            return Ended(SessionEnding.NOT_INSTALLED, missing)
        launch.make_home()
        async with process.started(launch, server.serve, self._note_refused_host) as agent:
            tasks = [asyncio.create_task(each) for each in (self._converse(agent, server), self._watch())]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                return self._explained(done.pop().result())
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    def _explained(self, ended: Ended) -> Ended:
        if self._refused_hosts and ended.ending in (SessionEnding.FAILED, SessionEnding.HUNG, SessionEnding.CRASHED):
            hosts = ", ".join(self._refused_hosts[:3])
            advice = f"It was kept from {hosts}. If that is its model's provider, allow it with `serve --agent-host`."
            ended.detail = ". ".join(filter(None, [ended.detail.rstrip(". \n"), advice]))
        return ended

    async def _converse(self, agent: process.Process, server: tools.ToolServer) -> Ended:
        connection = connect_to_agent(cast(Client, self), agent.child.stdin, agent.child.stdout, observers=[self._hear])
        try:
            session_id = await self._open(connection, server.describe(agent.tools_port, self._launch.sandbox.temporary))
            # Some agents connect in the background, and some only when prompted.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(server.was_listed.wait(), LIST_TOOLS_WITHIN_S)
            return await self._prompt_until_over(connection, session_id)
        except RequestError as error:
            return endings.from_error(error.code, str(error), error.data)
        except ValidationError:
            return Ended(SessionEnding.FAILED, "Its reply does not follow the Agent Client Protocol.")
        except OSError:
            return Ended(SessionEnding.CRASHED, await agent.last_words())
        finally:
            with contextlib.suppress(OSError):
                await connection.close()

    async def _open(self, connection: ClientSideConnection, server: schema.McpServerStdio) -> str:
        ours = schema.Implementation(name="autolab", version=__version__)
        hello = await connection.initialize(PROTOCOL_VERSION, schema.ClientCapabilities(), ours)
        self.agent = f"{hello.agent_info.name} {hello.agent_info.version}" if hello.agent_info else ""
        session = await connection.new_session(cwd=str(self._launch.sandbox.tree), mcp_servers=[server])
        self._has_started = True
        return session.session_id

    async def _prompt_until_over(self, connection: ClientSideConnection, session_id: str) -> Ended:
        prompt: str | None = self._launch.brief.prompt
        while prompt is not None:
            try:
                turn = await connection.prompt(
                    session_id=session_id, prompt=[schema.TextContentBlock(type="text", text=prompt)]
                )
            except asyncio.CancelledError:
                with contextlib.suppress(OSError, TimeoutError):
                    await asyncio.wait_for(connection.cancel(session_id=session_id), CANCEL_WITHIN_S)
                raise
            words = self._transcript.last_words
            if turn.stop_reason == "refusal":
                return Ended(SessionEnding.REFUSED, words)
            if self._turn_has_failed:
                return endings.from_error(0, words, None)
            if prompt := await self._ask("", words):
                self._transcript.note(prompt)
        return Ended(SessionEnding.DONE)

    async def _call_tool(self, name: str, arguments: str) -> str:
        answer = await self._ask(name, arguments)
        return "Your work is over. End your turn now, with no more calls." if answer is None else answer

    async def _ask(self, tool: str, text: str) -> str | None:
        self._asking += 1
        try:
            return await self._ask_step(tool, self._transcript.masked(text))
        finally:
            self._asking -= 1
            self._heard_at = time.monotonic()

    async def _watch(self) -> Ended:
        """The time that the agent spends waiting for the lab is not counted."""
        brief, worked_s = self._launch.brief, 0.0
        while True:
            before = time.monotonic()
            await asyncio.sleep(WATCH_EVERY_S)
            if self._asking:
                continue
            worked_s += time.monotonic() - before
            patience_s = min(brief.timeout_s * SILENT_SHARE, brief.timeout_s if self._has_started else START_WITHIN_S)
            if time.monotonic() - self._heard_at > patience_s:
                return Ended(SessionEnding.HUNG, f"It sent nothing for {time_in_words(patience_s)}.")
            if worked_s > brief.timeout_s:
                return Ended(SessionEnding.OVER_LIMIT, f"It had not finished after {time_in_words(brief.timeout_s)}.")
            if self._transcript.tool_calls > brief.max_tool_calls:
                return Ended(SessionEnding.OVER_LIMIT, f"It had not finished after {brief.max_tool_calls} tool calls.")

    def _hear(self, event: StreamEvent) -> None:
        self._heard_at = time.monotonic()
        if isinstance(result := event.message.get("result"), dict) and "stopReason" in result:
            self._transcript.add_tokens(result.get("usage"))

    def _note_refused_host(self, host: str) -> None:
        if host not in self._refused_hosts:
            self._refused_hosts.append(host)

    # The protocol library calls the two methods below.

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        self._transcript.add(update)
        self._turn_has_failed |= _marks_failed_turn(update)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Only ever for once, since the agent may save an answer of "always" in the person's own settings."""
        self._transcript.add(tool_call)
        wanted = "allow_once" if self._allows(tool_call.tool_call_id) else "reject_once"
        if option := next((each for each in options if each.kind == wanted), None):
            return schema.RequestPermissionResponse(
                outcome=schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            )
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _allows(self, call_id: str) -> bool:
        """The sandbox is what confines the agent. This only passes on the climb's `--shell` and `--internet`."""
        allowed = {"execute": self._launch.brief.may_run, "fetch": self._launch.sandbox.has_network}
        return allowed.get(self._transcript.kinds[call_id], True)


def _marks_failed_turn(update: object) -> bool:
    """Codex gives its provider's error as its own words, and ends its turn as usual. Only this tells the two apart."""
    match update:
        case schema.SessionInfoUpdate(field_meta={"codex": {"threadStatus": {"type": "systemError"}}}):
            return True
    return False
