"""A production installation, and simulated nodes that speak the real protocol to it."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from autolab.common import protocol
from tests.support.bundles import bundle_of
from tests.support.services import Postgres, Redis
from tests.support.site import GOAL, PROJECT, Folder, SplitSite

REUSE_WITHIN_S = 60
"""The server closes a connection that has been idle for longer."""


class Production(SplitSite):
    PARTS = {name: ("--only", name) for name in ("web", "worker", "beat")}

    @property
    def web_processes(self) -> list[psutil.Process]:
        launcher = psutil.Process(self.server.pid)
        return [launcher, *launcher.children(recursive=True)]

    def web_connections(self) -> int:
        sockets = (each for process in self.web_processes for each in process.net_connections("tcp"))
        return sum(bool(each.raddr) and each.raddr.port == self.postgres.port for each in sockets)


@contextlib.contextmanager
def production(folder: Path) -> Iterator[Folder]:
    with (
        contextlib.closing(Postgres().start()) as postgres,
        contextlib.closing(Redis().start()) as redis,
        contextlib.closing(Production(folder, postgres, redis)) as site,
    ):
        project = Folder(site.start(), folder / "project").write(PROJECT)
        project("init", "-y", "--autogen", "off", "--repeats", "1", *GOAL)
        yield project


class Line:
    """One kept-alive connection. An ordinary client would take more of the machine than the server that it measures."""

    def __init__(self, port: int, token: str) -> None:
        self.port, self.token = port, token
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._used_at = 0.0

    async def ask(self, route: str, body: bytes | dict[str, Any] | None = None) -> Any:
        """Raises ConnectionError for any answer but success. An empty one gives whether to ask again."""
        if self._streams is None or time.monotonic() > self._used_at + REUSE_WITHIN_S:
            self._streams = await asyncio.open_connection("127.0.0.1", self.port)
        self._used_at = time.monotonic()
        reader, writer = self._streams
        kind = "octet-stream" if isinstance(body, bytes) else "json"
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        head = [f"{'GET' if body is None else 'POST'} /api/v1/{route} HTTP/1.1", "Host: localhost"]
        head += [f"Authorization: Bearer {self.token}", f"Content-Type: application/{kind}"]
        writer.write("\r\n".join([*head, f"Content-Length: {len(content)}", "", ""]).encode() + content)
        answer = await reader.readuntil(b"\r\n\r\n")
        size = re.search(rb"(?i)content-length: (\d+)", answer)
        reply = await reader.readexactly(int(size[1])) if size else b""
        if not answer.startswith(b"HTTP/1.1 2"):
            raise ConnectionError(f"{route}: {answer[9:12].decode()} {reply[:200]!r}")
        return json.loads(reply) if reply else int(answer[9:12]) == 202


def register(project: Folder, name: str, slots: int) -> str:
    facts = {"name": name, "identity": name, "slots": slots, "cpu": "Simulated", "gpus": {}, "labels": []}
    reply = project.site.api.post("nodes/", protocol=protocol.VERSION, projects=[project.project], **facts)
    return str(reply["token"])


def submit(project: Folder, command: str) -> None:
    upload = project.site.api.json("POST", "uploads/", data=bundle_of(PROJECT))["upload"]
    project.post("jobs/", upload=upload, edited_from=project.get("")["main"], run=command)


async def finish(line: Line, run: dict[str, Any]) -> None:
    report = {"attempt": run["attempt"], "ending": "scored", "measurement": {"score": 1 + run["seed"] % 7 / 100}}
    await line.ask(f"node/runs/{run['run']}/finish/", report)
