"""Killing things. Leases are six seconds here."""

import signal
import threading

import psutil
import pytest
import requests

from tests.support.model import call
from tests.support.site import GOAL, PROJECT, Folder
from tests.support.waiting import eventually


@pytest.fixture
def climbing(own_site):
    def climbing():
        folder = Folder(own_site.start(), own_site.folder / "project").write(PROJECT)
        folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", *GOAL)
        folder.node = folder.serve()
        folder.status_when(lambda status: status["counts"]["merged"])
        return folder

    return climbing


def submit_gated(folder):
    """A run that counts its executions, and ends when the gate file appears."""
    gate, count = folder.site.folder / "gate", folder.site.folder / "count"
    command = f"echo x >> {count}; echo before; while [ ! -e {gate} ]; do sleep 0.1; done; echo val_loss: 9"
    job = folder.json("submit", "--run", command)
    eventually(count.exists)
    return job, gate, count


def child_named(site, words):
    children = psutil.Process(site.server.pid).children()
    return next(
        (child for child in children if child.status() != "zombie" and words in " ".join(child.cmdline())), None
    )


def test_the_server_makes_its_admin_once_restarts_what_dies_and_stops_cleanly(own_site):
    own_site.start()
    link = next(word for word in own_site.server.log().split() if "/sign-in/" in word)
    assert "Sign out" in requests.Session().get(link).text
    assert requests.get(f"{own_site.url}/static/autolab.css").ok
    assert (own_site.home / "server" / "secret_key").stat().st_mode & 0o077 == 0
    assert (own_site.folder / "config" / "autolab" / "logins.json").stat().st_mode & 0o777 == 0o600
    assert "already running" in own_site.error("server", "--port", "0")

    for words in ("gunicorn", "queues=quick", "queues=thinking", "beat"):
        victim = child_named(own_site, words)
        victim.kill()
        eventually(lambda: child_named(own_site, words) not in (None, victim))  # noqa: B023
    assert requests.get(f"{own_site.url}/healthz").status_code == 200

    own_site.server.send_signal(signal.SIGINT)
    assert own_site.server.wait() == 0
    assert own_site.leftovers() == []
    assert own_site.start().json("whoami")["site_admin"]
    assert "sign-in" not in own_site.server.log()


def test_a_daemon_that_is_killed_picks_its_run_up_again(climbing):
    folder = climbing()
    job, gate, count = submit_gated(folder)
    folder.node.kill()
    folder.node.wait()
    folder.serve()
    gate.touch()
    assert folder.json("wait", job["id"])["score"] == 9
    assert (count.read_text(), folder("logs", job["id"])) == ("x\n", "before\nval_loss: 9\n")


def test_a_run_outlives_the_server_and_reports_when_it_is_back(climbing, own_site):
    folder = climbing()
    job, gate, count = submit_gated(folder)
    own_site.server.kill()
    eventually(lambda: "keeps trying" in folder.node.log())
    gate.touch()
    eventually(lambda: "scored 9" in folder.node.log())
    eventually(lambda: not any("autolab.site" in " ".join(p.cmdline()) for p in own_site.leftovers()))
    own_site.start()
    assert folder.json("wait", job["id"])["score"] == 9
    assert (count.read_text(), folder("logs", job["id"])) == ("x\n", "before\nval_loss: 9\n")


def test_the_first_ctrl_c_drains_a_node_and_the_second_requeues_its_run(climbing):
    folder = climbing()
    job, gate, count = submit_gated(folder)
    folder.node.send_signal(signal.SIGINT)
    eventually(lambda: "Ctrl-C again" in folder.node.log())
    assert folder.json("show", job["id"])["status"] == "running"
    folder.node.send_signal(signal.SIGINT)
    assert folder.node.wait() == 0
    assert folder.json("show", job["id"])["status"] == "ready"
    assert not folder.json("nodes")[0]["online"]
    gate.touch()
    folder.serve()
    assert folder.json("wait", job["id"])["score"] == 9
    assert count.read_text() == "x\nx\n"


def test_a_worker_that_is_killed_in_a_model_call_repeats_only_that_call(climbing, own_site, model_server):
    thinking, released = threading.Event(), threading.Event()
    edit = call("edit_file", path="config.py", old="1.0", new="1.0 + 1.0")
    model_server.will("code", [edit], lambda _: (thinking.set(), released.wait(), [])[2], [call("finish")])
    own_site.env |= {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{model_server.url}/v1"}
    folder = climbing()
    job = folder.json("submit", "--no-code", "-m", "Raise the rate.")
    eventually(thinking.is_set)
    child_named(own_site, "queues=thinking").kill()
    released.set()
    assert folder.json("wait", job["id"])["status"] == "merged"
    assert len(model_server.asked("code")) == 3
    assert "+RATE = 1.0 + 1.0\n" in folder("diff", job["id"])
