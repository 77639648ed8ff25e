"""`submit` and `pull` in a project near the size limits, against a real server and beside `git status` there."""

import contextlib
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed import Figure
from tests.support.site import GOAL, PROJECT, Folder, Site

FILES, FILE_BYTES = 19_000, 10_000
ROUNDS = 7
TIMES, PLUS_MS = 3, 500
GIT = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost", "-c", "gc.auto=0")


def large_project() -> dict[str, str]:
    """Twenty files to a folder, three folders deep. No two files share a line, so git can save little by deltas."""
    chance = random.Random(1)
    paths = (f"src/part{n // 500}/unit{n // 20}/module{n}.py" for n in range(FILES - len(PROJECT)))
    return PROJECT | {path: chance.randbytes(FILE_BYTES * 40 // 81).hex("\n", 40) for path in paths}


def measure(folder: Path, _: Path | None) -> Iterator[Figure]:
    with contextlib.closing(Site(folder, GIT_CONFIG_GLOBAL=os.devnull)) as site:
        project = Folder(site.start(), folder / "project").write(large_project())
        for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            _git(project, *command)
        init_ms = _time_ms(lambda: project("init", "-y", "--autogen", "off", *GOAL))
        yield Figure(f"`init`, {FILES:,} files", init_ms / 1000, None, " s")
        rates = iter(range(2, 1000))

        def submit() -> float:
            project.write({"config.py": f"RATE = {next(rates)}\n"})
            return _time_ms(lambda: project("submit", "-m", "Change the rate"))

        yield _beside_git_status(project, "The first `submit` after `init`", submit, rounds=1)
        yield _beside_git_status(project, "`submit` of one line", submit)
        project("pull")
        yield _beside_git_status(project, "A `pull` that changes nothing", lambda: _time_ms(lambda: project("pull")))


def _beside_git_status(project: Folder, work: str, timed: Callable[[], float], rounds: int = ROUNDS) -> Figure:
    pairs = [(timed(), _git_status_ms(project)) for _ in range(rounds)]
    ours_ms, gits_ms = map(statistics.median, zip(*pairs, strict=True))
    beside = f"`git status` {gits_ms:.0f} ms, `autolab status` {_time_ms(lambda: project('status')):.0f} ms"
    return Figure(f"{work}, {FILES:,} files", ours_ms, round(TIMES * gits_ms + PLUS_MS), " ms", beside)


def _git_status_ms(project: Folder) -> float:
    """The median of three, since git's first look at new files also updates its index."""
    return statistics.median(_time_ms(lambda: _git(project, "status")) for _ in range(3))


def _git(project: Folder, *args: str) -> None:
    subprocess.run([*GIT, *args], cwd=project.path, env=project.site.env, capture_output=True, check=True)


def _time_ms(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)
