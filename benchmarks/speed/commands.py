"""How long the commands take to answer, and what an idle server and node use."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from benchmarks.speed import Figure
from tests.support.site import GOAL, PROJECT, Folder, Site

ROUNDS = 31
IDLE_S = 40
BARE = "`python -c 'import click, requests'`"


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    with contextlib.closing(Site(folder)) as site:
        project = Folder(site.start(), folder / "project").write(PROJECT)
        project("init", "-y", "--start", "--tune", "config.py:RATE=0..5", "--max-experiments", "3", *GOAL)
        node = project.serve()
        project.status_when(lambda status: status["status"] == "completed")
        project("settings", "--autogen", "off", "--max-experiments", "none")
        project("start")
        yield from _answering(project, rivals)
        yield from _idling(psutil.Process(site.server.pid), psutil.Process(node.pid))


def _answering(project: Folder, rivals: Path | None) -> Iterator[Figure]:
    autolab = Path(sys.executable).with_name("autolab")
    commands = {name: [autolab, name] for name in ("--help", "status")}
    commands["bare"] = [sys.executable, "-c", "import click, requests"]
    if rivals and (rivals / "clearml-agent").exists():
        commands["clearml"] = [rivals / "clearml-agent", "--help"]
    env = project.site.env | {"HOME": str(project.site.folder)}
    rounds = [{name: _time_s(each, project.path, env) for name, each in commands.items()} for _ in range(ROUNDS)]
    took_s = {name: statistics.median(each[name] for each in rounds) for name in commands}
    rival = f"`clearml-agent --help` {took_s['clearml'] / took_s['bare']:.2g} times" if "clearml" in took_s else ""
    for name, limit, beside in (("--help", 1, rival), ("status", 2, "")):
        times = f"{1000 * took_s[name]:.0f} ms against {1000 * took_s['bare']:.0f} ms"
        ratio = took_s[name] / took_s["bare"]
        yield Figure(f"`autolab {name}`, over {BARE}", ratio, limit, " times", "; ".join(filter(None, [times, beside])))


def _time_s(command: Sequence[Path | str], cwd: Path, env: Mapping[str, str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=cwd, env=env, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def _idling(server: psutil.Process, node: psutil.Process) -> Iterator[Figure]:
    family = [server, *server.children(recursive=True)]
    before_s = _cpu_s(family)
    time.sleep(IDLE_S)
    yield Figure("Idle embedded server, of one core", 100 * (_cpu_s(family) - before_s) / IDLE_S, 5, "%")
    yield Figure("Idle embedded server, resident", resident_mb(family), 500, " MB", f"{len(family)} processes")
    yield Figure("Idle node, resident", resident_mb([node]), 40, " MB")


def _cpu_s(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def resident_mb(processes: Sequence[psutil.Process]) -> float:
    """Pages that they share are counted for each of them."""
    return sum(process.memory_info().rss for process in processes) / 1024**2
