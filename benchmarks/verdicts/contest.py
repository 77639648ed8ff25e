"""Both rules on the same ideas and the same number of runs."""

import math
import random
from dataclasses import dataclass
from statistics import fmean

from autolab.climbs.verdicts.snapshot import Policy
from benchmarks.verdicts import ideas
from benchmarks.verdicts.clock import Clock
from benchmarks.verdicts.lab import Lab
from benchmarks.verdicts.peer import KeepIfBetter, Retry
from benchmarks.verdicts.saving_lab import SavingLab
from benchmarks.verdicts.saving_peer import Way, adopted
from benchmarks.verdicts.tasks import Task
from benchmarks.verdicts.worlds import World

NO_GAIN = 1e-9
"""Sums of floats can leave a change that does nothing a hair above zero."""


@dataclass(frozen=True)
class Result:
    """One climb."""

    merges: list[float]
    """The true gain of each merge. A combination is one merge."""
    changes: list[float]
    """The true effect of each change that main adopted, whether alone or in a combination."""
    inflation: float
    """The best score shown at the end, less the true one."""
    running_inflation: float = math.nan
    """The same, averaged over the climb. Measured for AutoLab only."""
    found_drift: bool = False

    @property
    def gain(self) -> float:
        return sum(self.merges)


def keep_if_better(world: World, runs: int, slots: int, seed: int, retry: Retry) -> Result:
    peer = KeepIfBetter(world, ideas.stream(world.ideas, seed), random.Random(seed))
    peer.play(runs, slots, retry)
    merges, changes = [each.effect for each in peer.merged], [change for each in peer.merged for change in each.changes]
    return Result(merges, changes, peer.best - peer.true_score - world.drift(runs))


def autolab(world: World, runs: int, slots: int, seed: int, policy: Policy) -> Result:
    lab = Lab(world, ideas.stream(world.ideas, seed), policy, slots, random.Random(seed))
    return _played(lab, runs)


def saving_autolab(
    task: Task, budget: int, seed: int, *, screens: bool, stops: bool = True
) -> tuple[Result, SavingLab]:
    lab = SavingLab(task, seed, screens=screens, stops=stops)
    return _played(lab, budget), lab


def saving_peer(task: Task, budget: float, way: Way) -> Result:
    effects = [idea.effect for idea in adopted(task, budget, way)]
    return Result(effects, effects, math.nan)


def _played(lab: Lab, runs: int) -> Result:
    Clock(lab, runs).play()
    changes = [change.effect for change in lab.main.changes]
    return Result(lab.merged_gains, changes, lab.inflations[-1], fmean(lab.inflations), bool(lab.drift.changes_s))
