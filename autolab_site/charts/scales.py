"""Chart scales: mapping values to positions, and choosing ticks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple, Self

from autolab.common.figures import figure

LARGEST = 1e300
"""Beyond this, the distance between two values could overflow."""
FINEST = 1e-12
"""The narrowest range that is shown, relative to its values."""
WILD_START = 10
"""An early score is an outlier if its distance from the later scores is this many times their range."""


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float], margin: float = 0.08) -> Self:
        clamped = list(map(_clamped, values)) or [0.0]
        low, high = min(clamped), max(clamped)
        padding = (high - low) * margin if high > low else abs(high) * 0.01 or 1
        padding = max(padding, abs(high) * FINEST, 1 / LARGEST)
        return cls(low - padding, high + padding)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def x(self, value: float) -> float:
        """Percent from the left. A value beyond the scale is placed at its edge."""
        return round(100 * (min(max(value, self.low), self.high) - self.low) / (self.high - self.low), 2)

    def y(self, value: float) -> float:
        """Percent from the top."""
        return round(100 - self.x(value), 2)

    def round_values(self, most: int, finest: float = 0) -> list[float]:
        rough = max((self.high - self.low) / most, finest)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * size for size in (1, 2, 5, 10, 20) if unit * size >= rough)
        return [step * number for number in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def x_ticks(self, most: int, finest: float = 0) -> list[Tick]:
        values = self.round_values(most, finest)
        return list(map(Tick, map(self.x, values), _labels(values)))

    def y_ticks(self, most: int) -> list[Tick]:
        return [Tick(round(100 - tick.at, 2), tick.label) for tick in self.x_ticks(most)]


def _clamped(value: float) -> float:
    return min(max(value, -LARGEST), LARGEST)


def _labels(values: Sequence[float]) -> list[str]:
    """Tick labels, all with the same number of decimals."""
    if len(values) > 1 and (step := values[1] - values[0]) > 1e-7 and max(map(abs, values)) < 1e7:
        return [f"{value:,.{max(0, -math.floor(math.log10(step * 1.01)))}f}" for value in values]
    digits = next((n for n in range(3, 16) if len({figure(value, n) for value in values}) == len(values)), 3)
    return [f"{value:.{digits}g}" for value in values]


def without_early_outliers(values: Sequence[float]) -> Sequence[float]:
    """Drop up to three early outliers, such as a broken baseline, which would flatten the rest of the line."""
    for start in range(min(3, len(values) - 3), 0, -1):
        low, high = min(values[start:]), max(values[start:])
        if all(max(low - value, value - high) > WILD_START * (high - low) > 0 for value in values[:start]):
            return values[start:]
    return values


def scale_for(core: Sequence[float], noise: float, others: Sequence[float]) -> Scale:
    """A scale that covers every `core` value plus or minus the noise, and those `others` that are not outliers."""
    core = list(map(_clamped, without_early_outliers(core)))
    low, high = min(core) - _clamped(noise), max(core) + _clamped(noise)
    distances = [max(low - value, value - high, 0) for value in others]
    reach = max(high - low, 10 * noise, 3 * median_low(distances or [0]))
    return Scale.around([low, high, *(value for value, far in zip(others, distances, strict=True) if far <= reach)])


def polyline(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points)
