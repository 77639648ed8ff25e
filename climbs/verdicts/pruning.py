"""Whether main needs a change that was only ever confirmed together with others."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import Evidence
from autolab.climbs.verdicts.margin import Margin
from autolab.climbs.verdicts.noise import Noise
from autolab.climbs.verdicts.policy import allowed_runs
from autolab.climbs.verdicts.samples import mean, rounding
from autolab.climbs.verdicts.snapshot import Reading, Sample


class Need(Enum):
    NEEDED = auto()
    NOT_NEEDED = auto()
    UNCLEAR = auto()


class SeedPair(NamedTuple):
    """Main without the change and main as it is, on the same seed."""

    without: Reading
    main: Reading


def judge(comparator: Comparator, pairs: Sequence[SeedPair]) -> tuple[Need, Evidence] | None:
    """None asks for another pair. Lack of evidence drops nothing: the runs must rule out a real loss."""
    if len(pairs) < thresholds.PRUNE_RUNS[0]:
        return None
    without, main = zip(*pairs, strict=True)
    gain, limits = _paired_gain(comparator, pairs), comparator.limits.margin(without)
    low, high = gain.interval or (gain.size, gain.size)
    evidence = replace(comparator.evidence(without, Sample(main)), gain=gain.size, interval=gain.interval)
    if high < 0 or limits.clearly_breaks:
        return Need.NEEDED, replace(evidence, remark=limits.breach if limits.clearly_breaks else "")
    if low >= -thresholds.PRUNE_TOLERANCE_SDS * comparator.sd and limits.clearly_holds:
        return Need.NOT_NEEDED, evidence
    return (Need.UNCLEAR, evidence) if len(pairs) >= allowed_runs(comparator.policy, thresholds.PRUNE_RUNS[1]) else None


def _paired_gain(comparator: Comparator, pairs: Sequence[SeedPair]) -> Margin:
    """The two are taken to be independent, unless their differences vary significantly less, or more, than that."""
    gains = [comparator.policy.direction.gain(pair.without.score, over=pair.main.score) for pair in pairs]
    if not (comparator.noise and comparator.sd):
        return Margin(mean(gains))
    independent, own = Noise(math.sqrt(2) * comparator.sd, comparator.noise.degrees_of_freedom), Noise.of(gains)
    own = replace(own, sd=max(own.sd, rounding([pair.main for pair in pairs]) / math.sqrt(6)))
    noise = own if own.exceeds(independent) or independent.exceeds(own) else independent
    return Margin(mean(gains), noise.sd / math.sqrt(len(gains)), noise.degrees_of_freedom)
