"""From a run's being made ready to its being claimed, while 1,000 nodes wait."""

import asyncio
import statistics
from collections.abc import Iterator
from pathlib import Path

from autolab.node_agent.daemon import POLLS_BETWEEN_LOOKS
from benchmarks.speed import Figure, fleet
from benchmarks.speed.commands import resident_mb
from tests.support.site import Folder

NODES = 1000
RUNS = 60


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    with fleet.production(folder) as project:
        peak_mb, connections = asyncio.run(_wake(project))
        waits = "SELECT 1000 * EXTRACT(EPOCH FROM claimed_at - created_at) FROM climbs_run WHERE purpose = 'screen'"
        waits_ms = [float(wait) for (wait,) in project.site.query(waits)]
    beside = f"{len(waits_ms)} runs; nine in ten within {statistics.quantiles(waits_ms, n=10)[-1]:.0f} ms"
    yield Figure(f"Ready to claimed, {NODES:,} idle nodes, median", statistics.median(waits_ms), 100, " ms", beside)
    yield Figure("Meanwhile the web processes, resident", peak_mb, 300, " MB")
    yield Figure("Meanwhile their database connections", connections, 20, "")


async def _wake(project: Folder) -> tuple[float, int]:
    site, peak_mb, connections = project.site, 0.0, 0
    async with asyncio.TaskGroup() as group:
        nodes = []
        for number in range(NODES):
            token = await asyncio.to_thread(fleet.register, project, f"node-{number}", 1)
            nodes.append(group.create_task(_serve(fleet.Line(site.port, token))))
        await asyncio.to_thread(project.post, "start/")
        await asyncio.to_thread(project.status_when, lambda status: status["counts"]["merged"])
        for number in range(RUNS):
            await asyncio.to_thread(fleet.submit, project, f"train {number}")
            await asyncio.sleep(0.7)
            peak_mb = max(peak_mb, resident_mb(site.web_processes))
            connections = max(connections, site.web_connections())
        assert sum(node["online"] for node in await asyncio.to_thread(project.get, "nodes/")) == NODES
        for node in nodes:
            node.cancel()
    return peak_mb, connections


async def _serve(line: fleet.Line) -> None:
    while True:
        if run := await line.ask("node/claim/", {"free_gpus": [], "holding": []}):
            await fleet.finish(line, run)
            continue
        for _ in range(POLLS_BETWEEN_LOOKS):
            if not await line.ask("node/wait"):
                break
