"""Which experiments the progress chart has in view, and which of those it draws."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from autolab.site.charts.scales import Scale

MOST_LINKED = 400
"""With more experiments than this in view, each is a small dot with no link, and a click zooms in."""
MOST_SPECKS = 500
"""The most dots that are drawn. More would overlap."""
MOST_ZONES = 40


class Zone(NamedTuple):
    first: int
    last: int
    x: float
    width: float


@dataclass
class View:
    total: int
    first: int = 1
    last: int = 10**9

    def __post_init__(self) -> None:
        self.last = min(self.last, self.total)
        self.first = max(1, min(self.first, self.last))
        self.numbers = range(self.first, self.last + 1)

    @property
    def is_zoomed(self) -> bool:
        return len(self.numbers) < self.total

    @property
    def is_dense(self) -> bool:
        return len(self.numbers) > MOST_LINKED

    @property
    def drawn(self) -> range:
        """The experiments to draw: an evenly spaced sample, whatever their scores, so the scatter keeps its shape."""
        return self.numbers[:: max(1, math.ceil(len(self.numbers) / MOST_SPECKS))]

    @cached_property
    def across(self) -> Scale:
        return Scale(self.first - 1, self.first - 1 + max(len(self.numbers), 8) * 1.02)

    @property
    def zones(self) -> list[Zone]:
        """The ranges of experiments that a click zooms in on."""
        if not self.is_dense:
            return []
        least = MOST_LINKED // 2
        size = least * math.ceil(len(self.numbers) / MOST_ZONES / least)
        spans = ((first, min(first + size - 1, self.last)) for first in self.numbers[::size])
        x = self.across.x
        return [Zone(first, last, x(first - 1), round(x(last) - x(first - 1), 2)) for first, last in spans]
