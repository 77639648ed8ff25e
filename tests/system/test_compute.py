"""Real launchers and nodes, on a real Slurm and on a stand-in for SkyPilot."""

import contextlib
import signal
import sys

import psutil
import pytest

from tests.support import sky
from tests.support.audit import log_of
from tests.support.programs import needs
from tests.support.site import GOAL, PROJECT, Folder
from tests.support.slurm import Cluster
from tests.support.waiting import eventually

MOMENTS = ["ordered", "provisioned", "launched", "serving", "released", "ended"]


@pytest.fixture
def cluster():
    with contextlib.closing(Cluster()) as cluster:
        yield cluster


def launcher(folder, *args, **env):
    return folder.site.spawn("compute", "serve", "--poll", "1s", *args, cwd=folder.path, **env)


def renter(folder, env, *args, **more):
    here = ("--node-url", folder.site.url, "--python", sys.executable, "--setup", "export CUDA_VISIBLE_DEVICES=")
    return launcher(folder, "--skypilot", "--price", "36", *here, *args, **env, **more)


def pools_when(folder, condition):
    return folder._when("pools/", condition, "the pools' state")


def machines_of(pools):
    return [machine for pool in pools for machine in pool["machines"]]


def all_gone(pools):
    return {machine["state"] for machine in machines_of(pools)} == {"gone"}


def test_slurm_lends_a_node_that_survives_a_queue_and_pre_emption_and_goes_back(workspace, cluster, tmp_path):
    blocker = cluster("sbatch", "--parsable", "--wrap", "sleep 600").strip()
    gate, runs = tmp_path / "gate", tmp_path / "runs"
    command = f"echo x >> $AUTOLAB_RESUME_DIR/n; cp $AUTOLAB_RESUME_DIR/n {runs}; "
    command += f"env; while [ ! -e {gate} ]; do sleep 0.1; done; echo val_loss: 9"
    workspace("settings", "--run", command, "--repeats", "1")
    options = ("--slurm", "--idle", "3s", "--setup", "module load cuda", "--", "--time=30")
    module = {"BASH_FUNC_module%%": '() { export FROM_SETUP="$LMOD_CMD"; }', "LMOD_CMD": "yes"}
    process = launcher(workspace, *options, AWS_SECRET_ACCESS_KEY="hunter2", **module, **cluster.env)
    workspace("start")
    workspace.status_when(lambda status: "is pending: Resources" in status["reason"])
    assert "Resources" in workspace("compute")

    cluster("scancel", blocker)
    eventually(runs.exists)
    ((lasts_s,),) = workspace.site.query("SELECT lasts_s FROM climbs_node WHERE name LIKE 'slurm-%'")
    assert 25 * 60 < lasts_s <= 30 * 60
    cluster("sbatch", "--partition=urgent", "--wrap", "true")
    pools_when(workspace, all_gone)
    (job,) = workspace.get("jobs/")
    assert [run["status"] for run in job["runs"]] == ["ready"]

    gate.touch()
    workspace("start")  # Which ends the pause after a machine that came to nothing.
    (run,) = workspace.job_when(job, lambda now: now["ended_at"])["runs"]
    log = log_of(workspace, run)
    assert (run["score"], run["attempt"], runs.read_text()) == (9, 2, "x\nx\n")
    assert ("FROM_SETUP=yes" in log, "hunter2" in log, "autolab_join" in log) == (True, False, False)
    pools_when(workspace, all_gone)
    workspace("compute", "stop")
    assert (process.wait(), cluster.jobs()) == (0, [])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--", "--time=600"), "pending for ever: PartitionTimeLimit"),
        (("--", "--partition=nowhere"), "Invalid partition name"),
        (("--setup", "modul load cuda"), "modul: command not found"),
    ],
)
def test_a_job_that_cannot_serve_is_ended_and_says_why(workspace, cluster, options, words):
    workspace("start")
    process = launcher(workspace, "--slurm", *options, **cluster.env)
    (pool,) = pools_when(workspace, all_gone)
    assert (pool["state"], words in pool["problem"]) == ("failing", True), pool["problem"]
    process.send_signal(signal.SIGINT)
    assert (process.wait(), cluster.jobs()) == (0, [])


def test_a_cloud_pool_is_refused_what_would_waste_money(workspace, tmp_path):
    env = sky.install(tmp_path / "sky")
    assert "--node-url" in workspace.error("compute", "serve", "--skypilot", **env)
    workspace("settings", "--max-cost", "5")
    assert "--price" in workspace.error("compute", "serve", "--skypilot", "--node-url", "https://lab.example", **env)
    assert "sky is not on" in workspace.error("compute", "serve", "--skypilot", PATH=str(tmp_path))
    assert workspace.json("compute") == []


