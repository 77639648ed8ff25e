"""Which way a metric improves."""

from enum import StrEnum


class Direction(StrEnum):
    MINIMIZE = "minimize"
    MAXIMIZE = "maximize"

    def gain(self, score: float, over: float) -> float:
        """How much better `score` is than `over`. Negative when it is worse."""
        return over - score if self is Direction.MINIMIZE else score - over
