"""Measures gains and limits against the noise of one snapshot."""

import math
from collections.abc import Sequence
from functools import cached_property

from autolab.climbs.verdicts import bars
from autolab.climbs.verdicts.decisions import Evidence
from autolab.climbs.verdicts.margin import Margin
from autolab.climbs.verdicts.noise import Noise, learn_noise
from autolab.climbs.verdicts.samples import mean, resolution, values
from autolab.climbs.verdicts.snapshot import Reading, Snapshot
from autolab.scores.conditions import Condition


class Yardstick:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.policy = snapshot, snapshot.policy

    @cached_property
    def noise(self) -> Noise | None:
        return None if self.policy.repeats == 1 else learn_noise(self.snapshot.history)

    @property
    def sd(self) -> float:
        return self.noise.sd if self.noise else 0.0

    def gain(self, readings: Sequence[Reading], base: Sequence[Reading]) -> Margin:
        size = self.policy.direction.gain(mean(values(readings)), over=mean(values(base)))
        if not self.noise:
            return Margin(size)
        return Margin(size, self.sd * math.sqrt(1 / len(readings) + 1 / len(base)), self.noise.degrees_of_freedom)

    def least_gain(self, readings: Sequence[Reading]) -> float:
        exact = self.noise and not self.sd
        return max(self.policy.min_gain, 1.5 * resolution(readings) if exact else 0.0)

    def room(self, limit: Condition, readings: Sequence[Reading]) -> float:
        numbers, noise = values(readings, limit.name), learn_noise(self.snapshot.history, limit.name)
        if not numbers:
            return -math.inf
        sign = 1 if limit.holds(mean(numbers)) else -1
        if not noise or not noise.sd or self.policy.repeats == 1:
            return sign * math.inf
        size = sign * abs(mean(numbers) - float(limit.bound))
        return Margin(size, noise.sd / math.sqrt(len(numbers)), noise.degrees_of_freedom).z

    def least_room(self, readings: Sequence[Reading]) -> float:
        return min((self.room(limit, readings) for limit in self.policy.limits), default=math.inf)

    @cached_property
    def main_is_broken(self) -> bool:
        return self.least_room(self.snapshot.main.readings) < -bars.CLEAR_Z

    def breach(self, readings: Sequence[Reading]) -> str:
        return f"It breaks {min(self.policy.limits, key=lambda limit: self.room(limit, readings))}."

    def evidence(self, readings: Sequence[Reading], base: Sequence[Reading], remark: str = "") -> Evidence:
        gain, noise = self.gain(readings, base), self.noise
        scores, base_scores = tuple(values(readings)), tuple(values(base))
        sd = noise.sd if noise else None
        return Evidence(scores, base_scores, gain.size, gain.interval, sd, sd == 0, remark)
