"""Trying a coding agent as a step would: in the sandbox, with one short prompt and one tool."""

import asyncio
import tempfile
from pathlib import Path

from autolab.common.findings import Finding
from autolab.common.protocol import Confinement, SessionEnding
from autolab.node_agent.agents.launch import Brief, Launch
from autolab.node_agent.agents.programs import Program
from autolab.node_agent.agents.session import Session
from autolab.node_agent.agents.transcript import Transcript, excerpt
from autolab.node_agent.commands import reading
from autolab.node_agent.commands.sandbox import Sandbox

_BRIEF = Brief(
    prompt="This tests the connection. Call the tool `ready` of the MCP server `autolab-step`, then end your turn.",
    tools=[
        {"name": "ready", "description": "Say that you are ready.", "inputSchema": {"type": "object", "properties": {}}}
    ],
    may_run=False,
    timeout_s=270,
    max_tool_calls=10,
)
_PROBLEMS = {
    SessionEnding.NOT_INSTALLED: ("It is not installed.", ""),
    SessionEnding.NOT_SIGNED_IN: ("It is not signed in.", "Start it yourself and sign in, or export its API key."),
    SessionEnding.RATE_LIMITED: ("It has reached a rate limit.", "A climb would wait for that to end."),
    SessionEnding.DONE: ("It answered, but did not call AutoLab's tool.", "It must accept MCP servers over ACP."),
}
_OTHERWISE = "If it needs other files or variables, allow them with --agent-settings and --agent-env."


def check(program: Program, confinement: Confinement) -> Finding:
    name, transcript, called = f"agent {program.name}", Transcript([]), list[str]()

    async def answer(tool: str, _: str) -> None:
        called.append(tool)

    with tempfile.TemporaryDirectory(prefix="autolab-", ignore_cleanup_errors=True) as folder:
        session = Session(launch_in(Path(folder).resolve(), program, confinement), transcript, answer)
        ended = asyncio.run(session.run())
    if ended.ending == SessionEnding.DONE and "ready" in called:
        cost = "its cost" if "cost_usd" in transcript.usage else "no cost, so caps on spending cannot count it"
        return Finding.ok(name, f"{session.agent or 'It'} answers and calls AutoLab's tools. It reports {cost}.")
    problem, advice = _PROBLEMS.get(ended.ending, (f"It did not answer ({ended.ending}).", _OTHERWISE))
    return Finding.failed(
        name, " ".join([problem, *excerpt(ended.detail or transcript.last_words, 600).split()]), advice
    )


def launch_in(folder: Path, program: Program, confinement: Confinement) -> Launch:
    (tree := folder / "tree").mkdir()
    temporary = folder / "temporary"
    sandbox = Sandbox(tree, temporary, [*reading.programs(None, [])], reading.private(), has_network=True)
    places = {"HOME": str(temporary / "home"), "TMPDIR": str(temporary / "tmp")}
    return Launch(program, _BRIEF, confinement, sandbox, reading.variables(has_network=True) | places)
