"""A metric's values over a run, in bounded memory."""

import math

from autolab.scores.numbers import value_of

MAX_POINTS = 160


class Curve:
    """Keeps every value at first, then every second one, then every fourth, and always the last."""

    __slots__ = ("_kept", "_next", "_stride", "count", "last", "name", "steps")

    def __init__(self, name: str) -> None:
        self.name = name
        self.count = 0
        self.last = ""
        self.steps: Curve | None = None
        """The step of each value, if it came from a tracker."""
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
        """The finite values that were kept, each with its own step if those rise, or else with its position."""
        printed = {index * self._stride: text for index, text in enumerate(self._kept)} | {self.count - 1: self.last}
        steps = [int(step) for _, step in self.steps.points()] if self.steps else []
        has_steps = len(steps) == len(printed) and len(set(steps)) > 1 and steps == sorted(steps) and steps[0] >= 0
        placed = zip(steps if has_steps else printed, map(value_of, printed.values()), strict=True)
        return [(place, value) for place, value in placed if math.isfinite(value)]
