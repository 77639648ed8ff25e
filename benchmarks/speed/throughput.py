"""The most requests that one web process answers, when 25 nodes send logs and heartbeats with no pause."""

import asyncio
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.speed import Figure, fleet, streaming
from tests.support.site import Folder

BUSY_S = 20
CHUNK = 10 * streaming.LINE


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    with fleet.production(folder) as project:
        requests, cpu_s = asyncio.run(_saturate(project))
    beside = f"{requests / BUSY_S:.0f} requests a second"
    yield Figure(
        "The web process's CPU time for each of a node's requests", 1000 * cpu_s / requests, None, " ms", beside
    )


async def _saturate(project: Folder) -> tuple[int, float]:
    nodes, web = await streaming.busy_nodes(project), project.site.web_processes[-1]
    before, until = web.cpu_times(), time.monotonic() + BUSY_S
    counts = await asyncio.gather(*(_send(line, runs, until) for line, runs in nodes))
    after = web.cpu_times()
    return sum(counts), after.user + after.system - before.user - before.system


async def _send(line: fleet.Line, runs: list[dict[str, Any]], until: float) -> int:
    """Each round is one heartbeat, and one piece of each run's log."""
    for rounds in itertools.count():
        if time.monotonic() > until:
            break
        beat = await line.ask("node/heartbeat/", {"attempts": {run["run"]: run["attempt"] for run in runs}})
        assert not beat["lost"]
        for run in runs:
            route = f"node/runs/{run['run']}/log/?attempt={run['attempt']}&offset={rounds * len(CHUNK)}"
            assert (await line.ask(route, CHUNK))["offset"] == (rounds + 1) * len(CHUNK)
    return rounds * (len(runs) + 1)