def test_a_pools_nodes_get_its_options_for_the_sandbox(workspace, tmp_path):
    needs("bwrap")
    allowed, other = tmp_path / "allowed", tmp_path / "other"
    allowed.mkdir()
    workspace("settings", "--run", f"touch {allowed}/x {other} || true; echo val_loss: 9")
    workspace("start")
    renter(workspace, sky.install(tmp_path / "sky"), "--confine", "--allow-write", str(allowed), "--shell", "off")
    (node,) = workspace.status_when(lambda status: status["best"])["nodes"]
    assert (node["runs"].startswith("confined by"), node["shell"]) == (True, "")
    assert ((allowed / "x").exists(), other.exists()) == (True, False)


def test_deleting_a_climb_gives_back_its_machines_and_a_stray_one(workspace, tmp_path):
    env, clusters = sky.install(tmp_path / "sky"), tmp_path / "sky" / "clusters"
    workspace("settings", "--run", "sleep 600")
    workspace("start")
    process = renter(workspace, env)
    workspace.status_when(lambda status: any(node["busy"] for node in status["nodes"]))
    (cluster,) = clusters.iterdir()
    assert not any("autolab_join" in " ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    assert "autolab_join" not in (tmp_path / "sky" / "commands").read_text()
    stray, someone_elses = cluster.with_name(cluster.name[:-8] + "0" * 8), cluster.with_name("autolab-dev")
    stray.touch(), someone_elses.touch()
    eventually(lambda: not stray.exists())
    assert cluster.exists()
    workspace("settings", "delete", "--yes")
    assert (process.wait(), list(clusters.iterdir())) == (1, [someone_elses])


@pytest.mark.slow
def test_a_kill_of_the_launcher_or_the_server_between_any_two_steps_leaks_no_machine(own_site, tmp_path):
    """There is a pool for each moment, and all are held there until the kill."""
    own_site.env["AUTOLAB_LEASE_S"] = "30"
    folder = Folder(own_site.start(), tmp_path / "project").write(PROJECT)
    folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", *GOAL)
    own_node = folder.serve()
    folder.status_when(lambda status: status["counts"]["merged"])
    own_site.stop(own_node)
    for victim in ("launcher", "server"):
        cloud = tmp_path / victim
        env = sky.install(cloud)

        def wait_at(moment, cloud=cloud):
            return f"touch '{cloud}/at {moment}'; while [ ! -e '{cloud}/go on' ]; do sleep 0.1; done"

        def serve(moment, victim=victim, env=env):
            setup = ("--setup", wait_at(moment)) if moment == "launched" else ()
            idle = "2s" if moment in ("released", "ended") else "10m"
            return renter(folder, env, "--name", f"{victim}-{moment}", "--idle", idle, *setup, SKY_PAUSE=moment)

        jobs = []
        for moment in MOMENTS:
            command = f"{wait_at(moment) if moment == 'serving' else ':'}; echo val_loss: 9 # {victim} {moment}"
            jobs.append(folder.json("submit", "--run", command, "--node", f"{victim}-{moment}"))
        launchers = [serve(moment) for moment in MOMENTS]
        eventually(lambda cloud=cloud: all((cloud / f"at {moment}").exists() for moment in MOMENTS), "every moment")
        if victim == "server":
            own_site.kill()
        for process in launchers * (victim == "launcher"):
            process.kill()
            process.wait()
        (cloud / "go on").touch()
        own_site.start()
        launchers = launchers if victim == "server" else [serve(moment) for moment in MOMENTS]

        for job in jobs:
            assert [run["score"] for run in folder.job_when(job, lambda now: now["ended_at"])["runs"]] == [9]
        folder("compute", "stop")
        assert [process.wait() for process in launchers] == [0] * len(MOMENTS)
        assert (list((cloud / "clusters").iterdir()), all_gone(folder.get("pools/"))) == ([], True)
    assert folder.get("status/")["machine_cost_usd"] > 0
    own_site.close()
    eventually(lambda: not own_site.leftovers())


@pytest.mark.slow
def test_an_idle_node_ends_itself_whether_or_not_the_server_is_there(own_site, tmp_path):
    folder = Folder(own_site.start(), tmp_path / "project").write(PROJECT)
    gate = tmp_path / "gate"
    folder("init", "-y", "--start", *GOAL, "--run", f"touch {gate}; while [ -e {gate} ]; do sleep 0.1; done")
    node = folder.serve("--idle-exit", "5s")
    eventually(gate.exists)
    own_site.kill()
    gate.unlink()
    assert node.wait() == 0
    late = own_site.attempt("serve", "--gpus", "none", "--idle-exit", "1s", cwd=folder.path)
    assert (late.returncode, "Cannot reach" in late.stderr) == (1, True)
