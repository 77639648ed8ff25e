"""How much a result changes from one run of a revision to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Self

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.distributions import f_tail
from autolab.climbs.verdicts.samples import drop_outlier, mean, repeats, sd, usual_resolution, values
from autolab.climbs.verdicts.snapshot import Purpose, Sample


@dataclass(frozen=True)
class Noise:
    sd: float
    """Zero only where no two runs of any revision have differed."""
    degrees_of_freedom: int
    deterministic: bool = False
    """Provisionally: some revision gave three identical results, and none has differed."""

    @classmethod
    def of(cls, numbers: Sequence[float]) -> Self:
        return cls(sd(numbers), len(numbers) - 1)

    def pooled_with(self, other: "Noise") -> "Noise":
        degrees = self.degrees_of_freedom + other.degrees_of_freedom
        share = self.degrees_of_freedom / degrees
        return Noise(math.hypot(self.sd * math.sqrt(share), other.sd * math.sqrt(1 - share)), degrees)

    def exceeds(self, other: "Noise") -> bool:
        """Whether this noise is significantly larger, by an F test.

        A zero spread may be chance, so it shows nothing.
        """
        if not self.sd > other.sd > 0:
            return False
        ratio = self.sd / other.sd
        return f_tail(ratio * ratio, self.degrees_of_freedom, other.degrees_of_freedom) < thresholds.DIFFERENT_NOISE_P

    def judging(self, numbers: Sequence[float]) -> "Noise":
        """The noise to judge one revision's scores by: their own if it is significantly larger, or else this one."""
        return own if len(numbers) > 1 and (own := Noise.of(numbers)).exceeds(self) else self


def at_scale_of(main: Sample, history: Sequence[Sample]) -> tuple[Sample, ...]:
    """Leave out samples from when the score was over twice what it is now, so that the noise is learned afresh.

    As a loss falls towards zero its noise falls with it, and a run or two of each new main is too few to show that.
    """
    now = mean(values(main.readings)) if main.readings else None

    def is_outdated(sample: Sample) -> bool:
        then, spread = mean(values(sample.readings)), sd(values(sample.readings))
        return (
            now is not None
            and spread > 0
            and now * then > 0
            and abs(then) > max(2 * abs(now), thresholds.UNMISTAKABLE_SDS * spread)
        )

    return tuple(sample for sample in history if not is_outdated(sample))


def learn_noise(history: Sequence[Sample], name: str | None = None) -> Noise | None:
    """The current noise of the score, or of the metric `name` in a condition. None until a revision has run twice."""
    spreads = _recent_spreads(history, name)
    if not any(spread.sd for spread in spreads):
        return noise_of_every_run(history, name)
    return _at_least_rounding(_since_last_change(spreads), history, name)


def _recent_spreads(history: Sequence[Sample], name: str | None) -> list[Noise]:
    """The noise of each recent revision's repeats, newest first, without candidates far noisier than today's main."""
    found: list[tuple[Noise, bool]] = []
    degrees = 0
    for sample in reversed(history):
        if len(numbers := drop_outlier(values(repeats(sample), name))) > 1:
            found.append((Noise.of(numbers), sample.readings[-1].purpose is Purpose.REPEAT))
            degrees += len(numbers) - 1
        if degrees >= thresholds.MEMORY_DEGREES_OF_FREEDOM:
            break
    mains = [spread for spread, was_main in found if was_main]
    usual = _since_last_change(mains) if mains else None
    return [spread for spread, was_main in found if was_main or not (usual and spread.exceeds(usual))]


def _since_last_change(spreads: Sequence[Noise]) -> Noise:
    """Pool from the newest back, and stop where the older noise is significantly larger or smaller."""
    newer = list(accumulate(spreads, Noise.pooled_with))
    older = list(accumulate(reversed(spreads[1:]), Noise.pooled_with))
    for new, old in zip(newer, reversed(older), strict=False):
        if new.exceeds(old) or old.exceeds(new):
            return new
    return newer[-1]


def noise_of_every_run(history: Sequence[Sample], name: str | None = None) -> Noise | None:
    """The noise pooled over all runs, old and screening ones included, so that any difference at all shows."""
    spreads = [Noise.of(numbers) for sample in history if len(numbers := values(sample.readings, name)) > 1]
    if not spreads:
        return None
    noise = reduce(Noise.pooled_with, spreads)
    if noise.sd:
        return _at_least_rounding(noise, history, name)
    return Noise(
        0.0, noise.degrees_of_freedom, any(s.degrees_of_freedom + 1 >= thresholds.VERDICT_RUNS for s in spreads)
    )


def _at_least_rounding(noise: Noise, history: Sequence[Sample], name: str | None) -> Noise:
    """Raise the noise to at least the rounding error, whose standard deviation is one step over the root of 12.

    A count is not rounded, but gets the same floor: a few runs that mostly agree understate how often it varies.
    """
    rounding = 0.0 if name else usual_resolution(history) / math.sqrt(12)
    return Noise(max(noise.sd, rounding), noise.degrees_of_freedom)
