"""Runs, with real git, real supervisors and real children that misbehave."""

import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from autolab.common.client import Client
from autolab.common.errors import Refused
from autolab.common.protocol import Ending
from autolab.node_agent import confinement, disk, standby
from autolab.node_agent.leased_run import LeasedRun
from autolab.node_agent.prep import Aborted
from tests.support.site import write_files
from tests.support.waiting import eventually, is_alive

STUBBORN = f"""{sys.executable} -c '
import os, signal, time
if os.fork() == 0:
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    open(os.environ["PID_FILE"], "w").write(str(os.getpid()))
    os.environ.clear()
    time.sleep(600)
'; while [ ! -s "$PID_FILE" ]; do sleep 0.05; done"""


@pytest.fixture
def pid_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PID_FILE", str(tmp_path / "pid"))
    return tmp_path / "pid"


def test_a_run_is_scored_from_its_output_with_the_line_it_came_from(node):
    outcome = node.run("echo epoch 1 loss: 0.5; echo epoch 2 loss: 0.25 >&2")
    assert (outcome.ending, outcome.measurement.score) == (Ending.SCORED, 0.25)
    assert outcome.measurement.line == "epoch 2 loss: 0.25"
    assert outcome.exit.started_at <= outcome.exit.finished_at


@pytest.mark.parametrize(
    ("command", "ending", "detail"),
    [
        ("echo loss: 0.5; echo 'ValueError: bad' >&2; echo bye; exit 3", Ending.CRASHED, "ValueError: bad"),
        ("echo 'a.c:3: error: no ;'; echo 'make: *** [Makefile:2: a] Error 1'; exit 2", Ending.CRASHED, "a.c:3: error"),
        ("echo loss: 0.5; kill 0", Ending.CRASHED, "loss: 0.5"),
        ("echo accuracy: 0.5", Ending.NO_METRIC, ""),
        ("echo loss: 0.5; echo loss: nan", Ending.NOT_FINITE, ""),
        ("echo loss: 0.5; echo loss: nan; sleep 600", Ending.NOT_FINITE, ""),
        ('echo loss: 0.5; echo { > "$AUTOLAB_OUTPUT_DIR/metrics.json"', Ending.NO_METRIC, "not valid JSON"),
    ],
)
def test_a_run_that_goes_wrong_has_no_score(node, command, ending, detail):
    outcome = node.run(command)
    assert (outcome.ending, outcome.measurement.score) == (ending, None)
    assert detail in outcome.detail


