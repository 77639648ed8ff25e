"""How much a result changes from one run of a revision to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autolab.climbs.verdicts import bars
from autolab.climbs.verdicts.samples import repeats, sd, values
from autolab.climbs.verdicts.snapshot import Sample


@dataclass(frozen=True)
class Noise:
    sd: float
    degrees_of_freedom: float
    deterministic: bool = False


def learn_noise(history: Sequence[Sample], name: str | None = None) -> Noise | None:
    """The noise of the score, or of one limited name. None until some revision has been run twice."""
    for pick in repeats, lambda sample: sample.readings:
        groups = [group for sample in history[-20:] if len(group := values(pick(sample), name)) > 1]
        freedom = sum(len(group) - 1 for group in groups)
        spread = math.hypot(*(sd(group) * math.sqrt((len(group) - 1) / freedom) for group in groups))
        if spread:
            return Noise(spread, freedom)
    return Noise(0.0, freedom, any(len(group) >= bars.VERDICT_RUNS for group in groups)) if groups else None
