"""An installation made of real processes, driven through the `autolab` command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil

from autolab.common import children
from tests.support.services import free_port
from tests.support.waiting import PATIENCE_S, eventually, is_alive

AUTOLAB = children.python_module("autolab.cli")
PROJECT = {
    "train.py": (
        "import os, random\n"
        "from model.layers import WIDTH\n"
        "from config import RATE\n"
        "noise = random.Random(os.environ['AUTOLAB_SEED']).gauss(0, 0.01)\n"
        "print('training')\n"
        "print(f'val_loss: {(RATE - 3) ** 2 + 8 / WIDTH + noise:.5f}')\n"
    ),
    "config.py": "RATE = 1.0\n",
    "model/layers.py": "WIDTH = 4\n",
}
GOAL = ("--objective", "minimize val_loss", "--run", "python -S train.py")


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


class Site:
    def __init__(self, folder, **env):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.url, self.home = f"http://127.0.0.1:{self.port}", folder / "home"
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {"AUTOLAB_HOME": str(self.home), "XDG_CONFIG_HOME": str(folder / "config"), "PATH": path}
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")} | own | env

    def spawn(self, *args, cwd=None, **env):
        log_path = self.folder / f"{args[0]}-{len(self.processes)}.log"
        with log_path.open("wb") as log:
            process = children.spawn(
                [*AUTOLAB, *args], cwd=cwd or self.folder, env=self.env | env, stdout=log, stderr=log
            )
        process.log = log_path.read_text
        self.processes.append(process)
        return process

    def start(self):
        self.server = self.spawn("server", "--port", str(self.port))
        eventually(lambda: "is serving" in self.server.log() or self.server.poll() is not None)
        assert self.server.poll() is None, self.server.log()
        return self

    def stop(self, *processes):
        children.stop(processes, grace_s=30)

    def close(self):
        for process in reversed(self.processes):
            if process.poll() is None:
                self.stop(process)

    def attempt(self, *args, cwd=None, **env):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": PATIENCE_S}
        return subprocess.run([*AUTOLAB, *map(str, args)], cwd=cwd or self.folder, env=self.env | env, **options)

    def __call__(self, *args, **options):
        done = self.attempt(*args, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options))

    def error(self, *args, status=1, **options):
        """An error is a line or two on standard error, and never a traceback."""
        done = self.attempt(*args, **options)
        assert done.returncode == status, done.stderr
        assert done.stderr.startswith("Error: "), done.stderr
        assert len(done.stderr.splitlines()) <= 2, done.stderr
        return done.stderr

    def leftovers(self):
        """Every live process that descends from this installation, known by its environment."""
        found = []
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("AUTOLAB_HOME") == str(self.home) and is_alive(process.pid):
                found.append(process)
        return found


class Folder:
    """A person's project folder, and the commands that they run in it."""

    def __init__(self, site, path):
        self.site, self.path = site, path

    def __call__(self, *args, **env):
        return self.site(*args, cwd=self.path, **env)

    def json(self, *args, **env):
        return self.site.json(*args, cwd=self.path, **env)

    def error(self, *args, **options):
        return self.site.error(*args, cwd=self.path, **options)

    def write(self, files):
        write_files(self.path, files)
        return self

    def read(self, path):
        return (self.path / path).read_text()

    def serve(self, *args):
        return self.site.spawn("serve", "--name", self.path.name, "--gpus", "none", *args, cwd=self.path)

    def status_when(self, condition):
        return eventually(lambda: condition(status := self.json("status")) and status, "the status")

    def job_when(self, job, condition):
        return eventually(lambda: condition(now := self.json("show", job["id"])) and now, "the job's state")
