"""A 2 GB checkpoint on its way from a run to the server, and from there to a person. It needs 7 GB of disk."""

import contextlib
import filecmp
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from benchmarks.speed import Figure
from tests.support.site import Folder, Site

SIZE_MB = 2048
MOST_GROWTH_MB = 100


def measure(folder: Path, _: Path | None) -> Iterator[Figure]:
    with contextlib.closing(Site(folder)) as site:
        original, copy = folder / "original.pt", folder / "copy"
        run = f"head -c {SIZE_MB}M /dev/urandom > model.pt; ln -f model.pt {original}; echo loss: 1"
        project = Folder(site.start(), folder / "project").write({"README": "A model."})
        project("init", "-y", "--objective", "minimize loss", "--run", run, "--keep", "*.pt", "--repeats", "1")
        node = project.serve()
        project("start")
        project.status_when(lambda status: status["counts"]["running"])
        server = psutil.Process(site.server.pid).children(recursive=True)
        processes = {"the node": [psutil.Process(node.pid)], "the server": server}
        yield from _while(
            "Sending", processes, lambda: [f["place"] for f in project.get("main/artifacts/")] == ["server"]
        )
        command = site.spawn("artifacts", "main", "--get", copy, cwd=project.path)
        processes = {"the command, with its start": [psutil.Process(command.pid)], "the server": server}
        yield from _while("Fetching", processes, lambda: command.poll() is not None)
        if not filecmp.cmp(original, copy / "model.pt", shallow=False):
            raise RuntimeError("The copy differs from what the run wrote.")


def _while(work: str, processes: dict[str, list[psutil.Process]], is_done: Callable[[], bool]) -> Iterator[Figure]:
    seen_mb: dict[str, list[float]] = {name: [] for name in processes}
    began = time.monotonic()
    while not is_done():
        for name, group in processes.items():
            with contextlib.suppress(psutil.NoSuchProcess):
                seen_mb[name].append(sum(each.memory_info().rss for each in group if each.is_running()) / 1024**2)
        time.sleep(0.1)
    for name, sizes in seen_mb.items():
        beside = f"{max(sizes):.0f} MB at most, in {time.monotonic() - began:.0f} s"
        yield Figure(f"{work} 2 GB: memory added to {name}", max(sizes) - sizes[0], MOST_GROWTH_MB, " MB", beside)
