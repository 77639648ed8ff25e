"""Real daemons: attached, killed, cut off and short of disk."""

import contextlib
import os
import shlex
import signal
import sys

import pytest

from tests.support.audit import log_of
from tests.support.cable import Cable
from tests.support.gpus import NvidiaSmi
from tests.support.programs import needs
from tests.support.site import GOAL, PROJECT, Folder
from tests.support.waiting import eventually, is_alive


class Gated:
    """A command that notes the process of each execution, and scores once the gate is opened."""

    def __init__(self, folder, name="run"):
        self.gate, self.pids = folder / f"{name}.gate", folder / f"{name}.pids"
        wait = f"while [ ! -e {self.gate} ]; do sleep 0.1; done"
        self.command = f"echo before; echo $$ >> {self.pids}; {wait}; echo after; echo val_loss: 9"

    @property
    def executions(self):
        return list(map(int, self.pids.read_text().split())) if self.pids.exists() else []


def begin(workspace, command):
    workspace("settings", "--run", command, "--repeats", "1")
    workspace("start")
    return eventually(lambda: workspace.get("jobs/"))[0]


def only_run(workspace, job):
    (run,) = workspace.job_when(job, lambda now: now["ended_at"])["runs"]
    return run


def test_a_machine_joins_with_one_command_and_its_run_gets_a_free_gpu_and_a_secret(workspace, tmp_path):
    smi = NvidiaSmi(tmp_path / "smi")
    smi.show([["H100", 80_000, 9000, 99], ["H100", 80_000, 0, 0]], processes=[(0, 4321, 9000)])
    workspace("settings", "secret", "set", "HF_TOKEN", "hf_0123456789")
    variable, _, *command = shlex.split(workspace.json("nodes", "add")["command"])
    elsewhere = {"XDG_CONFIG_HOME": str(tmp_path / "none"), "PATH": f"{smi.folder}:{os.environ['PATH']}"}
    node = workspace.site.spawn(*command, "--name", "gpu-box", **dict([variable.split("=")]), **elsewhere)
    split = 'printf %.5s "$HF_TOKEN"; sleep 1; echo "${HF_TOKEN#hf_01}"'
    command = f'{split}; echo "on $CUDA_VISIBLE_DEVICES $HF_TOKEN" | tee "$AUTOLAB_OUTPUT_DIR/a b"; echo val_loss: 9'
    job = begin(workspace, command)

    run = only_run(workspace, job)
    assert (run["hardware"], run["peak_memory_mb"] > 0) == ("1 x H100", True)
    assert log_of(workspace, run) == f"{'*' * 13}\non 1 {'*' * 13}\nval_loss: 9\n"
    workspace("artifacts", job["id"], "--get", tmp_path / "got")
    assert (tmp_path / "got" / "a b").read_text() == f"on 1 {'*' * 13}\n"
    assert "leaves GPU 0 alone" in workspace("nodes")
    workspace("nodes", "rm", "gpu-box")
    assert (node.wait(), "no longer accepts this node" in node.log()) == (1, True)


def test_a_daemon_that_is_killed_and_restarted_executes_its_run_once_with_a_whole_log(workspace, tmp_path):
    gated, node = Gated(tmp_path), workspace.serve()
    job = begin(workspace, gated.command)
    eventually(lambda: gated.executions)
    node.kill()
    node.wait()
    restarted = workspace.serve()
    eventually(lambda: "Picked up" in restarted.log())
    gated.gate.touch()
    run = only_run(workspace, job)
    assert (run["attempt"], len(gated.executions), log_of(workspace, run)) == (1, 1, "before\nafter\nval_loss: 9\n")


