"""Both rules on the same ideas and the same number of runs."""

import importlib.util
import math
import random
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from types import ModuleType

from autolab.climbs.verdicts.snapshot import Policy
from benchmarks.verdicts.clock import Clock
from benchmarks.verdicts.lab import Lab
from benchmarks.verdicts.worlds import World

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "tools" / "verdict_simulation.py"
NO_GAIN = 1e-9
"""Sums of floats can leave a change that does nothing a hair above zero."""


@dataclass(frozen=True)
class Result:
    """One climb."""

    gain: float
    merges: int
    false_merges: int
    inflation: float
    """The best score shown at the end, less the true one."""
    running_inflation: float = math.nan
    """The same, averaged over the climb. Measured for AutoLab only."""
    found_drift: bool = False


@cache
def reference() -> ModuleType:
    """The simulation that defines the streams of ideas, and keep-if-better."""
    spec = importlib.util.spec_from_file_location("verdict_simulation", REFERENCE)
    if not (REFERENCE.is_file() and spec and spec.loader):
        sys.exit(f"Nothing was measured: the worlds and keep-if-better come from {REFERENCE}, which is missing.")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def keep_if_better(world: World, runs: int, slots: int, seed: int) -> Result:
    climb = reference().Climb(world.ideas, world.noise, runs, seed)
    scores: list[float] = []

    def run(effect: float) -> float:
        climb.runs_left -= 1
        true_score = climb.gain + effect
        drift = world.drift(len(scores) and (len(scores) - 1) // slots * slots + 1)  # One run, and then waves.
        scores.append(true_score + drift + world.draw_sd(true_score, climb.rng) * world.luck(climb.rng))
        return scores[-1]

    climb.run = run
    reference().keep_if_better(climb, slots)
    return Result(climb.gain, climb.merges, climb.false_merges, max(scores) - climb.gain - world.drift(len(scores)))


def autolab(world: World, runs: int, slots: int, seed: int, policy: Policy) -> Result:
    effects = reference().Climb(world.ideas, world.noise, runs, seed).ideas
    lab = Lab(world, effects, policy, slots, random.Random(seed))
    Clock(lab, runs).play()
    false_merges = sum(gain < NO_GAIN for gain in lab.merged_gains)
    inflations = lab.inflations[-1], fmean(lab.inflations)
    return Result(lab.main.true_score, len(lab.merged_gains), false_merges, *inflations, bool(lab.drift.changes_s))
