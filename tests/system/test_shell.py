"""The agent's commands, on a real server and a real node."""

import contextlib

import pytest

from tests.support.gpus import NvidiaSmi
from tests.support.model import ScriptedModel, call
from tests.support.programs import needs
from tests.support.site import GOAL, PROJECT, Folder, Site
from tests.support.waiting import eventually

pytestmark = pytest.mark.xdist_group("shell")
GIVE_UP = [call("give_up", reason="That is all.")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    needs("bwrap")
    with contextlib.closing(ScriptedModel()) as model:
        env = {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{model.url}/v1"}
        with contextlib.closing(Site(tmp_path_factory.mktemp("shell"), **env)) as site:
            site.model = model
            yield site


@pytest.fixture
def folder(server, tmp_path):
    """Its `signals` is a folder that commands can read, by which a test lets one end."""
    server.start().model.requests.clear()
    before = len(server.processes)
    folder = Folder(server, tmp_path / tmp_path.name[5:25]).write(PROJECT | {"answers.txt": "42\n"})
    folder.signals = tmp_path / "signals"
    folder.signals.mkdir()
    folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", "--hide", "answers.txt", *GOAL)
    yield folder
    server.stop(*(each for each in server.processes[before:] if each not in server.parts.values()))


def serve(folder, *options, **env):
    options = ("--name", folder.path.name, "--shell-read", folder.signals, *options)
    node = folder.site.spawn("serve", *map(str, options), cwd=folder.path, **env)
    folder.status_when(lambda status: status["counts"]["merged"] and "Serving" in node.log())
    return node


def until(folder, signal):
    return f"until [ -e {folder.signals / signal} ]; do sleep 0.05; done"


def commands_of(folder, job):
    return [command for step in folder.get(f"jobs/{job['id']}/")["steps"] for command in step["commands"]]


def hold_the_slot(folder):
    job = folder.json("submit", "--run", f"touch {folder.signals}/begun; {until(folder, 'run')}; echo val_loss: 9")
    eventually((folder.signals / "begun").exists)
    return job


@pytest.mark.slow
def test_a_generated_file_is_kept_once_though_the_server_and_the_daemon_are_killed_meanwhile(folder):
    site, node = folder.site, serve(folder, "--gpus", "none")
    assert "commands run confined by bubblewrap" in node.log()
    generate = f"ls; echo 'RATE += 2' >> config.py; echo waiting; {until(folder, 'command')}"
    site.model.will("code", [call("run_command", command=generate, keep=["config.py"]), call("finish")])
    job = folder.post("jobs/", idea="Generate the rate.")
    eventually(lambda: any("waiting" in log.read_text() for log in site.home.glob("nodes/*/commands/*/log")))
    eventually(lambda: site.query("SELECT status FROM climbs_step WHERE kind = 'code'")[-1] == ("waiting",))
    node.kill()
    node.wait()
    site.kill()
    (folder.signals / "command").touch()
    site.start()
    serve(folder, "--gpus", "none")

    assert folder.job_when(job, lambda now: now["ended_at"])["status"] == "merged"
    assert folder.get(f"jobs/{job['id']}/diff/")["diff"].count("+RATE += 2\n") == 1
    (command,) = commands_of(folder, job)
    assert command["output"].split() == ["config.py", "model", "train.py", "waiting"]
    assert len(site.model.asked("code")) == 1
    shown = folder("show", job["id"])
    for words in ("Coding (done): 1 turn, 1 command", "  $ ls; echo", "    waiting\n", "Kept config.py."):
        assert words in shown


def test_beside_a_run_a_command_gets_the_cpu_and_a_gpu_only_once_the_slot_is_free(folder, tmp_path):
    smi = NvidiaSmi(tmp_path / "smi")
    smi.show([["H100", 80_000, 0, 0]])
    serve(folder, PATH=f"{smi.folder}:{folder.site.env['PATH']}")
    hold_the_slot(folder)
    queued = folder.json("submit", "--run", "echo val_loss: 8")
    which = "echo on [$CUDA_VISIBLE_DEVICES]"
    folder.site.model.will("code", [call("run_command", command=which)], [call("run_command", command=which, gpu=True)])
    folder.site.model.will("code", GIVE_UP)
    job = folder.post("jobs/", idea="Look around.")
    eventually(lambda: len(list(folder.site.home.glob("nodes/*/commands/*"))) == len(commands_of(folder, job)) - 1 == 1)
    assert [each["output"] for each in commands_of(folder, job)] == ["on []\n", ""]
    (folder.signals / "run").touch()
    folder.job_when(job, lambda now: now["ended_at"])
    assert commands_of(folder, job)[1]["output"] == "on [0]\n"
    (run,) = folder.job_when(queued, lambda now: now["ended_at"])["runs"]
    ((ended_at,),) = folder.site.query("SELECT ended_at FROM climbs_command WHERE gpus = 1")
    assert ended_at.replace(" ", "T") < run["started_at"], "the command goes before the next run"


def test_a_command_and_a_timed_run_never_overlap(folder):
    folder("settings", "--timed", "on")
    serve(folder, "--gpus", "none", "--slots", "2")
    first = hold_the_slot(folder)
    folder.site.model.will("code", [call("run_command", command="date +%s.%N; sleep 1; date +%s.%N")], GIVE_UP)
    job = folder.post("jobs/", idea="Profile it.")
    eventually(lambda: any(folder.site.home.glob("nodes/*/commands/*/order.json")))
    second = folder.json("submit", "--run", f"date +%s.%N > {folder.signals}/second; echo val_loss: 8")
    folder.job_when(second, lambda now: now["status"] == "running")
    (folder.signals / "run").touch()
    for each in (first, job, second):
        folder.job_when(each, lambda now: now["ended_at"])
    began, ended = map(float, commands_of(folder, job)[0]["output"].split())
    assert (folder.signals / "run").stat().st_mtime < began < ended < float((folder.signals / "second").read_text())


def test_under_a_wrapper_of_its_owners_a_node_takes_commands_only_once_they_are_allowed(folder):
    node = serve(folder, "--gpus", "none", "--wrap", "env WRAPPED=yes")
    assert "`--shell unconfined` allows them" in node.log()
    assert "shell: off" in folder("nodes")
    folder.site.stop(node)
    serve(folder, "--gpus", "none", "--wrap", "env WRAPPED=yes", "--shell", "unconfined")
    folder.site.model.will("code", [call("run_command", command="echo $WRAPPED")], GIVE_UP)
    job = folder.job_when(folder.post("jobs/", idea="Look around."), lambda now: now["ended_at"])
    assert job["steps"][0]["commands"][0]["output"] == "yes\n"
