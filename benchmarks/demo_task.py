"""One real climb of the demo's task, beside keep-if-better on the same number of runs.

    python -m benchmarks.demo_task [--experiments 60]

AutoLab runs as `autolab demo` does. Keep-if-better runs each trial once, and takes its trials from the same tuner or
from random search. Every main that each rule adopted is then scored on seeds that none of them saw.
"""

import argparse
import contextlib
import itertools
import sqlite3
import statistics
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from autolab.research.tuner.search import Values
from benchmarks.tuner.comparison import with_error
from benchmarks.tuner.searchers import Searcher, random_search, tuner
from benchmarks.tuner.task import Task
from benchmarks.tuner.training import digits
from tests.support.site import Site

FRESH_SEEDS = range(900_000, 900_012)


def climb(experiments: int) -> tuple[list[Values], float, int]:
    """The values of each merge, the best score shown, and how many runs it all took."""
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Site(Path(folder), AUTOLAB_MODEL="")) as site:
        demo = site.start().spawn("demo", "--exit", "--experiments", str(experiments))
        assert demo.wait() == 0, demo.log()
        (status,) = site.json("projects")
        jobs = sorted(site.json("log", "--project", status["project"]), key=lambda job: job["ended_at"])
        with contextlib.closing(sqlite3.connect(site.home / "server" / "autolab.sqlite3")) as database:
            (runs,) = database.execute("SELECT COUNT(*) FROM climbs_run WHERE attempt > 0").fetchone()
    values = {job["id"]: job["values"] for job in jobs}
    merges = [job["values"] or values[job["made_from"][0]] for job in jobs if job["status"] == "merged" and job["base"]]
    return merges, status["best"], runs


def keep_if_better(task: Task, searcher: Searcher, runs: int) -> tuple[list[Values], float, int]:
    trials, merges = [task.trial(task.start, [1])], []
    best = trials[0].scores[0]
    for seed in range(2, runs + 1):
        trials.append(task.trial(searcher(task, trials, seed), [seed]))
        if trials[-1].scores and trials[-1].scores[0] < best:
            best = trials[-1].scores[0]
            merges.append(trials[-1].values)
    return merges, best, runs


def report(name: str, task: Task, merges: list[Values], shown: float, runs: int) -> None:
    mains = [task.trial(values, FRESH_SEEDS).scores for values in (task.start, *merges)]
    worse = sum(statistics.fmean(new) >= statistics.fmean(old) for old, new in itertools.pairwise(mains))
    print(f"| {name} | {runs} | {len(merges)} | {worse} | {shown:.4f} | {with_error(mains[-1])} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--experiments", type=int, default=60)
    merges, shown, runs = climb(parser.parse_args().experiments)
    with threadpool_limits(1), digits() as task:
        print(f"The starting code scores {with_error(task.trial(task.start, FRESH_SEEDS).scores)} on the fresh seeds.")
        print("| Rule | Runs | Merges | No better on fresh seeds | Best score shown | Final code on fresh seeds |")
        report("AutoLab, with the tuner", task, merges, shown, runs)
        report("Keep-if-better, with the tuner", task, *keep_if_better(task, tuner, runs))
        report("Keep-if-better, with random search", task, *keep_if_better(task, random_search, runs))


if __name__ == "__main__":
    main()
