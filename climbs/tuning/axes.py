"""Mapping a range onto 0..1, so that a search can treat every setting alike."""

import math
from dataclasses import dataclass

from autolab.climbs.tuning.numbers import Number
from autolab.climbs.tuning.ranges import Range

SIGNIFICANT_DIGITS = 3
FARTHEST_OUTSIDE = 0.25


@dataclass(frozen=True)
class Axis:
    range: Range
    is_whole: bool

    def position(self, value: Number) -> float:
        """A value outside the range, as main's may be, lies a little outside 0..1."""
        if self.range.log and value <= 0:
            return -FARTHEST_OUTSIDE
        low, high = self._ends()
        return min(max((self._scaled(value) - low) / (high - low), -FARTHEST_OUTSIDE), 1 + FARTHEST_OUTSIDE)

    def value(self, position: float, digits: int = SIGNIFICANT_DIGITS) -> Number:
        """The rounded value at a position. A narrow range such as 0.99..0.9999 gets the digits it needs."""
        low, high = self._ends()
        scaled = low + min(max(position, 0), 1) * (high - low)
        exact = math.exp(scaled) if self.range.log else scaled
        width = self.range.high - self.range.low
        size = min(exact, width) if self.range.log else min(max(abs(exact), width / 100), width)
        decimals = digits - 1 - math.floor(math.log10(size))
        rounded = round(exact, min(decimals, 0) if self.is_whole else decimals)
        inside = min(max(rounded, self.range.low), self.range.high)
        return int(inside) if self.is_whole else inside + 0.0  # Adding zero also turns -0.0 into 0.0.

    def _ends(self) -> tuple[float, float]:
        margin = 0.5 if self.is_whole else 0  # So that the end values get as wide an interval as the others.
        return self._scaled(self.range.low - margin), self._scaled(self.range.high + margin)

    def _scaled(self, value: Number) -> float:
        return math.log(value) if self.range.log else value
