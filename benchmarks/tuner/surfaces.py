"""Made-up tasks, whose loss without noise is known."""

from collections.abc import Callable

import numpy as np

from autolab.climbs.tuning.ranges import Range
from autolab.research.tuner.search import Values
from benchmarks.tuner.task import Task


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
    "near": lambda seed: bowl(seed, size=6, distance=0.25, noise=0.1),
    "far": lambda seed: bowl(seed, size=4, distance=0.6, noise=0.05),
    "valleys": two_valleys,
}
