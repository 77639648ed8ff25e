"""The tuner beside plain random search, on the demo's task and on made-up surfaces.

    python -m benchmarks.tuner digits --searches 12
    python -m benchmarks.tuner surfaces --searches 40
    python -m benchmarks.tuner speed

Each search starts from main's values with 1 to 4 trials pending, and runs every trial once. Its pick is the trial
with the best score so far, or main. The pick is then scored on seeds that no search saw.
"""

import argparse
import contextlib
import importlib
import io
import json
import math
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import autolab
from autolab.climbs.tuning.axes import Axis
from autolab.climbs.tuning.program import Program, read_values
from autolab.climbs.tuning.ranges import Range
from autolab.common.direction import Direction
from autolab.research.tuner.search import Trial, Values, propose

EXAMPLE = Path(autolab.__file__).parent / "cli" / "example"
BUDGETS = (20, 40, 60)
BASELINE_RUNS = 5
FRESH_RUNS = 4


@dataclass(frozen=True)
class Task:
    ranges: Sequence[Range]
    start: Values
    run: Callable[[Values, int], float | None]  # The loss with one seed, or None for a diverged run.
    exact: Callable[[Values], float] | None = None  # The loss without noise, where that is known.

    def trial(self, values: Values, seeds: Sequence[int]) -> Trial:
        scores = [self.run(values, seed) for seed in seeds]
        return Trial(values, tuple(score for score in scores if score is not None), failed=None in scores)

    def true_loss(self, values: Values, fresh_seeds: Sequence[int]) -> float:
        if self.exact:
            return self.exact(values)
        trial = self.trial(values, fresh_seeds)
        return math.inf if trial.failed else statistics.fmean(trial.scores)


Searcher = Callable[[Task, list[Trial], int], Values | None]


def tuner(task: Task, trials: list[Trial], seed: int) -> Values | None:
    return propose(task.ranges, task.start, trials, Direction.MINIMIZE, seed)


def random_search(task: Task, trials: list[Trial], seed: int) -> Values:
    rng = np.random.default_rng([seed, len(trials), 1])
    return {r.key: Axis(r, r.is_whole(task.start[r.key])).value(rng.random()) for r in task.ranges}


def search(task: Task, searcher: Searcher, baseline: Trial, seed: int) -> list[Trial]:
    """The baseline, then every trial in the order in which it finished."""
    slots = 1 + seed % 4
    finished, pending = [baseline], deque[Trial]()
    for number in range(BUDGETS[-1]):
        while len(pending) < min(slots, BUDGETS[-1] - number):
            values = searcher(task, [*finished, *pending], seed)
            assert values is not None
            pending.append(Trial(values, ()))
        finished.append(task.trial(pending.popleft().values, [1000 * seed + 100 + number]))
    return finished


def pick(trials: list[Trial]) -> Values:
    return min((trial for trial in trials if not trial.failed), key=lambda t: statistics.fmean(t.scores)).values


def compare(name: str, tasks: Callable[[int], Task], seeds: range) -> None:
    mains, losses, diverged = [], {tuner: [], random_search: []}, {tuner: 0, random_search: 0}
    for seed in seeds:
        task = tasks(seed)
        baseline = task.trial(task.start, range(1000 * seed, 1000 * seed + BASELINE_RUNS))
        fresh_seeds = range(1000 * seed + 900, 1000 * seed + 900 + FRESH_RUNS)
        mains.append(statistics.fmean(baseline.scores))
        for searcher, rows in losses.items():
            trials = search(task, searcher, baseline, seed)
            rows.append([task.true_loss(pick(trials[: budget + 1]), fresh_seeds) for budget in BUDGETS])
            diverged[searcher] += sum(trial.failed for trial in trials)
    ours, theirs = np.array(losses[tuner]), np.array(losses[random_search])
    shares = [f"{count / len(seeds) / BUDGETS[-1]:.0%}" for count in diverged.values()]
    print(f"\n{name}: main {with_error(mains)}; diverged: tuner {shares[0]}, random {shares[1]}")
    print("| Trials | Tuner | Random search | Tuner's lead | Searches won |")
    for budget, our, their in zip(BUDGETS, ours.T, theirs.T, strict=True):
        cells = (
            budget,
            with_error(our),
            with_error(their),
            with_error(their - our),
            f"{sum(our < their)}/{len(seeds)}",
        )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def with_error(samples: Sequence[float]) -> str:
    return f"{np.mean(samples):.4f} ± {np.std(samples, ddof=1) / math.sqrt(len(samples)):.4f}"


