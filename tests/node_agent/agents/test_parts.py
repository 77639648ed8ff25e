import asyncio
import contextlib
import itertools
import os
from types import SimpleNamespace

import pytest
from acp import schema
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.errors import Refused
from autolab.common.git import Git
from autolab.common.keys import agent_in
from autolab.common.protocol import MAX_ENTRIES, MAX_ENTRY_CHARACTERS
from autolab.node_agent.agents import endings, programs, proxy
from autolab.node_agent.agents.changes import changes_in
from autolab.node_agent.agents.transcript import Transcript
from autolab.node_agent.worktree import WorkTree
from tests.support.site import write_files


@pytest.mark.parametrize(
    ("given", "name", "command"),
    [
        ("claude", "claude", ["claude-agent-acp"]),
        ("claude=npx -y adapter", "claude", ["npx", "-y", "adapter"]),
        ("/opt/goose acp --mode=auto", "goose", ["/opt/goose", "acp", "--mode=auto"]),
        ("mine='/my tools/agent' -v", "mine", ["/my tools/agent", "-v"]),
    ],
)
def test_an_agent_is_a_name_or_a_command(given, name, command):
    program = programs.parse(given)
    assert (program.name, program.command, bool(program.settings)) == (name, command, name == "claude")


@given(st.text("ac=/ '\"-.$\0é", max_size=12))
def test_any_agent_is_refused_or_can_be_named_as_a_model(given):
    with contextlib.suppress(Refused):
        program = programs.parse(given)
        assert agent_in(f"agent:{program.name}") == program.name
        assert program.command


@pytest.mark.parametrize(
    ("code", "message", "data", "ending", "resets"),
    [
        (-32003, "Limit reached", {"resetsAt": "2030-01-01T05:00:00.000Z"}, "rate_limited", True),
        (-32003, "Limit reached", {"resetsAt": 12}, "rate_limited", False),
        (429, "Try again later.", None, "rate_limited", False),
        (-32603, "Internal error", {"message": "Wait.", "codexErrorInfo": "usageLimitExceeded"}, "rate_limited", False),
        (-32603, "Internal error", {"details": "API key not valid"}, "not_signed_in", False),
        (-32603, "Internal error: 529 Overloaded", [1], "failed", False),
        (-32603, "EDQUOT: disk quota exceeded", None, "failed", False),
        (429, "Check your billing.", {"code": "insufficient_quota"}, "failed", False),
    ],
)
def test_errors_are_told_apart(code, message, data, ending, resets):
    ended = endings.from_error(code, message, data)
    assert (ended.ending, ended.resets_at is not None) == (ending, resets)


@given(st.lists(st.integers(0, 3000), max_size=6))
def test_a_key_is_masked_however_a_message_is_cut(cuts):
    key, transcript = "made-up-key-0123", Transcript(["made-up-key-0123"])
    text, bounds = f"{key} and " * 150, [0, *sorted(cuts), None]
    for start, end in itertools.pairwise(bounds):
        transcript.add(schema.AgentMessageChunk(content=schema.TextContentBlock(text=text[start:end])))
        shown = transcript.unsent()[0].text
        assert "made-" not in shown
        assert len(shown) <= MAX_ENTRY_CHARACTERS


def test_a_long_transcript_is_cut_and_only_news_is_sent():
    transcript = Transcript([])
    for number in range(MAX_ENTRIES + 7):
        transcript.add(schema.ToolCallStart(tool_call_id=str(number), title="ls", kind="execute"))
    transcript.mark_sent(entries := transcript.unsent())
    assert entries[MAX_ENTRIES].text == "7 more entries are left out."
    transcript.add(schema.ToolCallProgress(tool_call_id="3", status="failed", raw_output="No."))
    assert [(number, entry.output) for number, entry in transcript.unsent().items()] == [(3, "No.")]


def test_changes_never_follow_a_link_or_carry_a_key(tmp_path):
    (repository := Git(tmp_path / "code.git")).create()
    blob = repository.run("hash-object", "-w", "--stdin", stdin=b"old").decode().strip()
    listing = "".join(f"100644 blob {blob}\t{name}\n" for name in ("edited", "gone", "linked", "same"))
    tree = WorkTree(tmp_path / "slot", repository)
    tree.reset(repository.run("mktree", stdin=listing.encode()).decode().strip(), "", {})
    write_files(tree.path, {"edited": "new", "a/new": "x", ".env": "KEY=made-up-key", ".pytest_cache/v": "x"})
    (tmp_path / "login").write_text("secret")
    for name in ("gone", "linked"):
        (tree.path / name).unlink()
    (tree.path / "linked").symlink_to(tmp_path / "login")
    os.mkfifo(tree.path / "pipe")
    changes = changes_in(tree, SimpleNamespace(data=[], cache=[]), ["made-up-key"])
    assert ([*changes.changed], changes.deleted) == (["edited", "a/new"], ["gone"])
    assert changes.unsent == ["linked", ".env", "pipe"]


@pytest.mark.parametrize(
    ("host", "is_covered"),
    [("api.openai.com", True), ("gpu7", True), ("notopenai.com", False), ("openai.com.x", False)],
)
def test_the_provider_is_its_domains_and_the_addresses_in_its_variables(monkeypatch, host, is_covered):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://gpu7:8000/v1")
    assert proxy.Provider.of(programs.KNOWN["codex"]).covers(host) == is_covered


@pytest.mark.parametrize(
    ("line", "through_upstream", "arrives"),
    [
        ("CONNECT localhost:{port} HTTP/1.1", False, "hello"),
        (
            "POST http://localhost:{port}/v1?a=1 HTTP/1.1",
            False,
            "POST /v1?a=1 HTTP/1.1\r\nConnection: close\r\n\r\nhello",
        ),
        (
            "CONNECT localhost:1 HTTP/1.1",
            True,
            "CONNECT localhost:1 HTTP/1.1\r\nProxy-Authorization: Basic dTpw\r\n\r\nhello",
        ),
    ],
)
def test_the_proxy_passes_a_providers_traffic_on(monkeypatch, line, through_upstream, arrives):
    async def echo(reader, writer):
        writer.write(await reader.read())
        writer.close()

    async def through_proxy():
        allowing = proxy.Proxy(proxy.Provider(frozenset(["localhost"]), frozenset()), print)
        far, near = [await asyncio.start_server(each, "127.0.0.1") for each in (echo, allowing.serve)]
        port = far.sockets[0].getsockname()[1]
        monkeypatch.setattr(os, "environ", {"https_proxy": f"http://u:p@127.0.0.1:{port}"} if through_upstream else {})
        async with far, near:
            reader, writer = await asyncio.open_connection(*near.sockets[0].getsockname())
            writer.write(f"{line.format(port=port)}\r\n\r\nhello".encode())
            writer.write_eof()
            with contextlib.closing(writer):
                return await reader.read()

    assert asyncio.run(through_proxy()).decode().endswith(arrives)
