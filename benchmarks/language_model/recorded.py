"""The language model as a task for simulated climbs, from its recorded curves. Scores are losses, negated.

An edit moves the curve by its mean recorded difference from the starting code, and edits add up. A run's luck is how
one of the recorded runs differed from its own mean.
"""

import json
import math
import random
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count

import numpy as np

from benchmarks.language_model.record import FILE
from benchmarks.verdicts.tasks import Idea

POINTS = 10
DIVERGED = 20.0
"""Stands in for a loss that is larger, or not a number."""


@cache
def recordings() -> dict[str, np.ndarray]:
    """For each edit, and "" for none, a row for each seed: the curve at every tenth, and then the short run."""

    def row(run: dict[str, list]) -> list[float]:  # type: ignore[type-arg]
        losses = [
            *(loss for _, loss in run["full"][len(run["full"]) // POINTS - 1 :: len(run["full"]) // POINTS]),
            run["short"],
        ]
        return [-min(DIVERGED if loss is None else loss, DIVERGED) for loss in losses]

    return {name: np.array([row(run) for run in runs]) for name, runs in json.loads(FILE.read_text()).items()}


@cache
def effect_of(name: str) -> np.ndarray:
    runs = recordings()[name]
    return (runs - recordings()[""][: len(runs)]).mean(axis=0)


@cache
def luck() -> tuple[np.ndarray, float, float]:
    """The recorded runs' differences from their means, and the correlation of two revisions on one seed.

    The first correlation is of full runs, and the second of short ones. Edits that break training are left out.
    """
    start = recordings()[""]
    sound = [
        runs for name, runs in recordings().items() if name and len(runs) > 1 and 0 < abs(effect_of(name)[-2]) < 0.15
    ]
    residuals = [(runs - runs.mean(axis=0)) * math.sqrt(len(runs) / (len(runs) - 1)) for runs in (start, *sound)]
    variance = np.vstack(residuals).var(axis=0)
    paired = np.mean([(runs - start[: len(runs)]).var(axis=0, ddof=1) for runs in sound], axis=0)
    full, short = np.clip(1 - paired / variance / 2, 0, 1)[-2:]
    return np.vstack(residuals), full, short


class Recorded:
    def __init__(self, names: Sequence[str], seed: int, *, repeats_gains: bool, in_order: bool = False) -> None:
        """Once the edits run out they come again, either all of them or only those that gain nothing."""
        self._seed, self._rng = seed, random.Random(f"luck {seed}")
        self._names = self._stream(names, repeats_gains, in_order)

    def _stream(self, names: Sequence[str], repeats_gains: bool, in_order: bool) -> Iterator[str]:
        order = random.Random(f"order {self._seed}")
        for again in count():
            left = [name for name in names if repeats_gains or not again or effect_of(name)[-2] <= 0]
            yield from left if in_order else order.sample(left, len(left))

    def next_idea(self) -> Idea:
        name = next(self._names)
        return Idea(*effect_of(name)[-2:].tolist(), name)

    def full_run(self, changes: Sequence[Idea]) -> list[float]:
        return (_expected(changes) + _draw(self._rng))[:-1].tolist()

    def short_run(self, changes: Sequence[Idea], seed: int) -> float:
        """An edit that changes nothing leaves the very same score on the same seed."""
        program, shared = [each.name for each in changes if each.short_effect], luck()[2]
        of_seed, own = (_draw(random.Random(f"{self._seed} {seed} {key}"))[-1] for key in ("", program))
        return float(_expected(changes)[-1] + math.sqrt(shared) * of_seed + math.sqrt(1 - shared) * own)


def _expected(changes: Sequence[Idea]) -> np.ndarray:
    return recordings()[""].mean(axis=0) + sum(effect_of(each.name) for each in changes)


def _draw(rng: random.Random) -> np.ndarray:
    residuals = luck()[0]
    return residuals[rng.randrange(len(residuals))] * rng.choice((-1, 1))
