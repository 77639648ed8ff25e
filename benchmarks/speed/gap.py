"""From one run's end to the next one's start, on one slot, while the tuner changes a repository of 2,000 files."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from benchmarks.speed import Figure, shinka
from tests.support.site import GOAL, PROJECT, Folder, Site

FILES = 2000
EXPERIMENTS = 30


def large_project() -> dict[str, str]:
    return PROJECT | {f"src/part{n % 40}/module{n}.py": f"VALUE = {n}\n" * 100 for n in range(FILES - len(PROJECT))}


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    with contextlib.closing(Site(folder)) as site:
        project = Folder(site.start(), folder / "project").write(large_project())
        search = ("--tune", "config.py:RATE=0.0..5.0", "--max-experiments", str(EXPERIMENTS))
        project("init", "-y", "--start", *search, *GOAL, "--run", "sleep 1; python -S train.py")
        project.serve()
        time.sleep(EXPERIMENTS)
        project.status_when(lambda status: status["status"] == "completed")
        rows = site.query("SELECT started_at, finished_at FROM climbs_run WHERE score IS NOT NULL ORDER BY started_at")
    gaps_ms = _gaps_ms([[datetime.fromisoformat(at).timestamp() for at in row] for row in rows])
    beside = f"{len(gaps_ms)} gaps, nine in ten within {statistics.quantiles(gaps_ms, n=10)[-1]:.0f} ms"
    if rivals and (rivals / "shinka_run").exists():
        theirs_ms = _gaps_ms(shinka.spans_s(folder / "shinka", rivals / "python", EXPERIMENTS))
        beside += f"; ShinkaEvolve {statistics.median(theirs_ms):.0f} ms"
    yield Figure(f"Gap between runs, {FILES:,} files, median", statistics.median(gaps_ms), 200, " ms", beside)


def _gaps_ms(spans_s: Sequence[Sequence[float]]) -> list[float]:
    return [1000 * (later[0] - earlier[1]) for earlier, later in itertools.pairwise(spans_s)]
