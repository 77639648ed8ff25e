"""What is true in a simulated climb. Higher is better, and scores are in units of the usual noise."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass


def gaussian(rng: random.Random) -> float:
    return rng.gauss(0, 1)


def heavy_tailed(rng: random.Random) -> float:
    """Student's t with three degrees of freedom, scaled to a standard deviation of 1."""
    return rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2))


@dataclass(frozen=True)
class World:
    name: str
    ideas: str
    """Which stream in `ideas.py` it uses."""
    noise: float = 1.0
    luck: Callable[[random.Random], float] = gaussian
    final_noise: float | None = None
    """The noise moves to this as the score gains its first 30."""
    erratic_share: float = 0.0
    """The share of revisions that are five times noisier than the rest."""
    clash_share: float = 0.0
    """The share of pairs of changes, written without sight of one another, that interfere."""
    drift: Callable[[int], float] = lambda _: 0.0
    """What is added to the score of any code, once this many runs have finished."""

    def draw_sd(self, true_score: float, rng: random.Random) -> float:
        """The noise of a new revision."""
        progress = min(max(true_score / 30, 0), 1)
        usual = self.noise * math.pow((self.final_noise or self.noise) / self.noise, progress)
        return usual * 5 if self.erratic_share and rng.random() < self.erratic_share else usual

    def draw_clash(self, effect: float, other: float, rng: random.Random) -> float:
        """What two changes lose by being together: the smaller gain, and 1 more on average."""
        if rng.random() >= self.clash_share:
            return 0.0
        return max(min(effect, other), 0) + rng.expovariate(1)


LATE = World("late", "late")
NOISY = World("drying, noise 3", "drying", noise=3)
PLACEBO = World("placebo", "placebo")
STANDARD = (
    World("steady", "steady"),
    LATE,
    World("drying", "drying"),
    NOISY,
    PLACEBO,
)
HARDER = (
    World("heavy tails", "drying", luck=heavy_tailed),
    World("heavy tails, placebo", "placebo", luck=heavy_tailed),
    World("interference", "drying", clash_share=0.25),
    World("erratic revisions", "drying", erratic_share=0.1),
    World("noise falls from 3 to 0.75", "steady", noise=3, final_noise=0.75),
    World("noise grows from 0.75 to 3", "steady", noise=0.75, final_noise=3),
)
DRIFTS: dict[str, Callable[[int], float]] = {
    "rises by 1 a run": lambda runs: runs,
    "rises by 0.1 a run": lambda runs: runs / 10,
    "falls by 1 a run": lambda runs: -runs,
    "levels off": lambda runs: -250 / math.sqrt(runs + 1),
    "cold first run": lambda runs: 20.0 if runs else 0.0,
    "jumps up": lambda runs: 10.0 if runs >= 20 else 0.0,
    "jumps down": lambda runs: -10.0 if runs >= 20 else 0.0,
}
DRIFTING = tuple(
    World(name + label, ideas, drift=drift)
    for name, drift in DRIFTS.items()
    for label, ideas in (("", "steady"), (", placebo", "placebo"))
)
