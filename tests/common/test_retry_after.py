"""The client and git, against a server that turns the first requests away as a proxy would."""

import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from autolab.common import retry_after
from autolab.common.client import Client, Rejected, Throttled, Unreachable
from autolab.common.git import Git, GitFailed
from autolab.node_agent import artifacts
from autolab.node_agent.masking import Masker
from tests.support.proxy import LoopbackServer, QuietHandler


class Limited(QuietHandler):
    def respond(self, body):
        self.server.seen.append(body)
        if self.server.waits:
            self.answer(429, self.server.refusal, {"Retry-After": self.server.waits.pop(0)})
        else:
            self.answer(200)


@pytest.fixture
def server(monkeypatch):
    with LoopbackServer(Limited) as server:
        server.slept, server.refusal = [], b"<html>Too many requests</html>"
        clock = SimpleNamespace(time=time.time, sleep=lambda seconds: server.slept.append(int(seconds)))
        monkeypatch.setattr(retry_after, "time", clock)
        yield server


@pytest.mark.parametrize("size", [10, 100_000])
def test_a_request_waits_as_asked_and_is_sent_again_whole(server, size, caplog):
    server.waits = ["7", "soon"]
    Client(server.url).request("POST", "uploads/", data=b"x" * size)
    assert (server.slept, server.seen) == ([7, 1], [b"x" * size] * 3)
    assert caplog.messages == ["The server has had too many requests. Waiting 7 s, as it asks."]


def test_a_wait_that_is_too_long_is_an_error_that_a_node_retries(server):
    server.waits = ["100", "100"]
    with pytest.raises(Throttled, match="status 429") as caught:
        Client(server.url).get("me/")
    assert (server.slept, isinstance(caught.value, Unreachable)) == ([100], True)


def test_a_node_gives_up_no_artifact_however_often_it_is_turned_away(server, tmp_path):
    (tmp_path / "plot.png").write_bytes(b"picture")
    files = artifacts.Artifacts(Client(server.url), SimpleNamespace(run="1", attempt=1), tmp_path, Masker([]))
    server.waits = ["500"] * artifacts.TRIES + ["2"]
    for _ in range(artifacts.TRIES):
        with pytest.raises(Throttled):
            files.send()
    files.send()
    assert (files.dropped, server.seen) == ([], [b"picture"] * (artifacts.TRIES + 2))


def test_too_many_wrong_passwords_are_told_at_once(server):
    server.waits, server.refusal = ["60"], b'{"detail": "Too many wrong passwords."}'
    with pytest.raises(Rejected, match="wrong passwords"):
        Client(server.url).post("login/")
    assert server.slept == []


def test_git_waits_as_asked(server, tmp_path):
    git = Git(tmp_path / "git")
    git.create()
    server.waits = ["7", "3"]
    git.reach(f"{server.url}/git/a/b.git", "token")
    server.waits = ["500"]
    with pytest.raises(GitFailed, match=r"429|Too many"):
        git.fetch(f"{server.url}/git/a/b.git", "token", "1" * 40)
    assert server.slept == [7, 3]


def test_the_header_may_be_a_date():
    assert 20 < retry_after.seconds_in(formatdate(time.time() + 50, usegmt=True)) <= 50
    assert retry_after.seconds_in(formatdate(0, usegmt=True)) == 1
