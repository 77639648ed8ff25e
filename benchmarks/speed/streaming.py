"""200 busy slots, whose nodes send logs and heartbeats as often as the daemon does, for two leases."""

import asyncio
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from autolab.node_agent.delivery import pause_after_s
from benchmarks.speed import Figure, fleet
from tests.support.audit import log_of
from tests.support.site import Folder

NODES, SLOTS = 25, 8
BUSY_S, HEARTBEAT_S = 120, 2
LINE = b"step 1000 | loss 3.14159 | lr 3.0e-04 | 412,000 tokens/s\n"
LINES_PER_S = 20


class Tally:
    def __init__(self) -> None:
        self.errors: list[str] = []
        self.took_s: dict[str, list[float]] = {"heartbeat": [], "log": []}
        self.expired: set[str] = set()
        self.sent: dict[str, int] = {}

    async def timed(self, kind: str, line: fleet.Line, route: str, body: Any) -> Any:
        started = time.monotonic()
        try:
            return await asyncio.wait_for(line.ask(route, body), 20)
        except (OSError, EOFError) as error:
            self.errors.append(repr(error))
        finally:
            self.took_s[kind].append(time.monotonic() - started)


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    tally = Tally()
    with fleet.production(folder) as project:
        core = asyncio.run(_stream(project, tally))
        cut = sum(len(log_of(project, {"id": run})) != size for run, size in tally.sent.items())
    rate, beats_s = sum(map(len, tally.took_s.values())) / BUSY_S, tally.took_s["heartbeat"]
    load = f"{rate:.0f} requests a second, with the web process at {core:.0%} of a core"
    yield Figure(f"{len(tally.sent)} busy slots: errors and cut logs", len(tally.errors) + cut, 0, "", load)
    yield Figure("Meanwhile leases lost", len(tally.expired), 0, "", f"the slowest heartbeat took {max(beats_s):.1f} s")
    yield Figure("Meanwhile a log upload, median", 1000 * statistics.median(tally.took_s["log"]), None, " ms")


async def busy_nodes(project: Folder) -> list[tuple[fleet.Line, list[dict[str, Any]]]]:
    """Each node's connection, with the runs that it has claimed."""
    lines = [fleet.Line(project.site.port, fleet.register(project, f"node-{n}", SLOTS)) for n in range(NODES)]
    project.post("start/")
    project.status_when(lambda status: status["counts"]["ready"])
    await fleet.finish(lines[0], await _claim(lines[0], []))
    project.status_when(lambda status: status["counts"]["merged"])
    for number in range(NODES * SLOTS):
        fleet.submit(project, f"train {number}")
    held: list[list[dict[str, Any]]] = [[] for _ in lines]
    for line, runs in zip(lines, held, strict=True):
        while len(runs) < SLOTS:
            runs.append(await _claim(line, runs))
    return list(zip(lines, held, strict=True))


async def _stream(project: Folder, tally: Tally) -> float:
    nodes = await busy_nodes(project)
    web, until = project.site.web_processes[-1], time.monotonic() + BUSY_S
    web.cpu_percent()
    async with asyncio.TaskGroup() as group:
        for line, runs in nodes:
            group.create_task(_beat(line, runs, until, tally))
            for run in runs:
                group.create_task(_log(fleet.Line(line.port, line.token), run, until, tally))
        group.create_task(_watch_leases(project, until, tally))
    return float(web.cpu_percent()) / 100


async def _watch_leases(project: Folder, until: float, tally: Tally) -> None:
    """A node would take an expired run back unnoticed, so this looks for any that comes within 5 s of expiring."""
    query = "SELECT id FROM climbs_run WHERE status = 'ready' OR lease_expires_at < now() + interval '5 s'"
    while time.monotonic() < until:
        tally.expired |= {run for (run,) in await asyncio.to_thread(project.site.query, query)}
        await asyncio.sleep(2)


async def _claim(line: fleet.Line, holding: list[dict[str, Any]]) -> dict[str, Any]:
    while not (run := await line.ask("node/claim/", {"free_gpus": [], "holding": [each["run"] for each in holding]})):
        await line.ask("node/wait")
    return dict(run)


async def _beat(line: fleet.Line, runs: list[dict[str, Any]], until: float, tally: Tally) -> None:
    while time.monotonic() < until:
        reply = await tally.timed(
            "heartbeat", line, "node/heartbeat/", {"attempts": {r["run"]: r["attempt"] for r in runs}}
        )
        tally.errors += reply["lost"] if reply else []
        await asyncio.sleep(HEARTBEAT_S)


async def _log(line: fleet.Line, run: dict[str, Any], until: float, tally: Tally) -> None:
    started, offset, took_s = time.monotonic(), 0, 0.0
    while time.monotonic() < until:
        await asyncio.sleep(pause_after_s(took_s))
        asked_at = time.monotonic()
        chunk = LINE * (int((time.monotonic() - started) * LINES_PER_S) - offset // len(LINE))
        if await tally.timed(
            "log", line, f"node/runs/{run['run']}/log/?attempt={run['attempt']}&offset={offset}", chunk
        ):
            tally.sent[run["run"]] = offset = offset + len(chunk)
        took_s = time.monotonic() - asked_at
