"""Whole climbs, with a real server, workers and node."""

import signal

import pytest

from tests.support.model import call
from tests.support.site import GOAL, PROJECT, Folder
from tests.support.waiting import eventually

EDITS = {
    "Raise the rate": ("config.py", "RATE = 1.0", "RATE = 2.5"),
    "Narrow the layer": ("model/layers.py", "WIDTH = 4", "WIDTH = 1"),
    "Remove the layer": ("model/layers.py", "WIDTH = 4", "WIDTH = 0"),
}


def test_of_the_agents_experiments_one_merges_one_is_discarded_and_one_crashes(patient_site, model_server):
    ideas = [{"name": name, "idea": f"{name}, to see."} for name in EDITS]

    def code(request):
        path, old, new = next(edit for name, edit in EDITS.items() if f"Name: {name}" in request.text)
        return (
            [call("finish")] if len(request.body["messages"]) > 2 else [call("edit_file", path=path, old=old, new=new)]
        )

    model_server.functions |= {"plan": [call("propose_experiments", experiments=ideas)], "code": code}
    patient_site.env |= {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{model_server.url}/v1"}
    patient_site.start()
    folder = Folder(patient_site, patient_site.folder / "project").write(PROJECT)
    folder("init", "-y", "--max-experiments", "3", *GOAL)
    folder.serve("--slots", "2")
    folder("start")
    status = folder.status_when(lambda status: status["status"] == "completed")

    jobs = {job["name"]: job for job in folder.json("log")}
    assert [jobs[name]["status"] for name in EDITS] == ["merged", "discarded", "failed"]
    assert (round(status["baseline"], 1), round(status["best"], 2) < 2.3) == (6.0, True)
    assert status["main"] == jobs["Raise the rate"]["commit"]
    assert jobs["Narrow the layer"]["result"].endswith("The curve is as expected.")
    assert "ZeroDivisionError" in jobs["Remove the layer"]["result"]
    assert "Traceback" in folder("logs", jobs["Remove the layer"]["id"][:6])
    assert "+RATE = 2.5" in folder("diff", jobs["Raise the rate"]["id"])
    assert folder.read("config.py") == "RATE = 1.0\n"
    folder("pull")
    assert folder.read("config.py") == "RATE = 2.5\n"
    assert "ERROR" not in patient_site.server.log()


def test_a_person_submits_watches_and_overrules(workspace):
    workspace.serve()
    workspace.status_when(lambda status: status["nodes"])
    check = workspace.json("check")
    assert (check["score_line"].startswith("val_loss: "), check["interpreter"].endswith("/python")) == (True, True)

    workspace("start")
    job = workspace.write({"config.py": "RATE = 2.0\n"}).json("submit", "-m", "Raise the rate.")
    assert workspace("logs", "-f", job["id"]).startswith("training\nval_loss: ")
    job = workspace.json("wait", job["id"])
    assert job["status"] == "merged"
    assert all(run["started_at"] <= run["finished_at"] for run in job["runs"] if run["score"])
    assert "90% interval" in workspace("show", job["id"][:5])
    assert "Raise the rate." in workspace("status")

    assert workspace.json("revert", job["id"], "--wait")["status"] == "merged"
    workspace("pull")
    assert workspace.read("config.py") == "RATE = 1.0\n"
    assert workspace.json("retry", job["id"], "--wait")["status"] == "merged"


def test_waiting_on_a_stopped_climb_says_so_once_even_without_a_terminal(workspace):
    workspace("start")
    job = workspace.write({"config.py": "RATE = 2.0\n"}).json("submit")
    workspace("stop")
    workspace.status_when(lambda status: status["agent"] == "stopped")
    said = workspace.site.attempt("wait", job["id"], "--timeout", "1", cwd=workspace.path).stderr
    assert said.count(f"{job['id'][:8]} is waiting. The climb is stopped. Run `autolab start`") == 1


def test_a_baseline_that_never_prints_the_metric_asks_for_help_and_recovers(folder):
    folder("init", "-y", "--start", "--objective", "minimize loss", "--run", "python -S train.py")
    folder.serve()
    status = folder.status_when(lambda status: status["counts"]["failed"])
    assert status["agent"] == "needs_attention"
    assert "never printed loss alone. These names fit: val_loss." in status["reason"]
    folder("settings", "--metric", "val_loss")
    assert folder.status_when(lambda status: status["counts"]["merged"])["baseline"] > 5


@pytest.mark.slow
def test_wait_returns_with_the_reason_when_the_planner_has_nothing_left(patient_site, model_server):
    model_server.functions["plan"] = [call("report_nothing_left", reason="The loss is at its floor.")]
    patient_site.env |= {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{model_server.url}/v1"}
    patient_site.start()
    folder = Folder(patient_site, patient_site.folder / "project").write(PROJECT)
    folder("init", "-y", "--repeats", "1", "--max-experiments", "3", *GOAL)
    folder.serve()
    folder.status_when(lambda status: status["nodes"])
    folder("start")
    assert "The loss is at its floor." in folder("wait")
    assert folder.json("wait")["nothing_left"] == "The loss is at its floor."


def test_cancel_kills_the_run(workspace):
    workspace.serve("--slots", "2")
    workspace("start")
    job = workspace.json("submit", "--run", "echo begun; exec sleep 601")
    eventually(lambda: "begun" in workspace.site.attempt("logs", job["id"], cwd=workspace.path).stdout)
    assert "still running" in workspace.error("wait", job["id"], "--timeout", "0.2")
    workspace("cancel", job["id"])
    assert workspace.json("wait", job["id"])["status"] == "cancelled"
    eventually(lambda: not any(process.name() == "sleep" for process in workspace.site.leftovers()))


@pytest.mark.slow
def test_the_demo_climbs_the_example_with_the_tuner_and_leaves_nothing_running(patient_site):
    status = patient_site.json("demo", "--exit", "--experiments", "3", "--port", patient_site.port)
    assert status["status"] == "completed"
    assert 0 < status["best"] <= status["baseline"] < 1
    assert sum(status["counts"].values()) >= 4
    assert patient_site.leftovers() == []


@pytest.mark.slow
def test_ctrl_c_in_the_middle_of_the_demo_leaves_no_process(patient_site):
    demo = patient_site.spawn("demo", "--port", str(patient_site.port))
    eventually(lambda: "Baseline" in demo.log())
    demo.send_signal(signal.SIGINT)
    assert demo.wait() == 0
    assert patient_site.leftovers() == []
    assert "Traceback" not in demo.log()
