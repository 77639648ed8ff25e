"""What an experiment's short run shows, and whether short runs can be trusted. They never merge anything."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from itertools import pairwise
from statistics import StatisticsError, correlation
from typing import NamedTuple

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.samples import mean
from autolab.common.direction import Direction

SHARED_SEED = 1
"""Every experiment's short run has this seed, and so does main's first."""

Scores = Mapping[int, float]
"""The short runs of one main, by seed."""


class Step(StrEnum):
    """What follows an experiment's short run."""

    FULL_RUN = "full_run"
    AUDIT = "audit"
    """It lost, and runs in full anyway, to check that short runs reject the right ideas."""
    REJECT = "rejected"


class Pair(NamedTuple):
    """An experiment's gain in its short run, and in its full run. That is minus infinity if it was stopped early."""

    short: float
    full: float


@dataclass(frozen=True)
class Record:
    """What a climb has seen of its short runs, oldest first."""

    mains: Sequence[Scores] = ()
    pairs: Sequence[Pair] = ()
    steps: Sequence[Step] = ()
    twins: Sequence[tuple[Scores, Scores]] = ()
    """The experiments that ran on all of their main's seeds, each with that main."""

    @property
    def noise(self) -> Noise | None:
        spreads = [Noise.of(list(scores.values())) for scores in self.mains if len(scores) > 1]
        return reduce(Noise.pooled_with, spreads) if spreads else None

    @property
    def _paired_noise(self) -> Noise | None:
        """How much the difference between two revisions varies from seed to seed."""
        pairs = (*self.twins, *pairwise(self.mains))
        differences = [[a[seed] - b[seed] for seed in a.keys() & b.keys()] for a, b in pairs]
        spreads = [Noise.of(each) for each in differences if len(each) > 1]
        return reduce(Noise.pooled_with, spreads) if spreads else None

    def wants_other_seeds(self, score: float, main: Scores) -> bool:
        """Whether an experiment should run on main's other seeds too, to measure the correlation.

        Until that is known, main's luck on the shared seed can keep every idea out, and then no new main would show it.
        """
        noise, paired = self.noise, self._paired_noise
        if paired and paired.degrees_of_freedom >= thresholds.SEED_DEGREES_OF_FREEDOM:
            return False
        distance = abs(score - main.get(SHARED_SEED, score))
        return noise is not None and 0 < distance < thresholds.PASS_SHORT_SDS * noise.sd

    @property
    def seed_correlation(self) -> float:
        """How much of a run's luck two revisions share when they have the same seed. It is 0 until runs show more."""
        if not ((paired := self._paired_noise) and (noise := self.noise) and noise.sd):
            return 0
        weight = paired.degrees_of_freedom / (paired.degrees_of_freedom + thresholds.SEED_PRIOR_DEGREES_OF_FREEDOM)
        return weight * max(1 - (paired.sd / noise.sd) ** 2 / 2, 0)

    @property
    def agreement(self) -> float | None:
        """The rank correlation of short and full gains. None while there are too few to tell."""
        if len(self.pairs) < thresholds.PAIRS_TO_JUDGE:
            return None
        try:
            return correlation(_ranks([pair.short for pair in self.pairs]), _ranks([pair.full for pair in self.pairs]))
        except StatisticsError:  # One of them never varies.
            return 0

    @property
    def is_trusted(self) -> bool:
        """A person chose the short run, so it is trusted at first. More pairs must show a higher agreement."""
        doubt = thresholds.AGREEMENT_DOUBT / math.sqrt(len(self.pairs) or 1)
        return self.agreement is None or self.agreement >= thresholds.LEAST_AGREEMENT - doubt

    def runs_wanted(self) -> int:
        """How many short runs a main needs, before an experiment is compared with it."""
        noise = self.noise
        if noise is None or noise.degrees_of_freedom < thresholds.VERDICT_RUNS - 1:
            return thresholds.VERDICT_RUNS
        return thresholds.SHORT_RUNS_OF_MAIN if noise.sd else 1

    def gain(self, score: float, main: Scores, direction: Direction) -> float:
        """Against what main would be expected to score on the experiment's seed."""
        usual = mean(list(main.values()))
        return direction.gain(score, over=usual + self.seed_correlation * (main.get(SHARED_SEED, usual) - usual))

    def step_after(self, score: float, main: Scores, direction: Direction) -> Step:
        # The very same score means that the short run cannot see the change, as when that acts only late in training.
        if not self.is_trusted or score == main.get(SHARED_SEED):
            return Step.FULL_RUN
        sd = (self.noise.sd if self.noise else 0) * math.sqrt(1 - self.seed_correlation)
        if self.gain(score, main, direction) > thresholds.PASS_SHORT_SDS * sd:
            return Step.FULL_RUN
        return Step.AUDIT if self._audit_is_due() else Step.REJECT

    def _audit_is_due(self) -> bool:
        losers = [step for step in self.steps if step is not Step.FULL_RUN]
        is_proven = self.agreement is not None and self.agreement >= thresholds.LEAST_AGREEMENT
        every = thresholds.AUDIT_EVERY[is_proven]
        return len(losers) >= every - 1 and Step.AUDIT not in losers[1 - every :]


def is_rechecked(number: int) -> bool:
    """While short runs are not trusted, a few experiments still get one, so that they can earn trust again."""
    return number % thresholds.RECHECK_SHORT_EVERY == 0


def _ranks(numbers: Sequence[float]) -> list[float]:
    ordered = sorted(numbers)
    return [ordered.index(number) + (ordered.count(number) - 1) / 2 for number in numbers]
