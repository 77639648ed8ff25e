"""Submitting from a folder that still holds an earlier experiment."""

import os
import pty
import subprocess

from tests.support.waiting import PATIENCE_S


def on_a_terminal(folder, answer, *args):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer.encode())
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    site = folder.site
    subprocess.run([*site.command, *args], cwd=folder.path, env=site.env, timeout=PATIENCE_S, check=True, **streams)
    os.set_blocking(keyboard, False)
    shown = b"".join(iter(lambda: _waiting_bytes(keyboard), b""))
    os.close(keyboard)
    os.close(terminal)
    return shown.decode()


def _waiting_bytes(descriptor):
    try:
        return os.read(descriptor, 4096)
    except BlockingIOError:
        return b""


def test_without_a_terminal_both_are_sent_with_a_warning_whose_advice_works(workspace):
    first = workspace.write({"a.txt": "a\n"}).json("submit", "-m", "First")
    sent = workspace.site.attempt("submit", "-m", "Second", cwd=workspace.write({"b.txt": "b\n"}).path)
    assert f"also contains {first['id'][:8]} First" in sent.stderr
    both = workspace.json("log")[0]
    assert f"Contains {first['id'][:8]} First (ready)" in " ".join(workspace("show", both["id"]).split())
    assert f"Second (contains {first['id'][:8]})" in workspace("log")

    workspace("cancel", both["id"])
    alone = workspace.json("submit", "--alone")
    assert (alone["contains"], workspace.json("diff", alone["id"])["files"]) == ([], ["b.txt"])
    assert (workspace.json("diff")["files"], (workspace.path / "a.txt").exists()) == ([], False)


def test_a_terminal_is_asked_only_when_there_is_something_to_leave_out(workspace):
    workspace.write({"a.txt": "a\n"})("submit", "-m", "First")
    assert "only your new edits" not in on_a_terminal(workspace.write({"a.txt": "again\n"}), "", "submit")
    assert "only your new edits" in on_a_terminal(workspace.write({"b.txt": "b\n"}), "y\n", "submit")
    assert workspace.json("diff", workspace.json("log")[0]["id"])["files"] == ["b.txt"]
