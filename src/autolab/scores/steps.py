"""The score by training step, so that two runs compare at the same point however often each prints."""

import math
import re
from typing import NamedTuple

from autolab.scores.measurement import StepCurve

MAX_POINTS = 100
_COUNT = r"\d{1,15}+(?>(?:,\d{3})*)(?>(?:\.\d++)?)"
_COUNTER = re.compile(
    rf"""(?ix) (?<!\w)(?<![ms]s/)(?<!\ds/)(?<!per\ )(?<!best\ )
    (?:(?:global|train)[_/\ ])? (step|iter|epoch)(?:ation)? ["']?+ [\s:=\[(\#]*+ ["']?+
    ({_COUNT}) (?![\w%]) (?: \ ?(?:/|of)\ ? ({_COUNT}) )?"""
)


class Counter(NamedTuple):
    """Where a line says how far the run has come, as in `step 125/3350`."""

    name: str
    value: tuple[int, int]
    total: tuple[int, int]
    """An empty span if the line gives none."""


def counters_in(shape: str) -> tuple[Counter, ...]:
    return tuple(Counter(found[1].lower(), found.span(2), found.span(3)) for found in _COUNTER.finditer(shape))


class StepTracker:
    """Pairs each value of the score with every counter printed since the value before, on its line or above it."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[str, Counter]] = {}
        self._points: dict[str, list[tuple[float, float]]] = {}
        self._totals: dict[str, float] = {}
        self._restarted: set[str] = set()

    def see(self, line: str, counters: tuple[Counter, ...]) -> None:
        for counter in reversed(counters):  # A second of the same name is a remark, as in "best at step 50".
            self._latest[counter.name] = line, counter

    def add(self, value: float, *, is_first: bool) -> None:
        if is_first:
            self._points, self._restarted = {}, set()
        for name, (line, counter) in self._latest.items():
            points, step = self._points.setdefault(name, []), _number(line, counter.value)
            self._totals[name] = _number(line, counter.total)
            if points and step < points[-1][0]:
                self._restarted.add(name)  # It counts within an epoch or a fold, and so says nothing of the whole.
            elif points and step == points[-1][0]:
                points[-1] = step, value
            else:
                points.append((step, value))
            if len(points) > MAX_POINTS:
                _thin(points)
        self._latest.clear()

    def curve(self, name: str) -> StepCurve | None:
        """Values that are not finite are included."""
        is_usable = name in self._points and name not in self._restarted
        return StepCurve(name, self._points[name], self._totals[name]) if is_usable else None

    def finest(self) -> StepCurve | None:
        """The curve by the counter that tells the most values apart, without values that are not finite."""
        curves = filter(None, map(self.curve, sorted(self._points, reverse=True)))
        best = max(curves, key=lambda curve: len(curve.points), default=None)
        points = [point for point in best.points if math.isfinite(point[1])] if best else []
        return StepCurve(best.counter, points, best.total) if best and len(points) > 1 else None


def _number(line: str, span: tuple[int, int]) -> float:
    return float(line[span[0] : span[1]].replace(",", "") or 0)


def _thin(points: list[tuple[float, float]]) -> None:
    """Keep about half, evenly spaced, and the last two."""
    gap, kept = 2 * (points[-1][0] - points[0][0]) / MAX_POINTS, points[:1]
    for point in points[1:-2]:
        if point[0] - kept[-1][0] >= gap:
            kept.append(point)
    points[:-2] = kept