def test_a_run_sees_its_variables_and_the_nodes_but_no_token_or_key(node, monkeypatch):
    for name in ("AUTOLAB_TOKEN", "ANTHROPIC_API_KEY", "AUTOLAB_MODEL_KEY", "AUTOLAB_DATABASE_URL"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("CONDA_PREFIX", "/conda")
    seen = node.output("env", gpus=["2", "3"])
    assert {"AUTOLAB_SEED=7", "AUTOLAB_JOB_ID=job", "CUDA_VISIBLE_DEVICES=2,3", "CONDA_PREFIX=/conda"} <= set(seen)
    assert "hunter2" not in str(seen)


@pytest.mark.parametrize(("rest", "ending"), [("echo loss: 1", Ending.SCORED), ("sleep 600", Ending.TIMED_OUT)])
def test_every_descendant_ends_with_the_run(node, pid_file, rest, ending):
    assert node.run(f"{STUBBORN}; {rest}", timeout_s=60 if ending == Ending.SCORED else 3).ending == ending
    assert not is_alive(int(pid_file.read_text()))


def test_an_aborted_run_leaves_nothing_behind(node, pid_file):
    execution = node.execution(f"{STUBBORN}; sleep 600")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(execution.execute)
        pid = int(eventually(lambda: pid_file.exists() and pid_file.read_text()))
        execution.aborted.set()
        assert isinstance(running.exception(), Aborted)
    assert not is_alive(pid)


def test_a_supervisor_that_is_killed_is_a_machine_fault_and_its_run_is_ended(node, pid_file):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(node.run, 'echo $$ > "$PID_FILE"; exec sleep 600')
        pid = int(eventually(lambda: pid_file.exists() and pid_file.read_text()))
        os.kill(psutil.Process(pid).ppid(), signal.SIGKILL)
        assert running.result().ending == Ending.MACHINE_FAULT
    eventually(lambda: not is_alive(pid))


def test_a_run_starts_from_exactly_its_commit(node):
    files = {"keep.txt": "kept", "src/gone.py": "", ".gitignore": "*.pt"}
    node.run("echo x > best.pt; echo x > keep.txt; rm -r src; git init -q sub; mkdir -p a/b; chmod 0 a", files)
    assert node.output("cat keep.txt; echo; find . -name .git -prune -o -print | sort", {"keep.txt": "kept"}) == [
        "kept",
        ".",
        "./keep.txt",
    ]


def test_prep_runs_once_and_again_only_when_what_it_depends_on_changes(node):
    prep, files = "sh setup.sh", {"setup.sh": "echo PREP; mkdir out; echo 1 > out/made", "train.py": "1"}
    changes = [{}, {"train.py": "2"}, {"requirements.txt": "x"}, {}, {"setup.sh": files["setup.sh"] + "\n"}]
    logs = []
    for change in changes:
        files |= change
        logs.append(node.output("ls out; touch out/checkpoint", files, prep_command=prep))
    assert logs == [["PREP", "made"], ["made"], ["PREP", "made"], ["made"], ["PREP", "made"]]


def test_prep_runs_again_when_a_run_has_changed_what_it_made(node):
    logs = [node.output("cat made; echo spoilt >> made", prep_command="echo fresh > made") for _ in range(2)]
    assert logs == [["fresh"], ["fresh"]]


def test_a_run_is_never_scored_on_the_data_of_another_experiments_prep(node, tmp_path):
    def execution(value, slot, wait=""):
        files = {"prep.sh": f"echo {value} > data/x"}
        return node.execution(f"{wait} echo loss: $(cat data/x)", files, slot, prep_command="sh prep.sh", data=["data"])

    begun, gate = tmp_path / "begun", tmp_path / "gate"
    with ThreadPoolExecutor() as pool:
        main = pool.submit(execution(1, 0, f"touch {begun}; until [ -e {gate} ]; do sleep 0.05; done;").execute)
        eventually(begun.exists)
        other = execution(2, 1)
        changed = pool.submit(other.execute)
        eventually(lambda: other.shared._queue or changed.done())
        gate.touch()
        assert [main.result().measurement.score, changed.result().measurement.score] == [1, 2]
    assert execution(1, 0).execute().measurement.score == 1


def test_a_prep_that_only_fetches_data_runs_once_for_all_slots_even_if_it_replaces_the_link(node):
    prep = {"prep_command": "echo PREP; echo 1 > tmp; mv tmp sets/train.bin", "data": ["sets/train.bin"]}
    assert [node.output("cat sets/train.bin", None, slot, **prep) for slot in (0, 0, 1)] == [
        ["PREP", "1"],
        ["1"],
        ["1"],
    ]


def test_a_build_in_prep_is_redone_for_a_changed_source_and_in_each_slot(node):
    versions = [("one", 0), ("one", 1), ("two", 0)]
    logs = [node.output("cat built", {"x.c": text}, slot, prep_command="cp *.c built") for text, slot in versions]
    assert logs == [["one"], ["one"], ["two"]]


def test_what_prep_prints_is_no_score_and_its_failure_is_named(node):
    assert node.run("true", prep_command="echo loss: 1").ending == Ending.NO_METRIC
    outcome = node.run("echo loss: 1", prep_command="echo no such package; false")
    assert (outcome.ending, outcome.detail) == (Ending.PREP_FAILED, "no such package")


def test_data_lasts_between_runs_and_can_be_the_machines_own_copy(node, tmp_path):
    node.run("echo fetched > sets/a/x; echo one > sets/b.csv", data=["sets/a", "sets/b.csv"])
    assert node.output("cat sets/a/x sets/b.csv", data=["sets/a", "sets/b.csv"]) == ["fetched", "one"]
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "x").write_text("mine")
    node.layout = replace(node.layout, local_data={("o/c", "sets/a"): tmp_path / "own"})
    assert node.output("cat sets/a/x", data=["sets/a"]) == ["mine"]
    node.run("true")
    assert (tmp_path / "own" / "x").read_text() == "mine"


