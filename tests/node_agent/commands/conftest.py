import itertools
import time
from dataclasses import replace

import pytest

from autolab.common.git import EMPTY_TREE, FILE, Entry
from autolab.common.protocol import CommandOrder, Confinement
from autolab.node_agent.commands import landlock
from autolab.node_agent.commands.claimed import ClaimedCommand
from autolab.node_agent.registration import Setup
from autolab.node_agent.turns import Turns
from tests.node_agent.conftest import USUAL
from tests.support.programs import needs


class Shell:
    """Runs commands as the daemon does, with the test standing where the server would."""

    def __init__(self, node, confinement):
        self.node, self.numbers, self.uploads = node, itertools.count(), {}
        self.setup = Setup(1, [], [], "", False, 0, shell=confinement)

    def claimed(self, text, files=None, hide=(), keep=(), network=False, timeout_s=60, **setup):
        git = self.node.git
        entries = {path: Entry(FILE, git.write_blob(text.encode())) for path, text in (files or {}).items()}
        commit = git.commit(git.tree_with(EMPTY_TREE, entries), None, "Test")
        git.run("update-ref", f"refs/fetched/{commit}", commit)
        order = CommandOrder(
            f"c{next(self.numbers)}",
            text,
            timeout_s,
            60,
            0,
            network,
            [*hide],
            [*keep],
            replace(USUAL, commit=commit, **setup),
        )
        command = ClaimedCommand(self.node.layout, self, self.setup, order, time.time() + 60)
        command.take_seat(0, [])
        return command

    def __call__(self, *args, **fields):
        return self.finish(self.claimed(*args, **fields))

    def finish(self, command):
        with Turns().join(is_timed=False) as turn:
            command.deliver(command.execute(turn))
        return self.report

    def output(self, *args, **fields):
        report = self(*args, **fields)
        assert report.get("exit_code") == 0, report
        return report["output"].split()

    def fails(self, *args, **fields):
        report = self(*args, **fields)
        assert report["ending"] == "exited", report
        return report["exit_code"] != 0

    def post(self, _route, **report):
        self.report = report

    def request(self, _method, _route, params, data, **_):
        self.uploads[params["path"]] = (data, params["is_executable"])


@pytest.fixture(params=["bubblewrap", "landlock", "oldest landlock"])
def shell(node, request, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "person"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "person/.config"))
    (tmp_path / "person").mkdir()
    if request.param == "bubblewrap":
        needs("bwrap")
    elif landlock.abi_version() < landlock.OLDEST_ABI:
        pytest.skip("this kernel has no Landlock")
    if request.param == "oldest landlock":
        monkeypatch.setattr(landlock, "abi_version", lambda: landlock.OLDEST_ABI)
    return Shell(node, Confinement(request.param.split()[-1]))


on_both = pytest.mark.parametrize("shell", ["bubblewrap", "landlock"], indirect=True)
on_one = pytest.mark.parametrize("shell", ["bubblewrap"], indirect=True)
