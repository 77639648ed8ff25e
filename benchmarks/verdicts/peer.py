"""Keep-if-better, at its best: every slot always has an idea on current main, and no winner is thrown away.

The slots run in waves. A wave's best score merges if it beats main's, and the other winners are tried again on the new
main. There are two ways to do that, and each row of figures uses the one that gains more there.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from benchmarks.verdicts.worlds import World


class Retry(Enum):
    ONE_BY_ONE = auto()
    """At once, best first. Each costs one run, and the slots that wait meanwhile cost nothing."""
    TOGETHER = auto()
    """As one candidate, in the next wave."""


@dataclass(frozen=True)
class Candidate:
    changes: tuple[float, ...]
    effect: float


class KeepIfBetter:
    def __init__(self, world: World, effects: Iterator[float], rng: random.Random) -> None:
        self._world, self._effects, self._rng = world, effects, rng
        self.merged: list[Candidate] = []
        self.true_score, self.runs = 0.0, 0
        self.best = self._score(0)
        self.runs = 1

    def play(self, runs: int, slots: int, retry: Retry) -> None:
        wave: list[Candidate] = []
        while self.runs < runs:
            new = [next(self._effects) for _ in range(min(slots, runs - self.runs) - len(wave))]
            others, wave = self._run([*wave, *(Candidate((effect,), effect) for effect in new)]), []
            if retry is Retry.TOGETHER and others:
                wave = [self._combined(others, self.merged[-1:])]
            elif others:
                first_unseen = len(self.merged) - 1
                for other in others[: runs - self.runs]:
                    self._run([self._combined([other], self.merged[first_unseen:])])

    def _run(self, wave: list[Candidate]) -> list[Candidate]:
        """Merge the best winner, and return the other winners, best first."""
        scores = {self._score(candidate.effect): candidate for candidate in wave}
        self.runs += len(wave)
        winners = sorted((score for score in scores if score > self.best), reverse=True)
        if winners:
            self.best = winners[0]
            self.merged.append(scores[self.best])
            self.true_score += scores[self.best].effect
        return [scores[score] for score in winners[1:]]

    def _combined(self, members: list[Candidate], unseen: list[Candidate]) -> Candidate:
        """Each member may clash with the others, and with the merges that its author could not see."""
        effect, present = 0.0, list(unseen)
        for member in members:
            clashes = (self._world.draw_clash(member.effect, other.effect, self._rng) for other in present)
            effect += member.effect - sum(clashes)
            present.append(member)
        return Candidate(tuple(change for member in members for change in member.changes), effect)

    def _score(self, effect: float) -> float:
        world, true_score = self._world, self.true_score + effect
        return true_score + world.drift(self.runs) + world.draw_sd(true_score, self._rng) * world.luck(self._rng)
