"""Something to tune: its ranges, main's values, and how to score any others."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from autolab.climbs.tuning.axes import Axis
from autolab.climbs.tuning.ranges import Range
from autolab.research.tuner.search import Trial, Values


@dataclass(frozen=True)
class Task:
    ranges: Sequence[Range]
    start: Values
    run: Callable[[Values, int], float | None]  # The loss with one seed, or None for a diverged run.
    exact: Callable[[Values], float] | None = None  # The loss without noise, where that is known.

    @property
    def axes(self) -> dict[str, Axis]:
        return {range_.key: Axis.of(range_, self.start[range_.key]) for range_ in self.ranges}

    def trial(self, values: Values, seeds: Sequence[int]) -> Trial:
        scores = [self.run(values, seed) for seed in seeds]
        return Trial(values, tuple(score for score in scores if score is not None), failed=None in scores)

    def true_loss(self, values: Values, fresh_seeds: Sequence[int]) -> float:
        if self.exact:
            return self.exact(values)
        trial = self.trial(values, fresh_seeds)
        return math.inf if trial.failed else statistics.fmean(trial.scores)
