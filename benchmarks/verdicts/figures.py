"""Sums up many climbs of one kind."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from benchmarks.verdicts.contest import NO_GAIN, Result


@dataclass(frozen=True)
class Figures:
    gain: float
    false_share: float
    false_per_200_runs: float
    useless_share: float
    """Of the changes that main adopted, the share that do nothing or harm."""
    inflation: float
    running_inflation: float
    drift_share: float = 0.0
    """The share of climbs in which drift was found."""

    @classmethod
    def of(cls, results: Sequence[Result], runs: int) -> "Figures":
        false_merges = [gain < NO_GAIN for result in results for gain in result.merges]
        useless = [effect < NO_GAIN for result in results for effect in result.changes]
        return cls(
            gain=fmean(result.gain for result in results),
            false_share=fmean(false_merges or [0]),
            false_per_200_runs=sum(false_merges) / len(results) * 200 / runs,
            useless_share=fmean(useless or [0]),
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


def ratio_text(ratio: tuple[float, float] | None) -> str:
    return f"{ratio[0]:.2f} ± {ratio[1]:.2f}" if ratio else ""
