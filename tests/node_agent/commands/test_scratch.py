"""A command has the code and packages that a run has, though prep is never run for it."""

import pytest

from autolab.node_agent.commands.claimed import ClaimedCommand
from autolab.node_agent.turns import Turns
from tests.node_agent.commands.conftest import on_both, on_one
from tests.node_agent.test_environments import package, score
from tests.support.site import write_files
from tests.support.waiting import eventually

ANSWERS = {"src/my_net/answers.py": "SECRET = 42\n"}
FINDER = {"folder": "", "more": '[tool.setuptools]\npackages = ["my_net"]'}


@pytest.mark.parametrize(
    ("shell", "layout", "install"),
    [("bubblewrap", {}, ["-e"]), ("bubblewrap", FINDER, ["-e"]), ("landlock", FINDER, ["-e"]), ("landlock", {}, [])],
    indirect=["shell"],
)
def test_it_imports_its_own_files_and_never_a_hidden_module(shell, serve_from, tmp_path, layout, install):
    folder = layout.get("folder", "src/")
    answers = {f"{folder}my_net/answers.py": "SECRET = 42\n"}
    python = serve_from("uv", tmp_path / "live" / ".venv")
    python.install(*install, write_files(tmp_path / "live", package(2.26, **layout) | answers))
    edited, hide = package(0.53, **layout) | answers, ["answers.py"]
    commands = "python scripts/train.py; my-train; python -c 'import heavy; print(heavy.VERSION)'"
    assert shell.output(commands, edited, hide=hide) == ["loss:", "0.53", "loss:", "0.53", "1"]
    assert shell.fails("python -c 'import my_net.answers'", edited, hide=hide)
    assert shell.fails(f"grep -r SECRET {tmp_path}/live --include 'answers*' -a 2>&1 | grep ' = 42'", edited, hide=hide)


@on_both
def test_it_borrows_the_packages_and_files_that_prep_made(shell, serve_from):
    serve_from("uv")
    prep = "uv pip install -r requirements.txt && mkdir build && cp -r src build/lib && echo built > tool"
    files = package(1) | ANSWERS | {"requirements.txt": "extra==1\n"}
    probe = "python -c 'import extra; print(extra.VERSION)'; cat tool; ls build/lib/my_net; echo again > tool"
    assert "Prep has not run" in shell(probe, files, prep_command=prep)["notes"][0]

    score(shell.node, "echo loss: 1", files, prep_command=prep)
    climb = {"prep_command": prep, "hide": ["src/my_net/answers.py"]}
    assert shell.output(probe, files, **climb) == ["1", "built", "__init__.py", "model.py", "train.py"]
    assert (shell.report["notes"], shell.report["written"]) == ([], ["tool"])
    assert (shell.node.latest.tree.path / "tool").read_text() == "built\n"
    assert shell.output(probe, files | {"requirements.txt": "extra==2\n"}, **climb)[:2] == ["1", "built"]
    assert "only in a real run" in shell.report["notes"][0]


@on_both
def test_it_borrows_an_environment_that_prep_made_in_the_tree(shell, serve_from):
    serve_from("uv")
    prep = "uv venv --quiet && uv pip install --quiet --python .venv -e . extra==2"
    score(shell.node, ".venv/bin/my-train", package(2.26), prep_command=prep)
    commands = ".venv/bin/my-train; uv run -q python scripts/train.py; .venv/bin/extra-run"
    assert shell.output(commands, package(0.53), prep_command=prep) == ["loss:", "0.53", "loss:", "0.53", "extra", "2"]
    assert shell.fails("touch .venv/lib/changed", package(0.53), prep_command=prep)


@on_one
def test_a_restarted_daemon_reports_a_command_without_running_it_again(shell):
    first = shell.claimed("echo once; echo x >> count; until [ -e gate ]; do sleep 0.05; done", keep=["count"])
    first._begin()
    eventually((first.scratch.tree.path / "count").exists)
    (second,) = ClaimedCommand.recover(shell.node.layout, shell, shell.setup)
    (first.scratch.tree.path / "gate").touch()
    assert shell.finish(second)["output"] == "once\n"
    assert shell.uploads == {"count": (b"x\n", False)}
    assert ClaimedCommand.recover(shell.node.layout, shell, shell.setup) == []
    first.stage.wait(1)


def test_timed_runs_and_commands_take_turns_in_the_order_that_they_came():
    turns = Turns()
    run, other_run, command, later_run = (turns.join(is_timed=each) for each in (True, True, False, True))
    assert [turn.wait(0) for turn in (run, other_run, command, later_run)] == [True, True, False, False]
    with run, other_run:
        pass
    assert [command.wait(0), later_run.wait(0)] == [True, False]
    with command:
        pass
    assert later_run.wait(0)


def test_a_command_goes_before_a_timed_run_that_waits_for_a_coding_agent():
    turns = Turns()
    session, run = turns.join(is_timed=False, is_session=True), turns.join(is_timed=True)
    later_session, command = turns.join(is_timed=False, is_session=True), turns.join(is_timed=False)
    assert [turn.wait(0) for turn in (session, run, later_session, command)] == [True, False, False, True]
    with session, command:
        pass
    assert [run.wait(0), turns.join(is_timed=False).wait(0)] == [True, False]
