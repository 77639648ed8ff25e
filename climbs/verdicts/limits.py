"""Noisy conditions, such as `val_loss<=3.28`. Each name has its own noise and is judged on its mean."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.margin import Margin
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.samples import drop_outlier, mean, values
from autolab.climbs.verdicts.snapshot import Reading, Sample
from autolab.scores.conditions import Condition


@dataclass(frozen=True)
class ConstraintMargin:
    """Whether some runs meet the conditions, judged by the one that they come nearest to breaking."""

    holds: bool = True
    z: float = math.inf
    """The z-score of the distance to the bound. Negative if the condition is broken."""
    breach: str = ""
    """A sentence for people, if the condition is broken."""

    @property
    def clearly_holds(self) -> bool:
        return self.z > thresholds.CLEAR_Z

    @property
    def clearly_breaks(self) -> bool:
        return self.z < -thresholds.CLEAR_Z


class Limits:
    def __init__(self, limits: Sequence[Condition], main: Sample, noises: Mapping[str, Noise | None]) -> None:
        self.limits, self.noises = limits, noises
        printed = [(limit, drop_outlier(values(main.readings, limit.name))) for limit in limits]
        self.main_margin = _tightest([self._margin(limit, numbers) for limit, numbers in printed if numbers])

    def is_rescue(self, margin: ConstraintMargin) -> bool:
        """Whether main clearly breaks a condition and these runs meet them all, which outweighs any score."""
        return self.main_margin.clearly_breaks and margin.holds

    @property
    def rescue_remark(self) -> str:
        return f"It meets the conditions, and main does not: {self.main_margin.breach}"

    def margin(self, readings: Sequence[Reading]) -> ConstraintMargin:
        return _tightest([self._margin(limit, values(readings, limit.name)) for limit in self.limits])

    def _margin(self, limit: Condition, numbers: Sequence[float]) -> ConstraintMargin:
        if not numbers:
            return ConstraintMargin(False, -math.inf, f"It printed no {limit.name}, so it breaks {limit}.")
        centre = mean(numbers)
        z = self._z_score(limit, numbers)
        if limit.holds(centre):
            return ConstraintMargin(True, z)
        measured = f"averaged {centre:.7g} over {len(numbers)} runs" if len(numbers) > 1 else f"was {centre:.7g}"
        return ConstraintMargin(False, -z, f"{limit.name} {measured}, which breaks {limit}.")

    def _z_score(self, limit: Condition, numbers: Sequence[float]) -> float:
        noise = self.noises[limit.name]
        if not noise or not noise.sd:
            return math.inf
        noise = noise.judging(numbers)
        distance = abs(mean(numbers) - float(limit.bound))
        return Margin(distance, noise.sd / math.sqrt(len(numbers)), noise.degrees_of_freedom).z


def _tightest(margins: Sequence[ConstraintMargin]) -> ConstraintMargin:
    return min(margins, key=lambda margin: (margin.holds, margin.z)) if margins else ConstraintMargin()
