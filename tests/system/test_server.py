"""The server as its operator meets it: starting, stopping, wrong settings and a full disk."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest
import requests

from autolab.common.client import Rejected
from tests.support.programs import needs
from tests.support.site import GOAL, PROJECT, Folder
from tests.support.waiting import eventually


def test_the_server_makes_its_admin_once_restarts_what_dies_and_stops_cleanly(own_site):
    # Some other project's, which would each break it.
    own_site.env |= {"DJANGO_SETTINGS_MODULE": "blog", "CELERY_BROKER_URL": "none://", "GUNICORN_CMD_ARGS": "--wrong"}
    own_site.start()
    link = next(word for word in own_site.server.log().split() if "/sign-in/" in word)
    assert "Sign out" in requests.Session().get(link).text
    assert requests.get(f"{own_site.url}/static/autolab.css").ok
    assert (own_site.home / "server" / "secret_key").stat().st_mode & 0o077 == 0
    assert (own_site.folder / "config" / "autolab" / "logins.json").stat().st_mode & 0o777 == 0o600
    assert "already running" in own_site.error("server", "--port", "0")

    victims = eventually(lambda: len(all_four := own_site.children_named()) == 4 and all_four)
    for victim in victims:
        victim.kill()
    eventually(lambda: len({child.pid for child in own_site.children_named("-m")} - {v.pid for v in victims}) == 4)
    since = datetime.now(UTC).strftime("%F %T.%f")
    eventually(lambda: own_site.query(f"SELECT COUNT(*) FROM climbs_pulse WHERE at > '{since}'") == [(4,)])

    own_site.server.send_signal(signal.SIGINT)
    assert own_site.server.wait() == 0
    assert own_site.leftovers() == []
    assert own_site.start().json("whoami")["site_admin"]
    assert "sign-in" not in own_site.server.log()

    own_site.server.kill()
    eventually(lambda: own_site.leftovers() == [], "the end of its orphans")


def test_a_part_whose_home_is_not_the_servers_is_refused(own_site, site):
    url = f"sqlite:///{site.home / 'server' / 'autolab.sqlite3'}"
    assert "same AUTOLAB_HOME" in own_site.error("server", "--only", "worker", AUTOLAB_DATABASE_URL=url)


def test_a_database_that_is_not_there_is_named_without_its_password(own_site):
    url = f"postgresql://lab:hunter2@127.0.0.1:{own_site.port}/lab"
    error = own_site.error("server", "--only", "beat", AUTOLAB_DATABASE_URL=url)
    assert ("Connection refused" in error, "hunter2" in error) == (True, False)


def test_doctor_says_what_is_wrong_and_how_to_mend_it(site, own_site):
    findings = {found["name"]: found for found in site.json("doctor")}
    assert [findings[name]["status"] for name in ("server", "database", "broker", "git")] == ["ok"] * 4
    assert ("AUTOLAB_MODEL" in findings["model"]["advice"], findings["arXiv"]["status"]) == (True, "off")

    done = site.attempt("doctor", "--json", AUTOLAB_URL=own_site.url, AUTOLAB_TOKEN="none")
    (failed,) = [found for found in json.loads(done.stdout) if found["status"] == "failed"]
    assert (done.returncode, failed["name"], "autolab server" in failed["advice"]) == (1, "server", True)


def test_a_client_hears_why_a_large_body_is_refused(site):
    with pytest.raises(Rejected, match="the limit is 8 MB"):
        site.api.post("tokens/", name="x" * 20_000_000)


def test_behind_https_djangos_deployment_check_is_clean_and_only_pages_are_redirected(own_site):
    script = """
import django; django.setup()
from django.core.management import call_command
from django.test import Client
call_command("check", deploy=True, fail_level="WARNING")
local, proxied = Client(SERVER_NAME="127.0.0.1"), Client(SERVER_NAME="lab.test", HTTP_X_FORWARDED_PROTO="https")
print(local.get("/account/")["Location"], local.get("/api/v1/me/").status_code)
print(proxied.get("/api/v1/me/")["Strict-Transport-Security"])
"""
    env = own_site.env | {"AUTOLAB_PUBLIC_URL": "https://lab.test/", "DJANGO_SETTINGS_MODULE": "autolab.site.settings"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-2:] == ["https://lab.test/account/ 401", "max-age=31536000"]


@pytest.mark.slow
def test_a_full_disk_is_named_and_work_goes_on_once_there_is_room(own_site):
    data = own_site.home / "server"
    own_site.wrapper = [needs("bwrap"), "--dev-bind", "/", "/", "--size", str(24 * 1024**2), "--tmpfs", str(data)]
    folder = Folder(own_site.start(), own_site.folder / "project").write(PROJECT)
    (launcher,) = psutil.Process(own_site.server.pid).children()
    try:
        _fill_the_disk_during_a_run(folder, Path(f"/proc/{launcher.pid}/root{data}/ballast"))
    finally:
        launcher.terminate()
        own_site.server.wait()


def _fill_the_disk_during_a_run(folder, ballast):
    site, gate = folder.site, folder.site.folder / "gate"
    folder("init", "-y", "--start", "--autogen", "off", "--repeats", "1", *GOAL)
    node = folder.serve()
    job = folder.json("submit", "--run", f"while [ ! -e {gate} ]; do sleep 0.1; done; seq 20000; echo val_loss: 1")
    folder.job_when(job, lambda now: now["status"] == "running")

    with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(65536))
    assert "server's disk is full" in folder.write({"noise.bin": os.urandom(200_000)}).error("submit")
    assert [problem["name"] for problem in site.health().json()["problems"]] == ["disk"]
    gate.touch()
    eventually(lambda: "scored 1" in node.log() and re.search(r"Insufficient Storage: .*/log/", site.server_log()))

    ballast.unlink()
    assert folder.job_when(job, lambda now: now["ended_at"])["status"] == "merged"
    assert folder("logs", job["id"]).split()[:-2] == [str(number + 1) for number in range(20000)]
    assert folder.json("submit")["status"] == "ready"
    eventually(lambda: site.health().ok)
    assert "Traceback" not in site.server_log()
