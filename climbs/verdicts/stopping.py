"""How far behind main's curve a run may fall before it is stopped.

Methods that end level can be far apart on the way: one with a high learning rate and a late cooldown trails until the
end. So a run's lag is measured not in noise, but in the *room* that main still had to improve at that point. At first
only a hopeless lag is stopped. The limit then moves towards what the climb's finished runs have shown can be made up.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from autolab.climbs.verdicts import thresholds
from autolab.common.direction import Direction
from autolab.scores.measurement import StepCurve
from autolab.scores.stop_line import LATEST_PROGRESS, StopLine

_GRID = [part / 20 for part in range(1, round(20 * LATEST_PROGRESS) + 1)]
_LEAST_POINTS = 4


class _Losses:
    """A finished run's curve by progress from 0 to 1, signed so that lower is better."""

    def __init__(self, curve: StepCurve, direction: Direction) -> None:
        self.places = [step / curve.points[-1][0] for step, _ in curve.points]
        self.values = [direction.gain(0, over=value) for _, value in curve.points]

    def at(self, progress: float) -> float | None:
        after = bisect_left(self.places, progress - 1e-9)
        if not after:
            return self.values[0] if progress > self.places[0] - 1e-9 else None
        share = (progress - self.places[after - 1]) / (self.places[after] - self.places[after - 1])
        return self.values[after - 1] + share * (self.values[after] - self.values[after - 1])

    def worst_from(self, progress: float) -> float | None:
        here = self.at(progress)
        return None if here is None else max([here, *self.values[bisect_left(self.places, progress) :]])


class MainCurve:
    """Main's runs as one curve: the worst that any of them was from each point on, which allows for their noise."""

    def __init__(self, curves: Sequence[StepCurve], direction: Direction) -> None:
        self.direction, self.latest = direction, curves[-1]
        runs = [_Losses(curve, direction) for curve in curves]
        self.final, best = fmean(run.values[-1] for run in runs), min(min(run.values) for run in runs)
        worst = {at: [each for run in runs if (each := run.worst_from(at)) is not None] for at in _GRID}
        self.losses = {at: max(each) for at, each in worst.items() if each and max(each) > best}
        self.room = {at: loss - best for at, loss in self.losses.items()}
        # A score that only grows worse, such as the time so far, says nothing of where it will end.
        self.improves = all(len(run.values) >= _LEAST_POINTS and run.values[-1] < run.values[0] for run in runs)

    def comebacks(self, curve: StepCurve) -> dict[float, float]:
        """At each point, the lag in rooms from which a run like this finished one would have ended level with main."""
        run = _Losses(curve, self.direction)
        allowance = thresholds.LAG_PER_FINAL_LOSS * max(run.values[-1] - self.final, 0)
        values = {at: run.at(at) for at in self.room if self.improves}
        return {at: (v - self.losses[at] - allowance) / self.room[at] for at, v in values.items() if v is not None}


@dataclass(frozen=True)
class Finished:
    """An experiment whose first run reached its end."""

    curve: StepCurve
    main: MainCurve


def stop_line(main: MainCurve, duration_s: float, finished: Sequence[Finished], *, is_audit: bool) -> StopLine | None:
    """An audit is stopped only if it is hopeless. Without such runs, a limit that is too tight would never show."""
    if not (main.improves and main.room and duration_s > 0):
        return None
    comebacks, sign = [each.main.comebacks(each.curve) for each in finished], main.direction.gain(0, over=1)
    marks = []
    for at, loss in main.losses.items():
        seen = [each[at] for each in comebacks if at in each]
        caution = 1 if is_audit else thresholds.RUNS_TO_HALVE_LAG / (thresholds.RUNS_TO_HALVE_LAG + len(seen))
        rooms = max(thresholds.LEAST_LAG_ROOMS, thresholds.COMEBACK_FACTOR * max(seen, default=0))
        hopeless = max(thresholds.HOPELESS_ROOMS * main.room[at], thresholds.HOPELESS_SHARE * abs(loss))
        marks.append((at, sign * loss, sign * (loss + max(rooms * main.room[at], caution * hopeless))))
    return StopLine(main.latest.counter, main.latest.points[-1][0], duration_s, marks)


def is_audit(number: int) -> bool:
    """Spread evenly over runs, and with no period that the pattern of a climb's runs could fall in with."""
    return number * 0.6180339887 % 1 < thresholds.AUDIT_SHARE