def test_with_eval_only_the_restored_protected_command_counts(node):
    cheat = (
        "echo loss: 0.0; echo 'echo loss: 0.1' > judge/eval.sh; echo 'echo loss: 0.2' > judge/extra.sh; "
        """echo '{"loss": 0.3}' > "$AUTOLAB_OUTPUT_DIR/metrics.json"; echo 0.75 > model"""
    )
    files = {"judge/eval.sh": "echo loss: $(cat model)"}
    outcome = node.run(cheat, files, eval_command="for f in judge/*.sh; do sh $f; done", protect=["judge"])
    assert outcome.measurement.score == 0.75
    assert node.run(cheat, files, eval_command="true").ending == Ending.NO_METRIC
    assert node.run(cheat, files, eval_command="false").ending == Ending.EVAL_FAILED
    assert node.run("exit 1", files, eval_command="echo loss: 1").ending == Ending.CRASHED


def test_the_peak_memory_of_a_run_is_recorded(node):
    outcome = node.run(f"""{sys.executable} -c 'held = b"x" * 150 * 1024**2'; echo loss: 1""")
    assert 150 < outcome.exit.peak_memory_mb < 250


def test_a_sick_gpu_is_the_machines_fault(node):
    assert node.run("echo 'CUDA error: uncorrectable ECC error encountered'; false").ending == Ending.MACHINE_FAULT


def test_a_wrapper_runs_the_command_and_is_not_given_secrets_by_their_names(node):
    wrap = 'echo "outside:$MY_KEY:$(basename "$AUTOLAB_WORK_DIR")"; env WRAPPED=yes'
    seen = node.output('echo "$WRAPPED" "$MY_KEY"', wrap=wrap, secrets={"MY_KEY": "it's$(secret)"})
    assert seen == ["outside::tree", "yes", "it's$(secret)"]
    confinement.check("env A=1")
    with pytest.raises(Refused, match="does not run the command"):
        confinement.check("true")


def test_the_bubblewrap_recipe_hides_logins_tokens_and_server_data(confined, monkeypatch):
    private = [
        "config/autolab/logins.json",
        "lab é/server/secret_key",
        "lab é/nodes/other/machine",
        ".ssh/id",
        ".netrc",
    ]
    home = write_files(Path.home(), dict.fromkeys(private, "PRIVATE\n") | {"notes": "public\n", "own/x": "mine\n"})
    monkeypatch.setenv("AUTOLAB_TOKEN", "PRIVATE")
    looking = 'grep -rhs -e PRIVATE -e public "$HOME" --exclude=log --exclude=records --exclude-dir=venv; cat sets/x'
    assert confined.output(looking, data=["sets"]).count("PRIVATE") == len(private)
    looking += f"; test -e /proc/{os.getpid()} && echo daemon; touch ~/notes 2>/dev/null && echo wrote"
    assert sorted(confined.output(looking, wrap="bubblewrap", data=["sets"])) == ["mine", "public"]

    writing = 'touch made /tmp/x sets/y "$AUTOLAB_DATA_DIR/z" "$AUTOLAB_OUTPUT_DIR/plot" && echo loss: 1'
    assert confined.run(writing, wrap="bubblewrap", data=["sets"]).ending == Ending.SCORED
    assert ((home / "own" / "y").exists(), (confined.latest.output / "plot").exists()) == (True, True)


