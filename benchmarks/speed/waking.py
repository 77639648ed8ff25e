"""From a run's being made ready to its being claimed, while 1,000 and then 10,000 nodes wait."""

import asyncio
import gc
import random
import resource
import statistics
from collections.abc import Iterator
from pathlib import Path

import psycopg

from autolab.node_agent.daemon import POLLS_BETWEEN_LOOKS
from benchmarks.speed import Figure, fleet
from benchmarks.speed.commands import resident_mb
from tests.support.site import Folder

SIZES = (1000, 10_000)
RUNS = 60
POLL_S = 20


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    for size in SIZES:
        (folder / str(size)).mkdir()
        with fleet.production(folder / str(size)) as project:
            peak_mb, connections, core = asyncio.run(_wake(project, size))
            waits = "SELECT 1000 * EXTRACT(EPOCH FROM claimed_at - created_at) FROM climbs_run WHERE purpose = 'screen'"
            waits_ms = [float(wait) for (wait,) in project.site.query(waits)]
        beside = f"{len(waits_ms)} runs; nine in ten within {statistics.quantiles(waits_ms, n=10)[-1]:.0f} ms"
        yield Figure(f"Ready to claimed, {size:,} idle nodes, median", statistics.median(waits_ms), 96, " ms", beside)
        most_mb = 300 if size == SIZES[0] else None
        yield Figure("Meanwhile the web processes, resident", peak_mb, most_mb, " MB", f"at {core:.0%} of a core")
        yield Figure("Meanwhile their database connections", connections, 20, "")


def _register(project: Folder, size: int) -> list[str]:
    """One node registers, and the rest are copies of its rows, which saves minutes. Returns their tokens."""
    first, node = fleet.register(project, "node-0", 1), "left(md5('node' || n), 16)"
    copies = {
        "climbs_node": f"'id', {node}, 'name', 'node-' || n",
        "climbs_attachment": f"'id', 1000 + n, 'node_id', {node}",
        "climbs_token": f"'id', {node}, 'node_id', {node}, 'digest', encode(sha256(('token-' || n)::bytea), 'hex')",
    }
    for table, changes in copies.items():
        source = f"{table} original, generate_series(1, {size - 1}) n" + " WHERE kind = 'node'" * ("token" in table)
        copy = f"(jsonb_populate_record(original, jsonb_build_object({changes}))).*"
        project.site.query(f"INSERT INTO {table} SELECT {copy} FROM {source} RETURNING 1")
    with psycopg.connect(project.site.env["AUTOLAB_DATABASE_URL"]) as database:
        database.execute("ANALYZE")  # As autovacuum would have, while a real fleet grew.
    return [first, *(f"token-{number}" for number in range(1, size))]


async def _wake(project: Folder, size: int) -> tuple[float, int, float]:
    site, dice = project.site, random.Random(0)
    async with asyncio.TaskGroup() as group:
        nodes = [group.create_task(_serve(fleet.Line(site.port, token), dice)) for token in _register(project, size)]
        await asyncio.to_thread(project.post, "start/")
        while not await asyncio.to_thread(site.query, "SELECT 1 FROM climbs_job WHERE status = 'merged'"):
            await asyncio.sleep(1)
        await asyncio.sleep(POLL_S)
        gc.freeze()  # This process stands in for every node, and must not stall them all to collect garbage.
        web = site.web_processes[-1]
        web.cpu_percent()
        for number in range(RUNS):
            await asyncio.to_thread(fleet.submit, project, f"train {number}")
            await asyncio.sleep(0.7)
        found = resident_mb(site.web_processes), await asyncio.to_thread(site.web_connections), web.cpu_percent() / 100
        online = "SELECT COUNT(*) FROM climbs_node WHERE seen_at > now() - interval '60 s'"
        assert await asyncio.to_thread(site.query, online) == [(size,)]
        for node in nodes:
            node.cancel()
    return found


async def _serve(line: fleet.Line, dice: random.Random) -> None:
    """The nodes of a real fleet start at different times, so each begins at a random point of its cycle."""
    await asyncio.sleep(dice.uniform(0, POLL_S))
    polls = dice.randint(1, POLLS_BETWEEN_LOOKS)
    while True:
        if run := await line.ask("node/claim/", {"free_gpus": [], "holding": []}):
            await fleet.finish(line, run)
            continue
        for _ in range(polls):
            if not await line.ask("node/wait"):
                break
        polls = POLLS_BETWEEN_LOOKS
