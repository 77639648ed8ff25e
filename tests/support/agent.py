"""A scripted coding agent, on the real libraries of the Agent Client Protocol and of MCP.

As a program, it takes the folder of its own settings, where `Script` leaves each session's actions.
"""

import asyncio
import contextlib
import itertools
import json
import os
import sys
import time
from pathlib import Path

ROLES = {
    "propose_experiments": "plan",
    "submit_analysis": "analyze",
    "give_up": "code",
    "write_summary": "summarize",
    "split_question": "split",
    "submit_findings": "research",
    "write_report": "report",
    "note_facts": "notice",
    "ready": "doctor",
}
USUAL = {
    "analyze": [["call", "submit_analysis", {"explanation": "The curve is as expected."}]],
    "summarize": [["call", "write_summary", {}]],
    "notice": [["call", "note_facts", {}]],
    "doctor": [["call", "ready", {}]],
}
END_TURN, HANG, CRASH = ["end_turn"], ["hang"], ["crash"]


def tool(name, /, **arguments):
    return ["call", name, arguments]


def shell(command):
    return ["shell", command]


def say(text):
    return ["say", text]


def spend(usd):
    return ["spend", usd]


def fail(code, message, data=None):
    return ["fail", code, message, data]


class Script:
    """The test's side."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, itertools.count(100)
        folder.mkdir()

    @property
    def options(self):
        command = f"{sys.executable} -P {__file__} {self.folder}"  # Or `mcp` would be the file beside this one.
        return "--agent", f"scripted={command}", "--agent-settings", str(self.folder)

    def will(self, role, *actions):
        """What one session of this role does."""
        (self.folder / f"{role}-{next(self._numbers)}.todo").write_text(json.dumps(actions))

    def heard(self, role):
        """For each session, all that it was told: prompts, tools' answers and its commands' output."""
        logs = sorted(self.folder.glob(f"{role}-*.log"))
        return [[json.loads(line) for line in log.read_text().splitlines()] for log in logs]


class ScriptedAgent:
    def __init__(self, folder):
        self.folder, self.stack, self.ids = folder, contextlib.AsyncExitStack(), itertools.count()

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        about = schema.Implementation(name="scripted", version="1.0")
        return schema.InitializeResponse(protocol_version=protocol_version, agent_info=about)

    async def new_session(self, cwd, mcp_servers, **_):
        (server,) = mcp_servers
        parameters = mcp.StdioServerParameters(command=server.command, args=server.args)
        connected = asyncio.get_running_loop().create_future()

        async def hold():
            async with mcp.Client(parameters) as tools:
                connected.set_result(tools)
                await asyncio.Event().wait()

        self.holding = asyncio.create_task(hold())
        self.tools = await connected
        names = [each.name for each in (await self.tools.list_tools()).tools]
        role = next((role for mark, role in ROLES.items() if mark in names), "chat")
        self.actions, self.log = iter(self._take(role)), self.folder / f"{role}-{time.time_ns()}.log"
        self._note(names)
        return schema.NewSessionResponse(session_id="s")

    def _take(self, role):
        for todo in sorted(self.folder.glob(f"{role}-*.todo")):
            with contextlib.suppress(FileNotFoundError):
                return json.loads(todo.rename(todo.with_suffix(".taken")).read_text())
        return USUAL.get(role, [HANG])

    def _note(self, heard):
        with self.log.open("a") as log:
            log.write(json.dumps(heard) + "\n")

    async def prompt(self, session_id, prompt, **_):
        self._note(prompt[0].text)
        for verb, *arguments in self.actions:
            if verb in ("end_turn", "refusal"):
                return schema.PromptResponse(stop_reason=verb)
            await getattr(self, f"_{verb}")(*arguments)
        return schema.PromptResponse(stop_reason="end_turn")

    async def cancel(self, session_id, **_):
        pass

    async def _update(self, update):
        await self.client.session_update(session_id="s", update=update)

    async def _call(self, name, arguments):
        await self._update(schema.ToolCallStart(tool_call_id=str(next(self.ids)), title=f"mcp__autolab-step__{name}"))
        self._note((await self.tools.call_tool(name, arguments)).content[0].text)

    async def _shell(self, command):
        call = schema.ToolCallUpdate(tool_call_id=str(next(self.ids)), title=command, kind="execute")
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in kinds]
        answer = await self.client.request_permission(session_id="s", tool_call=call, options=options)
        if answer.outcome.option_id != "allow_once":
            return self._note(answer.outcome.option_id)
        pipes = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE}
        child = await asyncio.create_subprocess_exec("bash", "-lc", f"exec 2>&1; {command}", **pipes)
        output = (await child.communicate())[0].decode()
        self._note(output)
        content, status = (
            [schema.ContentToolCallContent(content=schema.TextContentBlock(text=output))],
            "failed" if child.returncode else "completed",
        )
        return await self._update(
            schema.ToolCallProgress(tool_call_id=call.tool_call_id, status=status, content=content)
        )

    async def _say(self, text):
        for at in range(0, len(text), 5):
            await self._update(schema.AgentMessageChunk(content=schema.TextContentBlock(text=text[at : at + 5])))

    async def _spend(self, usd):
        await self._update(schema.UsageUpdate(used=1, size=9, cost=schema.Cost(amount=usd, currency="USD")))

    async def _fail(self, code, message, data):
        raise acp.RequestError(code, message, data)

    async def _mark(self, meta):
        await self._update(schema.SessionInfoUpdate(field_meta=meta))

    async def _hang(self):
        await asyncio.Event().wait()

    async def _crash(self):
        print("Out of cheese.", file=sys.stderr, flush=True)
        os._exit(3)


if __name__ == "__main__":
    import acp
    import mcp
    from acp import schema

    async def main():
        await acp.run_agent(ScriptedAgent(Path(sys.argv[1])))
        os._exit(0)

    asyncio.run(main())
