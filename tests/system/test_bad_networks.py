"""A real node behind a link that is slow, or that drops git's requests."""

import contextlib

import pytest

from tests.support.audit import log_of
from tests.support.cable import Cable
from tests.support.waiting import eventually


@pytest.fixture
def cable(workspace):
    with contextlib.closing(Cable(workspace.site.port)) as cable:
        far = ("--url", cable.url, "--name", f"far-{cable.server_address[1]}", "--gpus", "none")
        node = workspace.site.spawn("serve", *far, AUTOLAB_TOKEN=workspace.post("join-tokens/")["join_token"])
        yield cable
        workspace.site.stop(node)


def only_node(workspace):
    return next(iter(workspace.get("nodes/")), {"problem": "", "state": ""})


def test_over_a_slow_link_the_result_comes_first_and_the_rest_follows(workspace, cable):
    cable.bytes_per_s = 25_000
    command = "seq 300000; echo plot > $AUTOLAB_OUTPUT_DIR/plot.txt; echo val_loss: 9"
    workspace("settings", "--run", command, "--repeats", "1")
    workspace("start")
    job = workspace.job_when(workspace.get("jobs/")[0], lambda now: now["ended_at"])
    (run,) = job["runs"]
    assert (run["score"], len(log_of(workspace, run)) < 1_000_000) == (9, True)
    assert workspace("logs", job["id"]).endswith("300000\nval_loss: 9\n")
    eventually(lambda: "wait to be sent, over a slow link" in only_node(workspace)["problem"])

    cable.bytes_per_s = None
    eventually(lambda: workspace.get(f"runs/{run['id']}/")["log_end"] is None)
    assert workspace("logs", job["id"]).split() == [*map(str, range(1, 300001)), "val_loss:", "9"]
    assert "plot.txt" in workspace("artifacts", job["id"])


@pytest.mark.slow
def test_an_experiment_outlasts_a_git_outage_and_its_node_returns_by_itself(workspace, cable):
    workspace("start")
    workspace.status_when(lambda now: now["best"] and now["noise"])
    cable.carries_git = False
    job = workspace.write({"config.py": "RATE = 3.0\n"}).json("submit")
    eventually(lambda: only_node(workspace)["state"] == "set_aside")
    failed_checks = "SELECT id FROM climbs_run WHERE purpose = 'check' AND ending = 'machine_fault'"
    eventually(lambda: workspace.site.query(failed_checks))
    cable.carries_git = True
    assert workspace.job_when(job, lambda now: now["ended_at"])["status"] == "merged"
