"""Private PostgreSQL and Redis servers on loopback."""

import contextlib
import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from autolab.common import children
from tests.support.programs import needs, ordinary_account
from tests.support.waiting import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Service:
    """It keeps its port and its folder when it is restarted."""

    def __init__(self):
        self.port, self.folder, self.process = free_port(), Path(tempfile.mkdtemp(prefix="autolab-service-")), None

    def launch(self, command, **options):
        with (self.folder / "log").open("ab") as log:
            self.process = children.spawn(list(map(str, command)), cwd=self.folder, stdout=log, stderr=log, **options)
        eventually(lambda: self.process.poll() is not None or self.answers(), f"{command[0]}'s start")
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Service):
    def __init__(self):
        initdb = needs("initdb")
        super().__init__()
        self.password, self.numbers, self.account = secrets.token_hex(8), itertools.count(), ordinary_account()
        if self.account:  # PostgreSQL refuses to run as root.
            os.chown(self.folder, self.account["user"], self.account["group"])
        (self.folder / "password").write_text(self.password)
        (self.folder / "password").chmod(0o644)
        options = ["--username=autolab", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [initdb, "--no-sync", *options, "data"], cwd=self.folder, check=True, stdout=subprocess.PIPE, **self.account
        )

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F", "-c", "jit=off"]
        return self.launch([needs("postgres"), *options], **self.account)

    def stop(self):
        self.process.send_signal(signal.SIGINT)  # Unlike TERM, it does not wait for the clients to leave.
        self.process.wait()

    def url(self, name="postgres"):
        return f"postgresql://autolab:{self.password}@127.0.0.1:{self.port}/{name}"

    def connect(self, name="postgres"):
        return psycopg.connect(self.url(name), autocommit=True)

    def answers(self):
        with contextlib.suppress(psycopg.OperationalError), self.connect():
            return True

    def new_database(self, like="template0"):
        name = f"autolab_{next(self.numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {like}")
        return self.url(name)


class Redis(Service):
    """It saves nothing, so it always starts empty."""

    def __init__(self):
        self.program = needs("redis-server")
        super().__init__()
        self.password = secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", self.port, "--requirepass", self.password, "--save", ""]
        return self.launch([self.program, *options])

    def stop(self):
        self.process.kill()
        self.process.wait()

    def connect(self):
        return redis.Redis.from_url(self.url, retry=None)

    def answers(self):
        with contextlib.suppress(redis.ConnectionError), self.connect() as client:
            return client.ping()

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
