"""Tasks whose runs have a short version, and perhaps a curve. Higher is better."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from benchmarks.verdicts import ideas

SHORT_COST = 0.2
"""As a share of a full run's time."""


@dataclass(frozen=True)
class Idea:
    effect: float
    short_effect: float
    name: str = ""


class Task(Protocol):
    def next_idea(self) -> Idea: ...

    def full_run(self, changes: Sequence[Idea]) -> list[float]:
        """The score at even intervals, up to the end."""

    def short_run(self, changes: Sequence[Idea], seed: int) -> float: ...


@dataclass(frozen=True)
class ShortRun:
    """How an idea's effect in the short run follows from its true one."""

    name: str
    slope: float
    distortion: float
    """The standard deviation of an error of the idea's own, which repeats do not average out."""
    distortion_share: float
    """It grows by this share of the true effect."""


GOOD = ShortRun("good", 1, 0.5, 0.3)
ROUGH = ShortRun("rough", 0.6, 1, 0.5)
USELESS = ShortRun("useless", 0, 3, 0)
MISLEADING = ShortRun("misleading", -1, 0.5, 0.3)


class Simulated:
    """Both kinds of run have a noise of 1. There is no curve, and seeds share nothing."""

    def __init__(self, kind: str, short: ShortRun, seed: int) -> None:
        self._effects, self._short = ideas.stream(kind, seed), short
        self._errors, self._luck = random.Random(f"errors {seed}"), random.Random(f"luck {seed}")

    def next_idea(self) -> Idea:
        effect, short = next(self._effects), self._short
        error = self._errors.gauss(0, math.hypot(short.distortion, short.distortion_share * effect))
        return Idea(effect, short.slope * effect + error)

    def full_run(self, changes: Sequence[Idea]) -> list[float]:
        return [sum(each.effect for each in changes) + self._luck.gauss(0, 1)]

    def short_run(self, changes: Sequence[Idea], seed: int) -> float:
        return sum(each.short_effect for each in changes) + self._luck.gauss(0, 1)
