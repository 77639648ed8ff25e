"""The line past which a run is stopped early. The server draws it, and the node holds the run's curve against it."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from autolab.common.direction import Direction
from autolab.common.figures import figure, figures
from autolab.scores.measurement import StepCurve

LATEST_PROGRESS = 0.8
"""After this, stopping saves too little to be worth losing the score."""
MAY_BE_LONGER = 2
"""A run that does not print its total steps may have this many times main's, and a schedule to match."""


@dataclass(frozen=True)
class StopLine:
    counter: str
    """What main's curve is counted in."""
    steps: float
    """Main's last step. It stands in for the total of a run that prints none."""
    duration_s: float
    marks: Sequence[Sequence[float]]
    """Rows of progress from 0 to 1, main's value there, and the limit, in order of progress."""

    def why_stop(self, curve: StepCurve, elapsed_s: float, direction: Direction, *, best_counts: bool) -> str:
        """Where the run is, if its last two values are both past the line. One alone may be a spike."""
        step, value = curve.points[-1]
        if len(curve.points) < 2 or step <= 0:
            return ""
        # A run with smaller batches passes main's steps sooner. So it is never taken to be further than its time says.
        progress = min(step / (curve.total or self.steps), elapsed_s / self.duration_s)
        judged_at = progress if curve.total else progress / MAY_BE_LONGER
        finite = [each for _, each in curve.points if math.isfinite(each)]
        best = max(finite, key=lambda each: direction.gain(each, over=0), default=math.nan)
        limits = []
        for at, each in curve.points[-2:]:
            mark = self._mark_at(judged_at * at / step)
            if mark is None or direction.gain(best if best_counts else each, over=mark[2]) >= 0:
                return ""
            limits.append(mark[2])
        if progress > LATEST_PROGRESS or (now := self._mark_at(progress)) is None:
            return ""
        own, limit = figures(value, limits[-1])
        place = f"at {curve.counter} {step:,.12g}, {progress:.0%} of the way"
        return f"{place}. It was at {own}, where main was at {figure(now[1])} and the limit was {limit}"

    def _mark_at(self, progress: float) -> Sequence[float] | None:
        passed = bisect_right([mark[0] for mark in self.marks], progress + 1e-9)
        return self.marks[passed - 1] if passed else None
