"""From one run's end to the next one's start, on one slot, while the tuner changes a repository of 2,000 files."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from benchmarks.speed import Figure
from tests.support.site import GOAL, PROJECT, Folder, Site

FILES = 2000
EXPERIMENTS = 30


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    filler = {f"src/part{n % 40}/module{n}.py": f"VALUE = {n}\n" * 100 for n in range(FILES - len(PROJECT))}
    with contextlib.closing(Site(folder)) as site:
        project = Folder(site.start(), folder / "project").write(PROJECT | filler)
        search = ("--tune", "config.py:RATE=0.0..5.0", "--max-experiments", str(EXPERIMENTS))
        project("init", "-y", "--start", *search, *GOAL, "--run", "sleep 1; python -S train.py")
        project.serve()
        time.sleep(EXPERIMENTS)
        project.status_when(lambda status: status["status"] == "completed")
        rows = site.query("SELECT started_at, finished_at FROM climbs_run WHERE score IS NOT NULL ORDER BY started_at")
    spans = [tuple(map(datetime.fromisoformat, row)) for row in rows]
    gaps_ms = [1000 * (later[0] - earlier[1]).total_seconds() for earlier, later in itertools.pairwise(spans)]
    beside = f"{len(gaps_ms)} gaps; nine in ten within {statistics.quantiles(gaps_ms, n=10)[-1]:.0f} ms"
    yield Figure(f"Gap between runs, {FILES:,} files, median", statistics.median(gaps_ms), 200, " ms", beside)
