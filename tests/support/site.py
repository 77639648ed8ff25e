"""An installation made of real processes, driven through the `autolab` command."""

import atexit
import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from functools import cache, cached_property
from pathlib import Path

import psutil
import psycopg
import requests

from autolab.cli.workspace.state import State
from autolab.common import children
from autolab.common.client import Client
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
OFFLINE = {
    f"AUTOLAB_{name}": "off"
    for name in ("ARXIV_URL", "SEMANTIC_SCHOLAR_URL", "OPENALEX_URL", "CROSSREF_URL", "READ_HOSTS")
}
_OF_ANOTHER_INSTALLATION = {f"AUTOLAB_{name}" for name in ("URL", "TOKEN", "DATABASE_URL", "REDIS_URL", "PUBLIC_URL")}
GOAL = ("--objective", "minimize val_loss", "--run", "python -S train.py")


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@cache
def _migrated_database():
    """Migrating takes seconds, so installations start from a copy of this."""
    site = Site(Path(tempfile.mkdtemp(prefix="autolab-migrated-")))
    atexit.register(shutil.rmtree, site.folder)
    subprocess.run(children.python_module("autolab.site", "prepare"), env=site.env, check=True)
    return site.home / "server"


def kill_tree(process):
    """As a power cut would: all at once, with no chance to tidy up."""
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for member in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                act(member)
    process.wait()
    eventually(lambda: not any(is_alive(member.pid) for member in family))


class Site:
    """The embedded server: SQLite, messages in files, and one command that runs every part."""

    PARTS = {"server": ()}

    def __init__(self, folder, **env):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.url, self.home = f"http://127.0.0.1:{self.port}", folder / "home"
        self.parts, self.wrapper, self.command, self.account = {}, (), AUTOLAB, {}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {"AUTOLAB_HOME": str(self.home), "XDG_CONFIG_HOME": str(folder / "config"), "PATH": path}
        inherited = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_INSTALLATION}
        own["AUTOLAB_USER_REQUESTS_PER_MINUTE"] = "off"  # Tests and benchmarks ask as fast as they can, as one user.
        self.env = OFFLINE | inherited | own | env

    def spawn(self, *args, cwd=None, wrapper=(), **env):
        log_path = self.folder / f"{args[0]}-{len(self.processes)}.log"
        with log_path.open("wb") as log:
            options = {"cwd": cwd or self.folder, "env": self.env | env, "stdout": log, "stderr": log}
            process = children.spawn([*wrapper, *self.command, *args], **options, **self.account)
        process.log = log_path.read_text
        self.processes.append(process)
        return process

    def start(self, *parts):
        """Start these parts, or else every one that is not running."""
        if not (self.home / "server").exists() and "AUTOLAB_DATABASE_URL" not in self.env and not self.wrapper:
            shutil.copytree(_migrated_database(), self.home / "server")
        parts = parts or [name for name in self.PARTS if name not in self.parts or self.parts[name].poll() is not None]
        for name in parts:
            self.parts[name] = self.spawn("server", "--port", str(self.port), *self.PARTS[name], wrapper=self.wrapper)
        for part in map(self.parts.get, parts):
            eventually(lambda: "AutoLab is " in part.log() or part.poll() is not None)  # noqa: B023
            assert part.poll() is None, part.log()
        return self

    @property
    def server(self):
        """The command that runs the web server."""
        return self.parts[next(iter(self.PARTS))]

    def kill(self):
        for part in self.parts.values():
            if part.poll() is None:
                kill_tree(part)

    def children_named(self, *arguments):
        """The live processes of the server whose command has each of these as a whole argument."""
        found = []
        for part in self.parts.values():
            with contextlib.suppress(psutil.NoSuchProcess):
                for child in psutil.Process(part.pid).children() if part.poll() is None else ():
                    with contextlib.suppress(psutil.NoSuchProcess):
                        found += [child] * ({*arguments} <= {*child.cmdline()})
        return found

    def server_log(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("server-*.log")))

    @cached_property
    def api(self):
        """As the first admin. It is far cheaper to ask than the command is."""
        logins = json.loads(Path(self.env["XDG_CONFIG_HOME"], "autolab", "logins.json").read_text())
        return Client(self.url, logins["tokens"][self.url])

    def health(self):
        return requests.get(f"{self.url}/healthz", timeout=PATIENCE_S, proxies={"http": ""})

    def query(self, sql):
        if url := self.env.get("AUTOLAB_DATABASE_URL"):
            with psycopg.connect(url) as database:
                return database.execute(sql).fetchall()
        with contextlib.closing(sqlite3.connect(self.home / "server" / "autolab.sqlite3", timeout=30)) as database:
            return database.execute(sql).fetchall()

    def stop(self, *processes):
        children.stop(processes, grace_s=30)

    def close(self):
        for process in reversed(self.processes):
            if process.poll() is None and process not in self.parts.values():
                self.stop(process)
        self.stop(*(part for part in self.parts.values() if part.poll() is None))

    def attempt(self, *args, cwd=None, **env):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": PATIENCE_S}
        options |= {"cwd": cwd or self.folder, "env": self.env | env, **self.account}
        return subprocess.run([*self.command, *map(str, args)], **options)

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


class SplitSite(Site):
    """As in production: PostgreSQL, Redis, and a command for each part."""

    PARTS = {name: ("--only", name.split()[0]) for name in ("web", "worker 1", "worker 2", "beat")}

    def __init__(self, folder, postgres, redis, **env):
        super().__init__(folder, AUTOLAB_DATABASE_URL=postgres.new_database(), AUTOLAB_REDIS_URL=redis.url, **env)
        self.postgres, self.redis = postgres, redis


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

    @property
    def project(self):
        return State.find(self.path).project

    def get(self, route):
        return self.site.api.get(f"climbs/{self.project}/{route}")

    def post(self, route, **body):
        return self.site.api.post(f"climbs/{self.project}/{route}", **body)

    def status_when(self, condition):
        return self._when("status/", condition, "the status")

    def job_when(self, job, condition):
        return self._when(f"jobs/{job['id']}/", condition, "the job's state")

    def _when(self, route, condition, what):
        return eventually(lambda: (condition(now := self.get(route)) and now) or time.sleep(0.15), what)
