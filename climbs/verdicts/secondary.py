"""Whether a change that does not improve the score should merge for a secondary goal, such as speed.

Its score is held against the best that main has had, and not against main's present one. So however many such changes
merge, the score can lose the tolerance only once.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.margin import Margin
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.samples import mean
from autolab.common.direction import Direction


@dataclass(frozen=True)
class Measured:
    """One metric in the runs of a change, and in those that it is compared with."""

    direction: Direction
    values: Sequence[float]
    others: Sequence[float]

    def gain(self, noise: Noise | None = None) -> Margin:
        noise = noise or Noise.of(self.others)
        own = Noise.of(self.values) if len(self.values) > 1 else None
        noise = (own if own.exceeds(noise) else noise.pooled_with(own)) if own else noise
        error = noise.sd * math.sqrt(1 / len(self.values) + 1 / len(self.others))
        return Margin(self.direction.gain(mean(self.values), over=mean(self.others)), error, noise.degrees_of_freedom)

    @property
    def least_change(self) -> float:
        return thresholds.SECONDARY_LEAST_SHARE * abs(mean(self.others))

    @property
    def clearly_gains(self) -> bool:
        return _bounds(self.gain())[0] > self.least_change

    @property
    def clearly_loses(self) -> bool:
        return _bounds(self.gain())[1] < -self.least_change


class Trade(Enum):
    MERGE = auto()
    HARMS_SCORE = auto()
    NO_GAIN = auto()
    UNCLEAR = auto()


def tolerance(noise: Noise, min_gain: float) -> float:
    """The loss of score that counts as none."""
    return max(thresholds.SECONDARY_TOLERANCE_SDS * noise.sd, min_gain)


def is_worth_confirming(score: Measured, goals: Mapping[str, Measured], noise: Noise, min_gain: float) -> bool:
    """From an experiment's one screening run."""
    may_keep_score = _bounds(score.gain(noise))[1] >= -tolerance(noise, min_gain)
    return may_keep_score and any(goal.clearly_gains for goal in goals.values())


def judge(score: Measured, goals: Mapping[str, Measured], noise: Noise, min_gain: float, most: int) -> Trade | None:
    """From fresh runs. None asks for another. No goal may gain at the cost of another, or they could take turns."""
    if len(score.values) < thresholds.SECONDARY_RUNS[0]:
        return None
    (low, high), allowed = _bounds(score.gain(noise)), tolerance(noise, min_gain)
    if high < -allowed:
        return Trade.HARMS_SCORE
    is_hopeless = all(goal.gain().size <= goal.least_change for goal in goals.values())
    if is_hopeless or any(goal.clearly_loses for goal in goals.values()):
        return Trade.NO_GAIN
    if low >= -allowed and any(goal.clearly_gains for goal in goals.values()):
        return Trade.MERGE
    return Trade.UNCLEAR if len(score.values) >= most else None


def _bounds(margin: Margin) -> tuple[float, float]:
    return margin.interval or (margin.size, margin.size)