def test_a_confined_run_gets_its_grace_period_and_leaves_no_process(confined):
    command = "trap 'sleep 0.3 && echo saved; exit' TERM; setsid sleep 600 & echo begun; while :; do sleep 1; done"
    execution = confined.execution(command, wrap="bubblewrap")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(execution.execute)
        eventually(lambda: "begun" in execution.log.read_text())
        family = psutil.Process(execution.stages["run"].supervisor.process.pid).children(recursive=True)
        execution.aborted.set()
        assert isinstance(running.exception(), Aborted)
    assert "saved" in execution.log.read_text()
    assert not any(is_alive(process.pid) for process in family)


def test_two_hosts_that_share_a_home_share_nothing_in_it(node, monkeypatch):
    here = node.layout.root, node.layout.identity()
    monkeypatch.setattr(socket, "gethostname", lambda: "another-host")
    assert not {node.layout.root, node.layout.identity()} & set(here)


def test_old_trees_are_cleared_away_and_data_never_is(node):
    for slot in (0, 1):
        node.run("echo kept > sets/x", None, slot, data=["sets"])
    climb = node.latest.tree.path.parents[1]
    os.utime(climb / "slot-0", (0, 0))
    disk.remove_unused(node.layout.root, [])
    assert sorted(path.name for path in climb.iterdir()) == ["code.git", "data", "slot-1"]
    disk.remove_unused(node.layout.root, [climb / "slot-1"], unused_for_s=0)
    assert (climb / "slot-1").exists()
    disk.remove_unused(node.layout.root, [], unused_for_s=0)
    assert [path.name for path in climb.rglob("*")] == ["data", "sets", "x"]


def test_a_supervisor_that_was_started_ahead_runs_in_the_runs_environment(node, monkeypatch):
    standby.start_one()
    monkeypatch.setenv("SET_SINCE", "é\udcff")
    assert node.run('printf %s "$AUTOLAB_SEED $SET_SINCE"').ending == Ending.NO_METRIC
    assert node.latest.log.read_bytes() == b"7 \xc3\xa9\xff"
    assert not standby._waiting


def test_a_waiting_supervisor_that_was_killed_is_passed_over(node):
    standby.start_one()
    standby._waiting[0].process.kill()
    standby._waiting[0].process.wait()
    assert node.run("echo loss: 1").ending == Ending.SCORED


def test_waiting_supervisors_are_few_and_end_when_dismissed():
    for _ in range(standby.MAX_WAITING + 1):
        standby.start_one()
    waiting = list(standby._waiting)
    standby.dismiss_all()
    assert [each.process.returncode for each in waiting] == [0] * standby.MAX_WAITING


LINE = {"counter": "step", "steps": 10, "duration_s": 0.001, "marks": [[0.1, 3.0, 5.0]]}


def test_a_run_past_its_stop_line_is_ended_with_no_score_and_its_eval_never_runs(node):
    command = "echo step 1/10 loss 9; echo step 2/10 loss 8; sleep 600"
    outcome = node.run(command, stop_line=LINE, eval_command="echo loss: 1")
    assert (outcome.ending, outcome.measurement.score) == (Ending.STOPPED_EARLY, None)
    assert outcome.detail == "at step 2, 20% of the way. It was at 8, where main was at 3 and the limit was 5"


def test_a_run_within_its_stop_line_reports_its_curve_even_with_an_eval_command(node):
    command = "echo step 1/10 loss 9; echo step 2/10 loss 4; sleep 0.3"
    measured = node.run(command, stop_line=LINE, eval_command="echo loss: 1").measurement
    assert (measured.score, measured.by_step.points) == (1, [(1, 9), (2, 4)])


def test_a_check_that_is_picked_up_after_a_restart_needs_no_git(node):
    assignment = node.execution("echo loss: 1", is_check=True).assignment
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        leased = LeasedRun(node.layout, Client(f"http://127.0.0.1:{closed.getsockname()[1]}", "t"), assignment, 0, "")
        leased.folder.mkdir()
        leased.execution.log.touch()
        leased.execution.execute()
        assert leased._execute(None).ending == Ending.SCORED
