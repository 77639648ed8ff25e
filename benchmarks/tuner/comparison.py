"""Running searches on the same seeds, and scoring what each would pick."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from autolab.research.tuner.search import Trial, Values
from benchmarks.tuner.searchers import Searcher
from benchmarks.tuner.task import Task

TRIALS = 40
BASELINE_RUNS = 5
FRESH_RUNS = 4


def baseline_of(task: Task, seed: int) -> Trial:
    return task.trial(task.start, range(1000 * seed, 1000 * seed + BASELINE_RUNS))


def search(task: Task, searcher: Searcher, baseline: Trial, seed: int) -> list[Trial]:
    """The baseline, then every trial in the order in which it finished."""
    slots = 1 + seed % 4
    finished, pending = [baseline], deque[Trial]()
    for number in range(TRIALS):
        while len(pending) < min(slots, TRIALS - number):
            values = searcher(task, [*finished, *pending], seed)
            assert values is not None
            pending.append(Trial(values, ()))
        finished.append(task.trial(pending.popleft().values, [1000 * seed + 100 + number]))
    return finished


def pick(trials: list[Trial]) -> Values:
    return min((trial for trial in trials if not trial.failed), key=lambda t: statistics.fmean(t.scores)).values


def loss_of_pick(task: Task, trials: list[Trial], seed: int) -> float:
    return task.true_loss(pick(trials), range(1000 * seed + 900, 1000 * seed + 900 + FRESH_RUNS))


def with_error(samples: Sequence[float]) -> str:
    return f"{np.mean(samples):.4f} ± {np.std(samples, ddof=1) / math.sqrt(len(samples)):.4f}"
