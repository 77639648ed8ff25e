"""Sums up many climbs of one kind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from benchmarks.verdicts.contest import Result


@dataclass(frozen=True)
class Figures:
    gain: float
    false_share: float
    false_per_200_runs: float
    inflation: float
    running_inflation: float
    drift_share: float = 0.0
    """The share of climbs in which drift was found."""

    @classmethod
    def of(cls, results: Sequence[Result], runs: int) -> "Figures":
        false_merges = fmean(result.false_merges for result in results)
        merges = fmean(result.merges for result in results)
        return cls(
            gain=fmean(result.gain for result in results),
            false_share=false_merges / merges if merges else 0.0,
            false_per_200_runs=false_merges * 200 / runs,
            inflation=fmean(result.inflation for result in results),
            running_inflation=fmean(result.running_inflation for result in results),
            drift_share=fmean(result.found_drift for result in results),
        )


def gain_ratio(ours: Sequence[Result], theirs: Sequence[Result]) -> tuple[float, float] | None:
    """The ratio of mean real gains and its standard error, over climbs paired by seed. None if theirs is zero."""
    their_gain = fmean(result.gain for result in theirs)
    if not their_gain:
        return None
    ratio = fmean(result.gain for result in ours) / their_gain
    residuals = [a.gain - ratio * b.gain for a, b in zip(ours, theirs, strict=True)]
    return ratio, stdev(residuals) / math.sqrt(len(residuals)) / abs(their_gain)
