"""The tuner beside random search, Optuna's TPE and CMA-ES.

    python -m benchmarks.tuner demo --searches 12
    python -m benchmarks.tuner boosting network kernel language --searches 20
    python -m benchmarks.tuner near far valleys --searches 40 --peers random
    python -m benchmarks.tuner speed

Each search starts from main's values with 1 to 4 trials pending, and runs each of 40 trials once. Its pick is the trial
with the best score, or main. The pick is then scored on seeds that no search saw.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.tuner.comparison import baseline_of, loss_of_pick, search, with_error
from benchmarks.tuner.searchers import Cma, Searcher, Tpe, random_search, tuner
from benchmarks.tuner.surfaces import SURFACES, bowl
from benchmarks.tuner.task import Task
from benchmarks.tuner.training import TASKS, digits

PEERS: dict[str, Callable[[], Searcher]] = {"random": lambda: random_search, "tpe": Tpe, "cma": Cma}


def compare(name: str, tasks: Callable[[int], Task], peers: list[str], seeds: range) -> None:
    searchers = {"tuner": lambda: tuner} | {peer: PEERS[peer] for peer in peers}
    mains, losses = [], {searcher: [] for searcher in searchers}
    for seed in seeds:
        task = tasks(seed)
        baseline = baseline_of(task, seed)
        mains.append(statistics.fmean(baseline.scores))
        for searcher, make in searchers.items():
            losses[searcher].append(loss_of_pick(task, search(task, make(), baseline, seed), seed))
    print(f"\n{name}: main {with_error(mains)}, tuner {with_error(losses['tuner'])}")
    print("| Peer | Its loss | The tuner's lead | Searches that the tuner won |")
    for peer in peers:
        leads = np.subtract(losses[peer], losses["tuner"])
        print(
            f"| {peer} | {with_error(losses[peer])} | {with_error(leads)} | {sum(leads > 0)}/{len(seeds)} |", flush=True
        )


def speed() -> None:
    task = bowl(0, size=8, distance=0.5, noise=0.1)
    trials, durations_s = [], []
    for seed in range(500):
        began = time.perf_counter()
        values = tuner(task, trials, 0)
        durations_s.append(time.perf_counter() - began)
        trials.append(task.trial(values, [seed]))
    print(f"Slowest of trials 400 to 500: {max(durations_s[400:]):.3f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=["demo", *TASKS, *SURFACES, "speed"])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--searches", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=1000, help="try changes to the tuner on seeds below 1000")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.searches)
    with digits() as demo:
        for part in args.parts:
            if part == "speed":
                speed()
            else:
                compare(part, SURFACES.get(part, lambda _, part=part: TASKS.get(part, demo)), args.peers, seeds)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