def test_the_first_interrupt_drains_and_the_second_puts_the_run_back(workspace, tmp_path):
    gated, node = Gated(tmp_path), workspace.serve()
    job = begin(workspace, gated.command)
    (pid,) = eventually(lambda: gated.executions)
    node.send_signal(signal.SIGINT)
    workspace.status_when(lambda status: status["nodes"][0]["state"] == "held_back")
    assert is_alive(pid)
    node.send_signal(signal.SIGINT)
    assert (node.wait(), is_alive(pid), workspace.get(f"jobs/{job['id']}/")["status"]) == (0, False, "ready")


@pytest.mark.slow
def test_a_node_that_is_cut_off_keeps_its_run_unless_a_replacement_has_started(own_site, tmp_path):
    folder = Folder(own_site.start(), tmp_path / "project").write(PROJECT)
    folder("init", "-y", "--autogen", "off", *GOAL)
    kept, lost = Gated(tmp_path, "kept"), Gated(tmp_path, "lost")

    def cut_off(job, gated):
        eventually(lambda: gated.executions)
        cable.is_plugged_in = False
        folder.job_when(job, lambda now: now["status"] == "ready")

    with contextlib.closing(Cable(own_site.port)) as cable:
        far = ("--url", cable.url, "--name", "far", "--gpus", "none")
        own_site.spawn("serve", *far, AUTOLAB_TOKEN=folder.post("join-tokens/")["join_token"])
        job = begin(folder, kept.command)
        cut_off(job, kept)
        cable.is_plugged_in = True
        folder.job_when(job, lambda now: now["status"] == "running")
        kept.gate.touch()
        assert (only_run(folder, job)["attempt"], len(kept.executions)) == (1, 1)

        job = folder.json("submit", "--run", lost.command)
        cut_off(job, lost)
        folder.serve()
        late, replacement = eventually(lambda: len(lost.executions) == 2 and lost.executions)
        cable.is_plugged_in = True
        eventually(lambda: not is_alive(late))
        assert is_alive(replacement)
        lost.gate.touch()
        run = only_run(folder, job)
        assert (run["node"], run["attempt"], log_of(folder, run)) == ("project", 2, "before\nafter\nval_loss: 9\n")


def test_stop_now_leaves_nothing_of_a_detached_grandchild_that_ignores_term(workspace, tmp_path):
    stubborn = f"trap '' TERM; echo $$ > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/pid; exec env -i sleep 600"
    detach = f"import subprocess; subprocess.Popen({stubborn!r}, shell=True, start_new_session=True)"
    workspace.serve()
    job = begin(workspace, f"{sys.executable} -c {shlex.quote(detach)}; sleep 600")
    eventually((tmp_path / "pid").exists)
    workspace("stop", "--now")
    eventually(lambda: not is_alive(int((tmp_path / "pid").read_text())))
    assert (workspace.get(f"jobs/{job['id']}/")["status"], workspace.get("status/")["agent"]) == (
        "cancelled",
        "stopped",
    )


def test_a_node_whose_disk_fills_says_so_blames_no_idea_and_recovers(workspace, tmp_path):
    (home := tmp_path / "small").mkdir()
    small_disk = (needs("bwrap"), "--dev-bind", "/", "/", "--size", str(8 * 1024**2), "--tmpfs", str(home))
    mend = f'(while [ ! -e {tmp_path}/mend ]; do sleep 0.1; done; rm {home}/junk) & exec "$@"'
    node = workspace.site.spawn(
        *("serve", "--name", "small", "--gpus", "none", "--min-free", "2"),
        cwd=workspace.path,
        wrapper=(*small_disk, "sh", "-c", mend, "sh"),
        AUTOLAB_HOME=str(home),
    )
    job = begin(workspace, f"[ -e {tmp_path}/mend ] || cat /dev/zero > {home}/junk; echo val_loss: 9")
    status = workspace.status_when(lambda status: status["agent"] == "needs_attention" and "disk" in status["reason"])
    assert "Node small takes no runs. The disk of" in status["reason"]
    (tmp_path / "mend").touch()
    run = only_run(workspace, job)
    assert (run["score"], run["attempt"], "Traceback" in node.log()) == (9, 2, False)
