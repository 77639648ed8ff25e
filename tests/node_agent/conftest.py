import itertools
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from autolab.common.git import EMPTY_TREE, FILE, Entry
from autolab.common.protocol import Assignment
from autolab.node_agent import stage
from autolab.node_agent.execution import Execution
from autolab.node_agent.layout import Layout
from tests.support.programs import needs
from tests.support.pythons import Python

USUAL = Assignment(
    "run", 1, "climb", "o/c", "job", "", 7, [], "", "", "", 60, 60, [], [], "loss", "minimize", "last", "", []
)


class Node:
    def __init__(self, layout):
        self.layout, self.numbers = layout, itertools.count()
        self.git = layout.repository(USUAL)
        self.git.create()

    def execution(self, command, files=None, slot=0, wrap="", parent=None, policy=None, **fields):
        entries = {path: Entry(FILE, self.git.write_blob(text.encode())) for path, text in (files or {}).items()}
        commit = self.git.commit(self.git.tree_with(EMPTY_TREE, entries), parent, "Test")
        folder = self.layout.runs / str(next(self.numbers))
        folder.mkdir(parents=True)
        (folder / "log").touch()
        assignment = replace(USUAL, **{"commit": commit, "run_command": command} | fields)
        return Execution(self.layout, folder, assignment, slot, threading.Event(), wrap, policy)

    def run(self, *args, **fields):
        self.latest = self.execution(*args, **fields)
        return self.latest.execute()

    def output(self, *args, **fields):
        self.run(*args, **fields)
        return self.latest.log.read_text().split()


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOLAB_HOME", str(tmp_path / "home é"))
    monkeypatch.setattr(stage, "GRACE_S", 0.3)
    return Node(Layout("http://127.0.0.1:1", "box"))


@pytest.fixture
def confined(monkeypatch):
    """Its home is outside /tmp, which the recipe replaces as a whole."""
    needs("bwrap")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        for variable, folder in (("HOME", ""), ("AUTOLAB_HOME", "lab é"), ("XDG_CONFIG_HOME", "config")):
            monkeypatch.setenv(variable, f"{name}/{folder}")
        monkeypatch.setattr(stage, "GRACE_S", 5)
        yield Node(Layout("http://127.0.0.1:1", "box", {("o/c", "sets"): Path(name, "own")}))


@pytest.fixture
def serve_from(tmp_path, wheelhouse, monkeypatch):
    def activate(kind="pip", prefix=None):
        python = Python(kind, prefix or tmp_path / "the env" / "env", wheelhouse)
        for name, value in python.variables.items():
            monkeypatch.setenv(name, value)
        return python

    return activate
