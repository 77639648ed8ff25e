"""Mapping a range onto 0..1, so that a search can treat every setting alike."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from autolab.climbs.tuning.numbers import Number, as_number
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.values import Value

SIGNIFICANT_DIGITS = 3
FARTHEST_OUTSIDE = 0.25


@dataclass(frozen=True)
class Axis:
    range: Range
    is_whole: bool

    @classmethod
    def of(cls, range_: Range, present: Value) -> Self:
        return cls(range_, bool(range_.options) or range_.is_whole(present))

    @property
    def categories(self) -> int:
        """How many options it has, if they are in no order. Otherwise zero."""
        options = self.range.options
        return len(options) if any(as_number(option) is None for option in options) else 0

    def position(self, value: Value) -> float:
        """A value outside the range, as main's may be, lies a little outside 0..1."""
        number = self._index(value) if self.range.options else as_number(value)
        if number is None or (self.range.log and number <= 0):
            return -FARTHEST_OUTSIDE
        low, high = self._ends()
        return min(max((self._scaled(number) - low) / (high - low), -FARTHEST_OUTSIDE), 1 + FARTHEST_OUTSIDE)

    def value(self, position: float, digits: int = SIGNIFICANT_DIGITS) -> Value:
        number = self._number(position, digits)
        return self.range.options[int(number)] if self.range.options else number

    def whole_values(self) -> Sequence[Value]:
        return self.range.options or range(int(self.range.low), int(self.range.high) + 1)

    def _index(self, value: Value) -> float | None:
        """A number that is not among the options lies between its neighbours."""
        if value in self.range.options:
            return self.range.options.index(value)
        if self.categories or (number := as_number(value)) is None:
            return None
        return bisect([as_number(option) or 0 for option in self.range.options], number) - 0.5

    def _number(self, position: float, digits: int) -> Number:
        """The rounded number at a position. A narrow range such as 0.99..0.9999 gets the digits it needs."""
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