@contextlib.contextmanager
def digits() -> Iterator[Task]:
    """The example's own training code, called in this process to save starting Python for every run."""
    ranges = [Range.parse(spec) for spec in json.loads((EXAMPLE / "climb.json").read_text())["tune"]]
    start = read_values(Program(["config.py"], lambda path: (EXAMPLE / path).read_bytes(), ""), ranges)
    with tempfile.TemporaryDirectory() as folder, patch.object(sys, "path", [folder, *sys.path]):
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
        subprocess.run([sys.executable, "prepare.py"], cwd=folder, check=True, capture_output=True)
        train = importlib.import_module("train")

        def run(values: Values, seed: int) -> float | None:
            with (
                patch.multiple(train.config, **{r.name: values[r.key] for r in ranges}),
                patch.dict("os.environ", AUTOLAB_SEED=str(seed)),
                contextlib.redirect_stdout(io.StringIO()) as log,
                np.errstate(all="ignore"),
            ):
                train.main()
            loss = float(re.findall(r"val_loss=(\S+)", log.getvalue())[-1])
            return loss if math.isfinite(loss) else None

        yield Task(ranges, start, run)


def surface(start: np.ndarray, height: Callable[[np.ndarray], float], noise: float, cliff: float = 1) -> Task:
    """A task on the unit cube. Runs diverge where the first setting is beyond `cliff`."""
    ranges = [Range.parse(f"arg:x{index}=0..1") for index in range(len(start))]

    def exact(values: Values) -> float:
        return height(np.array([values[r.key] for r in ranges]))

    def run(values: Values, seed: int) -> float | None:
        return None if values["arg:x0"] > cliff else exact(values) + np.random.default_rng(seed).normal(0, noise)

    return Task(ranges, {r.key: float(x) for r, x in zip(ranges, start, strict=True)}, run, exact)


def bowl(seed: int, size: int, distance: float, noise: float) -> Task:
    """A tilted bowl beside a cliff. Its loss is 1 at main, and 0 at about `distance` from there."""
    rng = np.random.default_rng([seed, 2])
    bottom, away = rng.uniform(0.2, 0.8, size), rng.normal(size=size)
    start = (bottom + distance * away / np.linalg.norm(away)).clip(0, 1)
    shape = np.geomspace(1, 0.3, size)[:, None] * np.linalg.qr(rng.normal(size=(size, size))).Q
    depth = np.sum((shape @ (start - bottom)) ** 2)
    return surface(start, lambda x: np.sum((shape @ (x - bottom)) ** 2) / depth, noise, max(start[0], bottom[0]) + 0.12)


def two_valleys(seed: int) -> Task:
    """Main sits at the bottom of a valley of loss 0.5. One of loss 0 is far away."""
    rng = np.random.default_rng([seed, 2])
    start = far = np.zeros(3)
    while np.linalg.norm(start - far) < 0.55:
        start, far = rng.uniform(0.1, 0.9, (2, 3))

    def height(x: np.ndarray) -> float:
        return 1 - max(0.5 * np.exp(-10 * np.sum((x - start) ** 2)), np.exp(-10 * np.sum((x - far) ** 2)))

    return surface(start, height, noise=0.03)


SURFACES = {
    "6 settings, main near the best": lambda seed: bowl(seed, size=6, distance=0.25, noise=0.1),
    "4 settings, main far from it": lambda seed: bowl(seed, size=4, distance=0.6, noise=0.05),
    "3 settings, main in the wrong valley": two_valleys,
}


def speed() -> None:
    task = bowl(0, size=8, distance=0.5, noise=0.1)
    trials, durations_s = [], []
    for seed in range(500):
        began = time.perf_counter()
        values = tuner(task, trials, 0)
        durations_s.append(time.perf_counter() - began)
        trials.append(task.trial(values, [seed]))
    print(
        f"Slowest of trials 400 to 500: {max(durations_s[400:]):.3f} s. With Optuna's import: {max(durations_s):.3f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["digits", "surfaces", "speed"])
    parser.add_argument("--searches", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=1000, help="try changes to the tuner on seeds below 1000")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.searches)
    if args.part == "digits":
        with digits() as task:
            compare("digits", lambda _: task, seeds)
    elif args.part == "surfaces":
        for name, tasks in SURFACES.items():
            compare(name, tasks, seeds)
    else:
        speed()


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
