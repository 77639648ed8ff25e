"""What we hand to SkyPilot, read by SkyPilot itself. Nothing is launched, and no cloud is asked."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from autolab.common.errors import Refused
from autolab.compute.provider import Order
from autolab.compute.script import Recipe
from autolab.compute.skypilot import SkyPilot
from tests.support import sky
from tests.support.programs import needs

READ = """
import json, sys
import sky
from sky.client.cli.command import cli
from sky.schemas.api.responses import StatusResponse

task = sky.Task.from_yaml_config(json.load(open("task.json")), secrets_overrides=[("AUTOLAB_TOKEN", "x")])
task.validate_run()
task.expand_and_validate_file_mounts()
seen = {"secrets": list(task.secrets), "setup": task.setup, "fields": list(StatusResponse.model_fields)}
for line in open("commands"):
    name, *args = json.loads(line)
    seen[name] = cli.commands[name].make_context(name, args).params
print(json.dumps(seen, default=str))
"""


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    for name, value in sky.install(tmp_path).items():
        monkeypatch.setenv(name, value)
    return SkyPilot(Recipe("https://lab.example", 300, "echo 'it is set up'"), ["--infra=full"], tmp_path)


def test_skypilots_own_parsers_accept_the_task_and_the_commands(request, tmp_path):
    python = Path(needs("sky")).resolve().with_name("python")
    cloud = request.getfixturevalue("cloud")
    with pytest.raises(Refused, match=r"sky launch failed: .*Failed to provision"):
        cloud.up(Order("autolab-0123abcd-4567ef01", "cloud-1", "secret"))
    cloud.list("autolab-0123abcd-")
    cloud.down("autolab-0123abcd-4567ef01")
    (tmp_path / "task.json").write_text(json.dumps(cloud.task("cloud-1")))
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "SKYPILOT_DISABLE_USAGE_COLLECTION": "1"}
    done = subprocess.run([python, "-c", READ], cwd=tmp_path, env=env | {"AUTOLAB_TOKEN": "x"}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    seen = json.loads(done.stdout.splitlines()[-1])
    assert (seen["secrets"], seen["setup"], {"name", "status"} <= set(seen["fields"])) == (
        ["AUTOLAB_TOKEN"],
        None,
        True,
    )
    expected = {"down": True, "idle_minutes_to_autostop": 1, "detach_run": True, "secret": [["AUTOLAB_TOKEN", "x"]]}
    assert {name: seen["launch"][name] for name in expected} == expected
    assert (seen["status"]["refresh"], seen["down"]["clusters"]) == (True, ["autolab-0123abcd-4567ef01"])


def test_the_uploaded_copy_of_autolab_runs_by_itself(cloud, tmp_path):
    with pytest.raises(Refused, match="Failed to provision"):
        cloud.up(Order("machine", "cloud-1", "secret"))
    code = tmp_path / "uploads" / "machine" / ".autolab-node" / "code"
    program = "import autolab.cli.main, autolab.node_agent.daemon as daemon; print(daemon.__file__)"
    loaded = subprocess.run([sys.executable, "-c", program], cwd=code, capture_output=True, text=True)
    assert Path(loaded.stdout.strip()).resolve() == code / "autolab" / "node_agent" / "daemon.py", loaded.stderr


def test_a_list_that_cannot_be_read_is_never_taken_for_an_empty_one(cloud, tmp_path):
    (tmp_path / "sky").write_text("#!/bin/sh\necho 'No existing clusters.'\n")
    with pytest.raises(Refused, match="did not print a list"):
        cloud.list("autolab-")
