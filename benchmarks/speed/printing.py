"""The disk space that a run's log takes on its node, when the run prints 1 GB as fast as it can."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import Figure
from tests.support.site import Folder, Site

TRAIN = """\
import sys
block = "".join(f"step {n} | loss 3.14159 | lr 3.0e-04 | 412,000 tokens/s\\n" for n in range(100_000, 117_000))
for number in range(1000):
    sys.stdout.write(block)
    print("val_loss:", 1 if number == 500 else 2)
"""


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    with contextlib.closing(Site(folder)) as site:
        project = Folder(site.start(), folder / "project").write({"train.py": TRAIN})
        project("init", "-y", "--objective", "minimize val_loss", "--run", "python -S train.py", "--score", "best")
        project.serve()
        project.status_when(lambda status: status["nodes"])
        route, peak_mb = f"runs/{project.post('checks/')['id']}/", 0.0
        while (run := project.get(route))["status"] in ("ready", "running"):
            for log in site.home.glob("nodes/*/runs/*/log"):
                with contextlib.suppress(FileNotFoundError):
                    peak_mb = max(peak_mb, log.stat().st_blocks * 512 / 1024**2)
            time.sleep(0.2)
    assert run["score"] == 1, "the best score is in the middle of the log"
    yield Figure("A log of 1 GB, on the node's disk", peak_mb, 400, " MB", f"the run took {run['duration_s']:.0f} s")
