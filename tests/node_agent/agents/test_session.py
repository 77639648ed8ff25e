"""One session with a scripted agent, in each real sandbox."""

import asyncio
import socket
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from autolab.common.protocol import Confinement
from autolab.node_agent.agents import checkup
from autolab.node_agent.agents.programs import programs_for
from autolab.node_agent.agents.session import Session
from autolab.node_agent.agents.transcript import Transcript
from autolab.node_agent.commands import landlock
from tests.support.agent import CRASH, HANG, Script, fail, say, shell, tool
from tests.support.model import Raw, ScriptedModel
from tests.support.programs import needs

CODEX_FAILED = {"codex": {"threadStatus": {"type": "systemError"}}}


@pytest.fixture
def script(tmp_path):
    needs("bwrap")
    return Script(tmp_path / "agent")


@pytest.fixture
def converse(script, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")

    def converse(*actions, sandbox=Confinement.BUBBLEWRAP, hosts=(), has_network=True, **brief):
        script.will("doctor", *actions)
        (program,) = programs_for([script.options[1]], [script.folder], [], hosts).values()
        launch = checkup.launch_in(tmp_path, program, sandbox)
        launch = replace(
            launch, brief=replace(launch.brief, **brief), sandbox=replace(launch.sandbox, has_network=has_network)
        )

        async def over(*_):
            pass

        return asyncio.run(Session(launch, Transcript([]), over).run())

    return converse


@pytest.mark.parametrize(
    ("actions", "brief", "ending", "detail"),
    [
        ([CRASH], {}, "crashed", "Exit status 3. Out of cheese."),
        ([fail(-32000, "Authentication required")], {}, "not_signed_in", "Authentication required"),
        ([["mark", CODEX_FAILED], say("Too Many Requests")], {}, "rate_limited", "Too Many Requests"),
        ([say("I cannot help."), ["refusal"]], {}, "refused", "I cannot help."),
        (
            [tool("ready"), tool("ready"), HANG],
            {"max_tool_calls": 1},
            "over_limit",
            "It had not finished after 1 tool calls.",
        ),
        ([HANG], {"timeout_s": 3}, "hung", "It sent nothing for 1 s."),
    ],
)
def test_each_failure_has_its_own_ending(converse, actions, brief, ending, detail):
    ended = converse(*actions, **brief)
    assert (ended.ending, ended.detail) == (ending, detail)


def test_with_commands_off_its_shell_is_refused(converse, script):
    converse(shell("echo ran"), may_run=False)
    assert script.heard("doctor")[0][-1] == "reject_once"


@pytest.mark.parametrize("sandbox", [Confinement.BUBBLEWRAP, Confinement.LANDLOCK])
def test_with_the_internet_off_it_reaches_only_its_provider_and_writes_only_its_settings(
    converse, script, tmp_path, sandbox
):
    if sandbox == Confinement.LANDLOCK and landlock.abi_version() < 4:
        pytest.skip("this kernel's Landlock cannot limit ports")
    provider, other = ScriptedModel(), socket.create_server(("127.0.0.1", 0))
    provider.functions["chat"] = Raw(200, b"from the provider")
    (tmp_path / "private").write_text("mine")
    get = "python -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1], b\"{}\", 20).read())'"
    addresses = [provider.url, f"http://127.0.0.1:{other.getsockname()[1]}", "http://elsewhere.invalid"]
    files = f"cat {tmp_path}/private; touch {tmp_path}/new {script.folder}/new"
    commands = [*(f"{get} {address} 2>&1 | tail -1" for address in addresses), files]
    ended = converse(
        *map(shell, commands), CRASH, sandbox=sandbox, hosts=[provider.url], has_network=False, may_run=True
    )
    provider.close()
    other.close()

    ((_, _, allowed, local, remote, read),) = script.heard("doctor")
    assert "from the provider" in allowed
    assert "refused" in local or "denied" in local
    assert "403: This climb's internet is off" in remote
    assert "kept from elsewhere.invalid" in ended.detail
    assert "mine" not in read
    assert [(tmp_path / "new").exists(), (script.folder / "new").exists()] == [False, True]


def test_doctor_says_whether_it_works(script, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    programs = programs_for([script.options[1], "claude"], [script.folder], [], [])
    works, missing = (checkup.check(program, Confinement.BUBBLEWRAP) for program in programs.values())
    assert (works.status, missing.status) == ("ok", "failed")
    assert "scripted 1.0 answers and calls AutoLab's tools. It reports no cost" in works.detail
    assert "npm install -g @agentclientprotocol/claude-agent-acp" in missing.detail
