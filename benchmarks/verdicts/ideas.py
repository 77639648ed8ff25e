"""Streams of ideas, each with a true effect on the score, in units of the usual noise.

They are shaped after one published overnight log: few gains, most of them small, and over half of all changes harmful.
"""

import math
import random
from collections.abc import Callable, Iterator
from itertools import count

HARMFUL_SHARE = 0.55
MEAN_LARGE, MEAN_SMALL, MEAN_HARM = 10, 1.5, 3

GAIN_SHARES: dict[str, Callable[[int], tuple[float, float]]] = {
    "steady": lambda _: (0.03, 0.12),
    "late": lambda _: (0, 0.15),
    "drying": lambda number: (0.25 * math.exp(-number / 12), 0.03 + 0.2 * math.exp(-number / 50)),
}
"""The chances that an idea is a large gain and a small one, by its number. The rest do nothing, or harm."""


def stream(kind: str, seed: int) -> Iterator[float]:
    """Each size is drawn from an exponential distribution. In `placebo`, no idea does anything."""
    rng = random.Random(f"ideas {seed}")
    for number in count(1):
        yield 0.0 if kind == "placebo" else _draw(*GAIN_SHARES[kind](number), rng)


def _draw(large: float, small: float, rng: random.Random) -> float:
    neutral = max(0, 1 - HARMFUL_SHARE - large - small)
    (mean,) = rng.choices([MEAN_LARGE, MEAN_SMALL, 0, -MEAN_HARM], [large, small, neutral, HARMFUL_SHARE])
    return mean * rng.expovariate(1)
