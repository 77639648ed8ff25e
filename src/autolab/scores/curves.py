"""A metric's values over a run, in bounded memory."""

import math

from autolab.scores.numbers import value_of

MAX_POINTS = 160


class Curve:
    """Keeps every value at first, then every second one, then every fourth, and always the last."""

    __slots__ = ("_kept", "_next", "_stride", "count", "last", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self.count = 0
        self.last = ""
        self._kept: list[str] = []
        self._stride = 1
        self._next = 0

    def add(self, printed: str) -> None:
        if self.count == self._next:
            self._keep(printed)
        self.last = printed
        self.count += 1

    def _keep(self, printed: str) -> None:
        if len(self._kept) == MAX_POINTS:
            del self._kept[1::2]
            self._stride *= 2
        self._kept.append(printed)
        self._next += self._stride

    def points(self) -> list[tuple[int, float]]:
        """The finite values that were kept, each with its position."""
        printed = {index * self._stride: text for index, text in enumerate(self._kept)} | {self.count - 1: self.last}
        return [(position, value) for position, text in printed.items() if math.isfinite(value := value_of(text))]
